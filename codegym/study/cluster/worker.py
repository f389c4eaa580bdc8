"""The node's side of an episode. It asks the command for every reply and verdict."""

import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, NamedTuple, Self

from codegym.judge import Outcome
from codegym.models import Reply, Request
from codegym.problems import Problem
from codegym.study.cluster.nodes import check_code_version
from codegym.study.episodes import Match, Played
from codegym.tape import Recorder


class Question(NamedTuple):
    ask: Callable[[Recorder, Problem], object]
    """Runs with the command's recorder, and its copy of the problem, which may be too large to send."""


class Relay(Recorder):
    """Stands in for the command's recorder, and has no tape, model or judge of its own."""

    def __init__(self, model_name: str, prefills: bool, is_live: bool) -> None:
        self.model_name, self.prefills, self.is_live = model_name, prefills, is_live
        self.outbox: SimpleQueue[Question | Played | BaseException] = SimpleQueue()
        self.inbox: SimpleQueue[Any] = SimpleQueue()

    def replies(self, request: Request, stream: int, indices: Sequence[int], after: str = "") -> list[Reply]:
        return list(self._ask(lambda recorder, _: recorder.replies(request, stream, indices, after)))

    def outcomes(self, problem: Problem, program: str) -> tuple[Outcome, ...]:
        return tuple(self._ask(lambda recorder, same_problem: recorder.outcomes(same_problem, program)))

    def call(self, program: str, function: str, calls: Sequence[tuple[str, ...]]) -> list[str | None]:
        return list(self._ask(lambda recorder, _: recorder.call(program, function, calls)))

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (self.model_name, self.prefills, self.is_live)

    def _ask(self, ask: Callable[[Recorder, Problem], object]) -> Any:
        self.outbox.put(Question(ask))
        if isinstance(answer := self.inbox.get(), BaseException):
            raise answer
        return answer


class Player:
    """A Ray actor that holds many episodes. Each method runs one of them up to its next question."""

    def __init__(self) -> None:
        self._relays: dict[int, Relay] = {}

    def begin(self, ticket: int, match: Match, version: str) -> Question | Played:
        check_code_version(version)
        relay = match.env.setup.recorder
        assert isinstance(relay, Relay)

        def play() -> None:
            try:
                relay.outbox.put(match.play())
            except BaseException as error:
                relay.outbox.put(error)

        self._relays[ticket] = relay
        threading.Thread(target=play, daemon=True).start()
        return self._next(ticket)

    def resume(self, ticket: int, answer: object) -> Question | Played:
        self._relays[ticket].inbox.put(answer)
        return self._next(ticket)

    def _next(self, ticket: int) -> Question | Played:
        message = self._relays[ticket].outbox.get()
        if not isinstance(message, Question):
            del self._relays[ticket]
        if isinstance(message, BaseException):
            raise message
        return message
