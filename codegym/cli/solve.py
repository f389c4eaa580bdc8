"""`codegym solve`."""

import sys
from dataclasses import dataclass, field
from pathlib import Path

import tyro

from codegym import CodegymError, show
from codegym.cli.options import EnvOptions
from codegym.problems import Problem, parse_problem
from codegym.study import solve


@dataclass(kw_only=True)
class SolveCommand(EnvOptions):
    """Searches for a solution to one task, and prints the best program. It exits 1 unless that passes.

    Example: codegym solve my_task/ --models openai:SMALL,openai:LARGE --max-cost 0.05 --write FILE
    """

    problem: tyro.conf.Positional[str | None] = None
    """A folder with a README.md and pytest files, or an id that `codegym problems list` shows."""
    problems: str | None = None
    """The set or the file that holds it. By default the tape's, or starter."""
    description: str = ""
    """Your own problem, in words."""
    test: tyro.conf.UseAppendAction[list[str]] = field(default_factory=list)
    """An assert that a solution to your own problem must pass. Repeat the flag for more."""
    write: Path | None = None
    """A file to replace with a program that passes. Its old text is kept beside it, in NAME.orig."""
    agent: str = "learned"
    """An agent's name, as in `codegym bench`."""
    seed: int = 0
    """Fixes the agent's random choices."""

    def run(self) -> None:
        solved = solve(
            self.agent,
            self._problem(),
            write=self.write,
            problems=self.problems,
            seed=self.seed,
            caps=self.caps,
            **self.env_arguments(),
        )
        if solved.row:
            show(solved.tree, solved.provenance, stderr=True)
        show(solved.summary, "", stderr=True)
        if not solved.program:
            raise CodegymError(
                "No reply held a program. Raise --budget or --max-tokens, or use another model."
            )
        if sys.stdout.isatty():
            show(solved.program)
        else:
            print(solved.program)  # to a file, the very program that was judged
        if solved.row and any(step.result == "untested" for step in solved.row.steps):
            raise CodegymError("No test is visible, so nothing shows that the program passes.")
        if not solved.passed:
            kept = f", so {self.write} is left as it was" * bool(self.write)
            again = " Run it again for new replies." * bool(self.model or self.models)
            raise CodegymError(f"The program does not pass the visible tests{kept}.{again}")
        if self.write:
            show(f"It is in {self.write}.", stderr=True)

    def _problem(self) -> Problem | str:
        if self.problem is not None and not (self.test or self.description):
            return self.problem
        if self.problem is not None or not self.test:
            raise CodegymError(
                'Give either a folder, an id, or your own as --description TEXT --test "assert f(1) == 2".'
            )
        if not (self.model or self.models or self.tape):
            raise CodegymError(
                "Your own problem needs a model. Give --model openai:NAME or --model local:NAME."
            )
        return parse_problem({"id": "yours", "description": self.description, "tests": self.test})
