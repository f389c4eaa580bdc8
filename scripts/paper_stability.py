"""The stability experiment of Sawadogo et al., for any model. docs/papers.md explains its tables."""

import sys
from dataclasses import dataclass

from codegym.cli import StabilityStudy, run_command


@dataclass(kw_only=True)
class PaperStability(StabilityStudy):
    """Both prompts at temperatures 0, 1 and 2 on a seeded sample of HumanEval, with five requests for each.

    Example: python scripts/paper_stability.py --model local:HuggingFaceTB/SmolLM2-360M-Instruct --minutes 50
    """

    problems: str = "humaneval"
    """A named set, or a file of problems."""
    temperatures: tuple[float, ...] = (0.0, 1.0, 2.0)
    """The sampling temperatures. The first is the baseline."""


if __name__ == "__main__":
    sys.exit(run_command(PaperStability))
