"""From someone's samples to trained policies to a figure. It needs the "train" extra.

python examples/samples_to_figure.py samples.jsonl humaneval prices.json runs/mine
"""

from pathlib import Path

import tyro

from codegym.report import report
from codegym.study import import_samples
from codegym_agents.training import cross_validate


def study(samples: Path, problems: str, prices: Path, out: Path, /, folds: int = 4, steps: int = 800_000):
    """The samples are rows of task_id, model and reply; the prices are dollars per million tokens."""
    tape = out / "samples.tape"
    import_samples(samples, tape, problems, prices=prices)
    # Each problem is played by a policy that never saw it, and by a cascade that was tuned without it.
    run = cross_validate(out, folds, problems=problems, tape=tape, budget=8, visible=0.5, steps=steps)
    print(run)
    report(run)
    print(f"The figure is {out / 'curves-solved-dollars.pdf'}, and the page is {out / 'report.html'}.")


if __name__ == "__main__":
    tyro.cli(study)
