"""Finds the places of replies that formats 1 and 2 knew only by their prompts. It is frozen.

Nothing else knows the old wordings. A reply stays on the tape with no place if its prompt quoted a program or
a verdict that today's extraction or judge gives otherwise.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import product

import msgspec

from codegym.judge import Outcome, Verdict
from codegym.models import Request
from codegym.problems import Problem
from codegym.search.attempt import Attempt
from codegym.search.bloat.operator import Bloat
from codegym.search.bloat.program import BloatedProgram
from codegym.search.bloat.prompting import continuing, shown_examples, shown_lines
from codegym.search.operators import Operator
from codegym.search.prompts import OPENING_FENCE, Prompter
from codegym.search.settings import Settings
from codegym.search.source import Asking
from codegym.search.starter_code import function_name
from codegym.search.supplier import Supplier
from codegym.search.wording import Wording
from codegym.tape import Executions, ModelCard, Replies, TapeMissError, digest
from codegym.tape.executions import Judged
from codegym.tape.imports import imported_nodes
from codegym.tape.replies import REFUSALS
from codegym.tape.trees import StoredTree
from codegym.tape.upgrade import UNPLACED


class Wording3(Prompter):
    wording = Wording(
        system="You write concise Python.",
        function_task="Write a Python function that passes:\n{examples}",
        stdin_task="Write a Python program that reads with input() and prints the answer.\n{examples}",
        untested_function_task="Write a Python function named {entry_point}.",
        untested_stdin_task="Write a Python program that reads with input() and prints the answer.",
        stdin_example="Input:\n{input}\nOutput:\n{output}",
        plan_style="Answer in three steps.\nStep 1: Analyze the task in one sentence.\n"
        "Step 2: Plan the coding steps in one or two sentences.\n"
        "Step 3: Generate the Python 3 code in one ```python block.",
        earlier_attempt="An earlier attempt:\n```python\n{code}\n```\nWrite a new solution.",
        modify="This code is wrong:\n```python\n{code}\n```\nWrite a corrected version.",
        repair="This code is wrong:\n```python\n{code}\n```\n{failure}\nWrite a corrected version.",
        failed_call="It fails: {test}\nIt gave: {output}",
        failed_stdin="It fails on:\n{test}\nIt gave:\n{output}",
        think="First say in two short sentences how to solve it. No code.",
        rethink="This plan failed: {thought}\nGive a better plan in two short sentences. No code.",
        thought_lead="The idea is to",
        follow_thought="Follow this plan: {thought}",
        bloat="Use no loops.",
        reply_in_a_block="Reply with the whole program in one ```python block.",
        continue_code="Begin with exactly these lines:\n```python\n{code}\n```",
    )


class Wording2(Wording3):
    wording = replace(
        Wording3.wording, bloat="Use one short assignment per line, with no loops, and return the answer."
    )


class Wording1(Wording2):
    def for_program(self, instruction: str = "", head: str = "") -> Request:
        request = super().for_program(instruction, head)
        stops = "\nassert ", "\nprint(", "\n# Test", "\n# Example", "\nif __name__"
        return (
            replace(request, stop=request.stop + stops)
            if self.prefills and function_name(self.problem)
            else request
        )


class NumberedBloat(Bloat):
    """As wordings 1 and 2 asked for it."""

    def request(self, prompter: Prompter, program: BloatedProgram) -> Request:
        comments = shown_examples(prompter) * prompter.settings.bloat_comments
        listing = program.listing(comments, shown_lines(prompter, program))
        return continuing(prompter, listing, f"\n    {program.next_name} =", 48)


class Migration:
    """Of one tape. It only adds rows, the last of which says that it is done, so a kill loses nothing."""

    def __init__(self, executions: Executions, cards: Iterable[ModelCard]) -> None:
        self.executions, self._tape = executions, executions.tape
        self._older = list(self._tape.items("meta", UNPLACED)) if self._tape.exists else []
        self._cards = [card for card in cards if card.prompted and self._older]

    def place(
        self,
        problem: Problem,
        tree: StoredTree,
        visible: int,
        settings: Settings,
        operators: Sequence[Operator],
    ) -> None:
        """Walks the old keys that these settings and operators lead to, unless that has been done."""
        if not self._cards:
            return
        models, names = [card.identity for card in self._cards], [operator.name for operator in operators]
        walked = digest(
            self._older, problem.fingerprint, problem.description, visible, settings.prompting, models, names
        )
        if (done := f"migrated/{walked}") in tree:
            return
        shown = problem.showing(visible)
        for wording, top_p in product((Wording1, Wording2, Wording3), {settings.top_p, None}):
            suppliers = [
                Supplier(
                    wording(shown, replace(settings.capped(card.max_tokens), top_p=top_p), card.prefills),
                    tree,
                    Replies(self._tape, card),
                    self.executions,
                    replays=False,
                )
                for card in self._cards
            ]
            is_numbered = wording is not Wording3
            self._walk(
                problem,
                suppliers,
                [NumberedBloat() if is_numbered and type(each) is Bloat else each for each in operators],
            )
        tree.note(done, True)
        self._tape.flush()

    def _walk(self, problem: Problem, suppliers: list[Supplier], operators: Sequence[Operator]) -> None:
        imported = (suppliers[0].imported(node) for _, node in imported_nodes(suppliers[0].tree))
        pending, visited = (
            [("", Attempt()), *((id, Attempt(draft, (), exchanges)) for id, draft, exchanges in imported)],
            set(),
        )
        while pending:
            id, attempt = pending.pop()
            if id in visited:
                continue
            visited.add(id)
            readings = self._as_quoted(problem, suppliers[0].prompter, attempt)
            for supplier, operator in product(suppliers, operators):
                if id or operator.name != "append":
                    # Only the first with replies was this node's. A later one is another node's program.
                    found = (list(self._children(supplier, id, each, operator)) for each in readings)
                    pending += next(filter(None, found), ())

    def _children(
        self, supplier: Supplier, parent_id: str, parents: list[Attempt], operator: Operator
    ) -> Iterator[tuple[str, Attempt]]:
        for parent, refused in product(parents, self._refusals):
            if not (asking := supplier.asking(parent_id, parent, operator)):
                continue
            prompt, pool = asking
            # Format 1 sent no top_p, and replayed whatever was asked for.
            known = {name: value for name, value in pool.settings.items() if (name, value) != ("top_p", None)}
            asking = Asking(prompt, msgspec.structs.replace(pool, settings=known))
            key = supplier.replies.key(prompt.request, prompt.after, refused)
            for stream, index in self._draws.get(key, ()):
                with suppress(TapeMissError):  # the run ended before the node had all its replies
                    if not index % prompt.samples:
                        id, draft, exchanges = supplier.made(
                            parent, operator, asking, stream, index // prompt.samples
                        )
                        yield id, Attempt(draft, (), exchanges)

    def _as_quoted(self, problem: Problem, prompter: Prompter, attempt: Attempt) -> list[list[Attempt]]:
        """By each program that a prompt may have quoted of the node, the node with each of its verdicts."""
        if not (program := attempt.draft.program):
            return [[attempt]]
        programs, visible = _readings(prompter, attempt), len(prompter.problem.tests)
        stored = {each: self._stored_outcomes(problem, each, visible) for each in programs}
        usual = stored[program] or {self.executions.tests(problem, program).outcomes(visible)}
        return [
            [
                replace(attempt, draft=replace(attempt.draft, program=each), outcomes=outcomes)
                for outcomes in stored[each] or usual
            ]
            for each in programs
        ]

    def _stored_outcomes(self, problem: Problem, program: str, visible: int) -> set[tuple[Outcome, ...]]:
        found = set()
        for judge in 1, 2:
            match self._tape.get("executions", digest(judge, problem.fingerprint, program)):
                case list(row):
                    found.add(tuple(Outcome(Verdict(verdict), output) for verdict, output in row[:visible]))
                case dict(row):
                    found.add(Judged(**row).outcomes(visible))
        return found

    @cached_property
    def _refusals(self) -> list[tuple[str, ...]]:
        """Those under which a reply may be kept."""
        return list(
            REFUSALS if any("refused" in row for row in self._tape.items("replies").values()) else [()]
        )

    @cached_property
    def _draws(self) -> dict[str, list[tuple[int, int]]]:
        """By request, the stream and the index of each reply."""
        draws = defaultdict(list)
        for key in self._tape.keys("replies"):
            match key.split("/"):
                case [request, stream, index]:
                    draws[request].append((int(stream), int(index)))
        return draws


def _readings(prompter: Prompter, attempt: Attempt) -> list[str]:
    """Today's program is the last. The first extraction emptied blank lines, and dropped less at the end."""
    program, (request, reply) = attempt.draft.program, attempt.exchanges[-1]
    if attempt.draft.bloated:  # its program is a slice, and not a reply
        return [program]
    written = prompter.starter.preamble + (request.prefill + reply.text).removeprefix(OPENING_FENCE).rstrip()
    written, emptied = (re.sub(r"(?m)^[ \t]+$", "", each) for each in (written, program))
    ends = [line.end() for line in re.finditer(".+", written)] if written.startswith(emptied) else []
    longer = [written[:end] for end in reversed(ends) if end > len(emptied)]
    return [*(each for each in dict.fromkeys([written, *longer, emptied]) if each != program), program]
