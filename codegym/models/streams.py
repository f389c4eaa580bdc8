"""Puts a streamed answer together, into the shape of one that came whole."""

from typing import Any

from codegym.models.completions import Json, listed_in, part_of, texts_in
from codegym.models.protocol import LONGEST_REPLY


class TooLargeError(Exception):
    """The answer is past what any token cap allows."""


class Assembly:
    def __init__(self, body: Json) -> None:
        self._n = body.get("n", 1)
        # To end a begun reply at once is an answer. To write nothing at all is none.
        self._nothing = "" if body["messages"][-1]["role"] == "assistant" else None
        self._whole: Json = {"streamed": True}
        self._texts: dict[int, dict[str, list[str]]] = {}
        self._sizes: dict[tuple[int, str], int] = {}
        self._endings: dict[int, Json] = {}

    def add(self, chunk: Any) -> bool:
        """Whether it brought more than blanks."""
        if not isinstance(chunk, dict):
            return False
        if chunk.get("object") == "error":
            chunk = {"error": chunk}
        self._whole |= {name: chunk[name] for name in ("usage", "timings", "error") if chunk.get(name)}
        has_news = False
        for choice in listed_in(chunk):
            if (index := choice.get("index") or 0) not in range(self._n):
                continue
            texts = self._texts.setdefault(index, {})
            for name, text in texts_in(part_of(choice, "delta")).items():
                size = self._sizes[index, name] = self._sizes.get((index, name), 0) + len(text)
                if size > LONGEST_REPLY:
                    raise TooLargeError
                if text or name not in texts:
                    texts.setdefault(name, []).append(text)
                has_news |= bool(text.strip())
            if ending := {name: choice[name] for name in ("finish_reason", "error") if choice.get(name)}:
                self._endings[index] = self._endings.get(index, {}) | ending
        return has_news

    @property
    def has_endings(self) -> bool:
        return bool(self._endings) or "error" in self._whole

    @property
    def answer(self) -> Json:
        """A choice that the server never ended was interrupted."""
        choices = [
            {"message": {"content": self._nothing} | {name: "".join(each) for name, each in texts.items()}}
            | self._endings.get(index, {"finish_reason": "error"})
            for index, texts in sorted(self._texts.items())
        ]
        return self._whole | {"choices": choices}
