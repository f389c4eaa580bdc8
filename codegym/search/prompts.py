"""Builds requests to the model, and reads programs out of its replies."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import ClassVar

from codegym.models import Message, Reply, Request
from codegym.problems import CallTest, CodeTest, Problem, StdinTest, SuiteTest, Test
from codegym.search.extraction import extract_module, extract_program
from codegym.search.settings import Settings
from codegym.search.starter_code import StarterCode, function_name, starter_code
from codegym.search.wording import Wording
from codegym.text import shortened

OPENING_FENCE = "```python\n"
CLOSING_FENCE = "\n```"
FUTURE_IMPORT = re.compile(r"^from __future__ import [\w, ]+\n", re.MULTILINE)
MAX_EXAMPLES = 5
MAX_TEST_CHARACTERS = 500
MAX_ITEM_CHARACTERS = 3000


def program_in(problem: Problem, reply_text: str, head: str = "") -> str:
    """The whole program in a reply, or "" if it has no code."""
    starter = starter_code(problem)
    code = _module_in(problem, reply_text, head)
    if not (code or (problem.suite and not problem.entry_point)):
        code = extract_program(
            reply_text, function_name(problem), head or starter.signature, starter.preamble
        )
    # Python takes these only at the very top.
    futures = "".join(FUTURE_IMPORT.findall(code))
    return code and futures + starter.preamble + FUTURE_IMPORT.sub("", code).replace(starter.preamble, "", 1)


def _module_in(problem: Problem, reply_text: str, head: str) -> str:
    """Empty where the program is one function, or the reply only continues that."""
    if not problem.module:
        return ""
    name = PurePosixPath(problem.module).stem
    code = extract_module(reply_text, name, problem.interface, problem.description, head)
    return code if re.search(rf"\b{function_name(problem)}", code) else ""


@dataclass(frozen=True)
class Prompter:
    problem: Problem
    """With its visible tests only."""
    settings: Settings
    prefills: bool
    wording: ClassVar[Wording] = Wording()

    @cached_property
    def starter(self) -> StarterCode:
        return starter_code(self.problem)

    @cached_property
    def example_count(self) -> int:
        """The same at every `visible`, so that one tape serves them all."""
        shows_its_own = self.problem.starter or self.problem.entry_point is None
        return 1 if shows_its_own else min(max(self.problem.public, 1), MAX_EXAMPLES)

    @cached_property
    def statement(self) -> str:
        return self.statement_with(self.problem.tests[: self.example_count])

    def statement_with(self, examples: tuple[Test, ...]) -> str:
        wording, entry_point = self.wording, self.problem.entry_point
        if not (self.problem.description or self.problem.starter or entry_point or examples):
            return self.problem.id  # a log of outcomes says no more, and may be of any task
        if self.problem.suite and self.problem.module:
            task = wording.module_task if examples else wording.untested_module_task
        elif examples:
            task = wording.function_task if entry_point else wording.stdin_task
        else:
            task = wording.untested_function_task if entry_point else wording.untested_stdin_task
        starter = self.problem.starter.strip()
        parts = (
            self.problem.description.strip(),
            starter and f"{OPENING_FENCE}{starter}{CLOSING_FENCE}",
            task.format(
                examples="\n".join(map(self.show, examples)),
                entry_point=entry_point,
                module=self.problem.module,
            ),
        )
        return "\n".join(filter(None, parts))

    def show(self, test: Test) -> str:
        def short(text: str) -> str:
            return shortened(text.rstrip(), MAX_TEST_CHARACTERS)

        match test:
            case CallTest(args, expected):
                call = f"{self.problem.entry_point}({short(', '.join(args))})"
                return call if expected is None else f"assert {call} == {short(expected)}"
            case SuiteTest():
                return f"{OPENING_FENCE}{_fitted(test)}{CLOSING_FENCE}"
            case CodeTest(source):
                return short(source)
            case StdinTest(given, printed):
                return self.wording.stdin_example.format(input=short(given), output=short(printed))

    def request(
        self, *paragraphs: str, prefill: str = "", stop: tuple[str, ...] = (), max_tokens: int | None = None
    ) -> Request:
        """Only a prefilled reply gets stop strings: in any other they could fire inside its reasoning."""
        messages = (
            Message("system", self.wording.system),
            Message("user", _sendable("\n".join(filter(None, paragraphs)))),
        )
        if not self.prefills:
            prefill, stop = "", ()
        settings = self.settings
        return Request(
            messages,
            _sendable(prefill),
            stop,
            settings.temperature,
            max_tokens or settings.max_tokens or Request.max_tokens,
            settings.top_p,
        )

    def for_program(self, instruction: str = "", head: str = "") -> Request:
        """Asks for a program that begins with `head`. The statement is first, as servers cache prefixes."""
        if not self.prefills:
            beginning = head and self.wording.continue_code.format(code=head)
            return self.request(self.statement, instruction, beginning, self.wording.reply_in_a_block)
        name = function_name(self.problem)
        lead = head or self.starter.signature or (name and f"def {name}(")
        return self.request(self.statement, instruction, prefill=OPENING_FENCE + lead, stop=(CLOSING_FENCE,))

    def fresh(self, instruction: str = "") -> Request:
        """Asks for a new program, in the style of the settings."""
        if self.settings.style == "plan":
            paragraphs = self.statement, instruction, self.wording.plan_style
            # With the line break, the stop lets ```python pass and ends the reply at the closing fence.
            return self.request(*paragraphs, prefill="Step 1: The task is to", stop=(f"{CLOSING_FENCE}\n",))
        return self.for_program(instruction)

    def read(self, request: Request, reply: Reply, head: str = "") -> str:
        """The whole program that a reply gives, or "" if it has no code."""
        return program_in(self.problem, request.prefill + reply.text, head)

    def own_code(self, program: str) -> str:
        """A program without the starter's imports and helpers."""
        return program.replace(self.starter.preamble, "", 1)


def _fitted(test: SuiteTest) -> str:
    """The test's own function ends its file's part, so it is the start of that part that goes."""
    own, others = test.code or test.source, test.source.removeprefix(test.code or test.source)
    own = own if len(own) <= MAX_ITEM_CHARACTERS else f"...{own[-MAX_ITEM_CHARACTERS:]}"
    return own + shortened(others, MAX_ITEM_CHARACTERS)


def _sendable(text: str) -> str:
    """A quoted reply may hold a lone surrogate, which UTF-8 cannot carry."""
    return text.encode(errors="backslashreplace").decode()
