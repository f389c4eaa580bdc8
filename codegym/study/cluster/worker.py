"""The node's side of an episode. It asks the command for every child."""

import threading
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, NamedTuple

from codegym.problems import Problem
from codegym.search.draws import Draws
from codegym.search.source import Child
from codegym.study.cluster.nodes import check_code_version
from codegym.study.episodes import Match, Played


class Question(NamedTuple):
    """The arguments of a source's `child`."""

    parent: Child
    move: int
    stream: int
    reply: int


@dataclass
class Relay:
    """Stands in for the command's source of one problem, and has no tape, model or judge of its own."""

    problem: Problem
    holds_out: bool
    visible_tests: int
    root: Child
    own_draws: Draws

    def connect(self) -> None:
        self.outbox: SimpleQueue[Question | Played | BaseException] = SimpleQueue()
        self.inbox: SimpleQueue[Child | BaseException] = SimpleQueue()

    def child(self, parent: Child, move: int, stream: int, index: int) -> Child:
        self.outbox.put(Question(parent, move, stream, index))
        if isinstance(answer := self.inbox.get(), BaseException):
            raise answer
        return answer

    def of(self, problem: Problem) -> "Relay":
        return self

    def draws(self, problem: Problem, repeat: int | None, luck: float = 0) -> Draws:
        return self.own_draws


class Player:
    """A Ray actor that holds many episodes. Each method runs one of them up to its next question."""

    def __init__(self) -> None:
        self._relays: dict[int, Relay] = {}

    def begin(self, ticket: int, match: Match, version: str) -> Question | Played:
        check_code_version(version)
        relay: Any = match.env.setup.sources
        relay.connect()

        def play() -> None:
            try:
                relay.outbox.put(match.play())
            except BaseException as error:
                relay.outbox.put(error)

        self._relays[ticket] = relay
        threading.Thread(target=play, daemon=True).start()
        return self._next(ticket)

    def resume(self, ticket: int, answer: Child | BaseException) -> Question | Played:
        self._relays[ticket].inbox.put(answer)
        return self._next(ticket)

    def _next(self, ticket: int) -> Question | Played:
        message = self._relays[ticket].outbox.get()
        if not isinstance(message, Question):
            del self._relays[ticket]
        if isinstance(message, BaseException):
            raise message
        return message
