"""`codegym stability`: how much several answers to one prompt differ."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import tyro

from codegym import CodegymError, show
from codegym.cli.options import ModelOptions, ProblemOptions
from codegym.stability import stability_of_model, stability_of_samples


@dataclass(kw_only=True)
class DrawingOptions:
    styles: tuple[Literal["direct", "plan"], ...] = ("direct", "plan")
    """The prompts: ask for code, or to analyse and plan first. The first is the baseline."""
    temperatures: tuple[float, ...] = (1.0,)
    """The sampling temperatures. The first is the baseline."""
    requests: tuple[Literal["separate", "one"], ...] = ("separate",)
    """A separate request for each answer, one request for all, or both. The first is the baseline."""
    answers: int = 5
    """How many answers to each prompt are compared."""
    max_tokens: int | None = None
    """The most tokens in a reply. By default 32768 for a server, or else 1024."""
    minutes: float | None = None
    """After this long, begin no new problem, and report on those that were begun."""


@dataclass(kw_only=True)
class StabilityStudy(DrawingOptions, ModelOptions, ProblemOptions):
    """Draws answers from a model and compares them."""

    seed: int = 0
    """Fixes the order of the problems, and so the sample that --limit takes."""
    out: Path | None = None
    """Where to write a JSON line per problem, or per problem and way of asking."""
    contiguous_lcs: bool = False
    """Let LCS be the longest contiguous run of tokens, not the longest subsequence."""

    def run(self) -> None:
        drawing = {
            name: getattr(self, name) for name in [*vars(DrawingOptions()), "tape", "concurrency", "caps"]
        }
        show(stability_of_model(self.model, **drawing, **self.server, **self._arguments()).text)

    def _arguments(self) -> dict[str, Any]:
        return self.choice(self.sandbox) | {"out": self.out, "contiguous_lcs": self.contiguous_lcs}


@dataclass(kw_only=True)
class StabilityCommand(StabilityStudy):
    """Measure how much several answers to one prompt differ: in test results, in text and in structure.

    The answers come from a file of samples, or with --model are drawn and recorded, so that a run resumes.
    """

    samples: tyro.conf.Positional[Path | None] = None
    """Rows of task_id with completion or solution, two or more per problem. The first is the reference."""

    def run(self) -> None:
        if self.samples is not None:
            self._measure_file(self.samples)
        elif self.model is None and self.tape is None:
            raise CodegymError("There are no answers to compare. Give a file of samples, or a --model.")
        else:
            super().run()

    def _measure_file(self, path: Path) -> None:
        for name, default in (vars(DrawingOptions()) | vars(ModelOptions())).items():
            if name != "sandbox" and getattr(self, name) != default:
                flag = name.replace("_", "-")
                raise CodegymError(f"--{flag} is for drawing answers. Leave it out, or the file of samples.")
        show(stability_of_samples(path, **self._arguments()).text)
