"""`codegym solve`."""

import sys
from dataclasses import dataclass, field

import tyro

from codegym import CodegymError, show
from codegym.cli.options import EnvOptions
from codegym.problems import Problem, parse_problem
from codegym.study import solve
from codegym_agents import agent_factory


@dataclass(kw_only=True)
class SolveCommand(EnvOptions):
    """Searches for a solution to one problem. The tree is drawn as it grows, and the best program is printed.

    Example: codegym solve --model openai:NAME --description "Add two numbers." --test "assert add(1, 2) == 3"
    """

    problem: tyro.conf.Positional[str | None] = None
    """A problem's id. `codegym problems list` shows them."""
    problems: str | None = None
    """The set or the file that holds it. By default the tape's, or starter."""
    description: str = ""
    """Your own problem, in words."""
    test: tyro.conf.UseAppendAction[list[str]] = field(default_factory=list)
    """An assert that a solution to your own problem must pass. Repeat the flag for more."""
    agent: str = "ab-mcts"
    """An agent's name, as in `codegym bench`."""
    seed: int = 0
    """Fixes the agent's random choices."""

    def run(self) -> None:
        make_agent = agent_factory(self.agent)
        row, tree, provenance = solve(
            make_agent,
            self._problem(),
            problems=self.problems,
            seed=self.seed,
            caps=self.caps,
            **self.env_arguments(),
        )
        tests = "held-out" if row.held_out else "visible"
        spent = f"{row.samples} samples" + (f" and ${row.dollars:.2g}" if row.dollars else "")
        outcome = f"The best program passes {row.score:.0%} of the {tests} tests, after {spent}."
        show(tree, provenance, outcome, "", stderr=True)
        if not row.solution:
            raise CodegymError(
                "No reply held a program. Raise --budget or --max-tokens, or use another model."
            )
        if sys.stdout.isatty():
            show(row.solution)
        else:
            print(row.solution)  # to a file, the very program that was judged

    def _problem(self) -> Problem | str:
        if self.problem is not None and not (self.test or self.description):
            return self.problem
        if self.problem is not None or not self.test:
            raise CodegymError(
                'Give either a problem\'s id, or your own as --description TEXT --test "assert f(1) == 2".'
            )
        if not (self.model or self.models or self.tape):
            raise CodegymError(
                "Your own problem needs a model. Give --model openai:NAME or --model local:NAME."
            )
        return parse_problem({"id": "yours", "description": self.description, "tests": self.test})
