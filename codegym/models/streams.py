"""Puts a streamed answer together, into the shape of one that came whole."""

import io
from collections import defaultdict

from codegym.models.completions import Answer, Json, listed_in, part_of, texts_in
from codegym.models.protocol import LONGEST_REPLY


class TooLargeError(Exception):
    """The answer is past what any token cap allows."""


class Assembly:
    def __init__(self, body: Json) -> None:
        self._indices = range(body.get("n", 1))
        # To end a begun reply at once is an answer. To write nothing at all is none.
        self._nothing = "" if body["messages"][-1]["role"] == "assistant" else None
        self._whole: Json = {}
        self._texts: dict[int, dict[str, io.StringIO]] = defaultdict(lambda: defaultdict(io.StringIO))
        self._endings: dict[int, Json] = defaultdict(dict)

    def add(self, chunk: Json) -> bool:
        """Whether it brought more than blanks. It is called for each token, so it does little."""
        for name in "usage", "timings", "error":
            if chunk.get(name):
                self._whole[name] = chunk[name]
        if chunk.get("object") == "error":
            self._whole["error"] = chunk
        has_news = False
        for choice in listed_in(chunk):
            if (index := choice.get("index") or 0) not in self._indices:
                continue
            texts = self._texts[index]
            for name, text in texts_in(part_of(choice, "delta")).items():
                if texts[name].write(text) and not text.isspace():
                    has_news = True
                if texts[name].tell() > LONGEST_REPLY:
                    raise TooLargeError
            for name in "finish_reason", "error":
                if choice.get(name):
                    self._endings[index][name] = choice[name]
        return has_news

    @property
    def has_endings(self) -> bool:
        return bool(self._endings) or "error" in self._whole

    @property
    def answer(self) -> Answer:
        """A choice that the server never ended was interrupted."""
        choices = [
            {"message": {"content": self._nothing} | {name: each.getvalue() for name, each in texts.items()}}
            | self._endings.get(index, {"finish_reason": "error"})
            for index, texts in sorted(self._texts.items())
        ]
        return Answer.read(self._whole | {"choices": choices}, is_streamed=True)
