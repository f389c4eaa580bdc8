"""One model's nodes for one problem: by their place in a replay, and by their request from a live model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import msgspec

from codegym.judge import JUDGE_STAMP
from codegym.models import Request
from codegym.search.attempt import Attempt, Draft, Exchange
from codegym.search.extraction import EXTRACTION_STAMP
from codegym.search.operators import Draw, Operator
from codegym.search.prompts import Prompter, program_in
from codegym.search.source import Asking
from codegym.tape import Executions, Replies, TapeMissError, digest
from codegym.tape.trees import Pool, StoredNode, StoredTree

Made = tuple[str, Draft, tuple[Exchange, ...]]
"""A node's id, its draft, and what was sent and written for it."""


@dataclass
class Supplier:
    prompter: Prompter
    tree: StoredTree
    replies: Replies
    executions: Executions
    replays: bool
    """Whether a stored pool will do, whatever wording made it."""
    _seen: dict[int, str] = field(default_factory=dict)

    def asking(self, parent_id: str, parent: Attempt, operator: Operator, tries: int = 0) -> Asking | None:
        """None where the operator does not apply. A pool with `tries` nodes comes before a short one."""
        if not (prompt := operator.prompt(self.prompter, parent)):
            return None
        visible, identity = len(self.prompter.problem.tests), self.replies.card.identity
        shown = visible if prompt.shown is None else min(prompt.shown, visible)
        name, settings = self.replies.key(prompt.request, prompt.after), self.prompter.settings
        place = parent_id, operator.name, identity
        now = Pool(*place, name, shown, self._hash_of(shown), settings.shaping(operator.settings))

        def fits(pool: Pool) -> bool:
            # What was made of all the visible tests, or of none, is another experiment at another number.
            is_exact = prompt.shown is None or not pool.shown
            return (
                (pool.shown == shown if is_exact else pool.shown <= visible)
                and pool.seen == self._hash_of(pool.shown)
                and all(getattr(settings, name, value) == value for name, value in pool.settings.items())
            )

        def merit(pool: Pool) -> tuple[int, bool, int]:
            size = self.tree.size(pool.name)
            return min(size, max(tries, 1)), pool.name == name, size

        stored = filter(fits, self.tree.at(*place)) if self.replays else ()
        return Asking(prompt, max([now, *stored], key=merit))

    def made(self, parent: Attempt, operator: Operator, asking: Asking, stream: int, index: int) -> Made:
        prompt, pool = asking
        # What an operator makes of all the visible tests is another parent at each number of them.
        edition = f"@{pool.shown}" if prompt.shown is None else ""
        if self.replays and (node := self.tree.node(pool.name, stream, index)):
            exchanges = tuple(map(Exchange._make, self.tree.exchanges(node)))
            draw = Draw(list(exchanges[: prompt.samples]), _stored(exchanges), self.executions.call)
            key = self._key(parent, operator, prompt.shown, exchanges)
            return (
                node.id + edition,
                self._cached(key, lambda: operator.draft(self.prompter, parent, draw)),
                exchanges,
            )
        if pool.name != self.replies.key(prompt.request, prompt.after):
            raise self.replies.miss()
        asked: list[tuple[Request, str]] = []

        def drawn(request: Request, indices: range, after: str) -> list[Exchange]:
            replies = self.replies.draw(request, stream, indices, after)
            for each, reply in zip(indices, replies, strict=True):
                asked.append((request, self.replies.key_of(reply, request, stream, each, after)))
            return [Exchange(request, reply) for reply in replies]

        def follow_up(request: Request, number: int) -> Exchange:
            # Tied to this very try, so that two equal thoughts get a program each.
            return drawn(request, range(1), f"{pool.name}/{index}/{number}")[0]

        first = drawn(
            prompt.request, range(index * prompt.samples, (index + 1) * prompt.samples), prompt.after
        )
        draft = operator.draft(self.prompter, parent, draw := Draw(first, follow_up, self.executions.call))
        if key := self._key(parent, operator, prompt.shown, exchanges := tuple(draw.exchanges)):
            self.tree.tape.add_later("executions", key, msgspec.to_builtins(draft))
        return self.tree.add(pool, stream, index, asked).id + edition, draft, exchanges

    def imported(self, node: StoredNode) -> Made:
        [(_, reply)] = exchanges = tuple(map(Exchange._make, self.tree.exchanges(node)))
        if node.is_program or node.scores:
            return node.id, Draft(reply.text if reply.text.strip() else ""), exchanges
        key = digest(EXTRACTION_STAMP, self._hash_of(0), reply.text)
        return (
            node.id,
            self._cached(key, lambda: Draft(program_in(self.prompter.problem, reply.text))),
            exchanges,
        )

    def _hash_of(self, shown: int) -> str:
        """Of the statement, and of so many leading tests."""
        if shown not in self._seen:
            problem = self.prompter.problem
            tests = [vars(test) for test in problem.tests[:shown]]
            module = [problem.module, problem.interface] if problem.module else []
            self._seen[shown] = digest(
                problem.description, problem.starter, problem.entry_point, tests, *module
            )[:16]
        return self._seen[shown]

    def _key(
        self, parent: Attempt, operator: Operator, shown: int | None, exchanges: tuple[Exchange, ...]
    ) -> str:
        """Of its draft. One that a user's code reads has none, since no stamp follows that code."""
        if not (reader := type(operator).draft).__module__.startswith("codegym.search."):
            return ""
        texts = [(request.prefill, reply.text) for request, reply in exchanges]
        context: list[Any] = [self._hash_of(0)]
        if reader is not Operator.draft:
            read = [getattr(self.prompter.settings, name) for name in operator.settings]
            context += reader.__qualname__, repr(parent.draft), read
            context += [JUDGE_STAMP, self._hash_of(len(self.prompter.problem.tests))] * (shown is None)
        return digest(EXTRACTION_STAMP, context, texts)

    def _cached(self, key: str, read: Callable[[], Draft]) -> Draft:
        tape = self.tree.tape
        if key and (row := tape.get("executions", key)):
            with tape.reading():
                return msgspec.convert(row, Draft)
        draft = read()
        if key:
            tape.add_later("executions", key, msgspec.to_builtins(draft))
        return draft


def _stored(exchanges: tuple[Exchange, ...]) -> Callable[[Request, int], Exchange]:
    def follow_up(request: Request, number: int) -> Exchange:
        if number >= len(exchanges):
            raise TapeMissError("The operator asks for more replies than it recorded. Give a model.")
        return exchanges[number]

    return follow_up
