"""Answers from the tape, and on a miss asks the model or the judge and records what it says."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Self
from weakref import WeakValueDictionary

from codegym.judge import Judge, Outcome, Verdict
from codegym.models import Model, ModelError, PromptTooLongError, Reply, Request
from codegym.problems import Problem
from codegym.tape.store import Tape, TapeError, digest


class TapeMissError(TapeError):
    """The tape lacks a reply, and no model is attached to give it."""


class Recorder:
    """Safe to share between threads: those that miss the same reply pay for it once.

    The tape remembers the `settings` of the recorder that writes its first reply.
    """

    def __init__(
        self, tape: Tape, model: Model | None, judge: Judge, settings: Mapping[str, Any] = {}
    ) -> None:
        self.tape, self.model, self.judge, self.settings = tape, model, judge, dict(settings)
        self.is_live, self.new_replies = model is not None, 0
        self._rejudged: dict[str, bool] | None = None
        self._failure: ModelError | None = None
        self._guard = threading.Lock()
        self._in_flight: WeakValueDictionary[str, threading.RLock] = WeakValueDictionary()

        recorded = tape.get("meta", "model")
        if model is None and recorded is None:
            raise TapeError(f"The tape {tape} is empty. Give a model to record it.")
        if model and tape.is_export:
            raise TapeError(
                f"{tape} is an export, which takes no new replies. Use `codegym tape import` first."
            )
        self._identity: dict[str, Any] = (
            {"name": model.name, "prefills": model.prefills} if model else recorded
        )
        self._check_identity(recorded or self._identity)
        self.model_name: str = self._identity["name"]
        self.prefills: bool = self._identity["prefills"]

    def key(self, request: Request, after: str = "") -> str:
        """Names a pool of replies. `after` sets apart equal requests that must not share one."""
        return digest(
            self.model_name,
            self.prefills,
            request.messages,
            request.prefill,
            request.stop,
            float(request.temperature),
            request.max_tokens,
            after,
        )

    def replies(self, request: Request, stream: int, indices: Sequence[int], after: str = "") -> list[Reply]:
        pool = self.key(request, after)
        keys = [f"{pool}/{stream}/{index}" for index in indices]
        earlier_failure = self._failure
        with ExitStack() as locks:
            for key in sorted(keys):
                locks.enter_context(self._alone(key))
            rows = {key: self.tape.get("replies", key) for key in keys}
            while missing := [key for key in keys if rows[key] is None]:
                if self._failure is not earlier_failure:  # or each that waited would sit out the same outage
                    raise ModelError(str(self._failure))
                rows |= self._record(request, missing)
        return [Reply(**rows[key]) for key in keys]

    def outcomes(self, problem: Problem, program: str) -> tuple[Outcome, ...]:
        """One outcome for each test, the held-out ones included."""

        def run() -> list[Any]:
            return [[outcome.verdict.value, outcome.output] for outcome in self.judge.run(problem, program)]

        rows = self._execution(digest(self.judge.version, problem.fingerprint, program), run)
        return tuple(Outcome(Verdict(verdict), output) for verdict, output in rows)

    def call(self, program: str, function: str, calls: Sequence[tuple[str, ...]]) -> list[str | None]:
        """The text that `function` returns for each call in the sandbox, or None where it returns none."""

        def run() -> list[Any]:
            values = [getattr(result, "value", None) for result in self.judge.call(program, function, calls)]
            return [value if isinstance(value, str) else None for value in values]

        return self._execution(digest(self.judge.version, program, function, calls), run)

    def rejudge(self) -> dict[str, bool]:
        """From now on, runs each execution again when first needed. The result says which changed."""
        self._rejudged = {}
        return self._rejudged

    def close(self) -> None:
        self.judge.close()
        self.tape.close()

    def __deepcopy__(self, memo: object) -> Self:
        return self  # a forked env draws from the same pools

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (self.tape, self.model, self.judge, self.settings)

    def _execution(self, key: str, run: Callable[[], list[Any]]) -> list[Any]:
        with self._alone(key):
            rows: list[Any] | None = self.tape.get("executions", key)
            if self._rejudged is not None and key not in self._rejudged:
                before, rows = rows, run()
                self.tape.replace("executions", key, rows)
                self._rejudged[key] = before not in (None, rows)
            return list(self.tape.add("executions", key, run())) if rows is None else rows

    def _record(self, request: Request, keys: list[str]) -> dict[str, Any]:
        if self.model is None:
            raise TapeMissError(
                f"The tape {self.tape} lacks a reply that this run needs. Give a model ({self.model_name}) "
                "to record it, or keep to the problems, shape and settings in `codegym tape info`."
            )
        try:
            replies = self.model.sample(request, len(keys))
        except ModelError as error:
            if not isinstance(error, PromptTooLongError):
                self._failure = error
            raise
        if not isinstance(replies, Sequence) or not replies or not all(isinstance(r, Reply) for r in replies):
            raise ModelError(f"`sample` of {self.model_name} must return a list of one or more `Reply`.")
        if not self.new_replies:  # only now, so that a mistyped model name does not claim a new tape
            self._check_identity(self.tape.add("meta", "model", self._identity))
            self.tape.add("meta", "settings", self.settings)
        drawn = zip(keys, replies, strict=False)
        rows = {key: self.tape.add("replies", key, vars(reply)) for key, reply in drawn}
        with self._guard:
            self.new_replies += len(rows)
        return rows

    def _check_identity(self, recorded: dict[str, Any]) -> None:
        if recorded != self._identity:
            raise TapeError(
                f"The tape {self.tape} was recorded with {_describe(recorded)}, "
                f"not {_describe(self._identity)}. Use that model, or another tape."
            )

    def _alone(self, key: str) -> threading.RLock:
        with self._guard:
            return self._in_flight.setdefault(key, threading.RLock())


def _describe(identity: dict[str, Any]) -> str:
    return f"{identity['name']} {'with' if identity['prefills'] else 'without'} prefill"
