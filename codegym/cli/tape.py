"""`codegym tape`."""

from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from codegym import CodegymError, show
from codegym.cli.options import ProblemOptions
from codegym.study import import_samples, pass_rates, rejudge_tape
from codegym.tape import TapeError, export_tape, import_tape, is_tape, tape_info

PRICE = "${} and ${} a million prompt and completion tokens"


@dataclass
class TapeInfo:
    """Shows a tape's models, each one's pass@k, its settings and how much it holds."""

    tape: Positional[Path | None] = None
    """A tape, an export or a name. By default the packaged tape."""
    problems: str | None = None
    """The set or the file that it was made for, which pass@k needs. By default the tape's, or starter."""
    judge: bool = False
    """For pass@k, run the fresh programs that have no verdicts yet."""

    def run(self) -> None:
        info = tape_info(self.tape or "starter")
        rates = self._pass_rates() if info.models else {}
        facts: list[tuple[str, object]] = [] if info.models else [("model", "none yet")]
        for card in info.models:
            known = {
                "model": card.name,
                "  label": card.label != card.name and card.label,
                "  prefill": card.prompted and str(card.prefills),
                "  fields": card.fields,
                "  price": card.price and PRICE.format(*card.price),
                "  imported": card.imported and f"{card.imported:,} samples, at the shape {card.shape}",
                "  pass@k": rates.get(
                    card.label, "unknown: it needs --problems, or --judge, or more samples"
                ),
            }
            facts += [(name, value) for name, value in known.items() if value]
        facts += [
            ("replies", info.replies),
            *[("  in no tree", info.unplaced)] * bool(info.unplaced),
            ("executions", info.executions),
            *info.settings.items(),
        ]
        facts += [("complete", f"{count} problems at {shape}") for shape, count in info.complete.items()]
        show(*(f"{name:20}{value}" for name, value in facts))

    def _pass_rates(self) -> dict[str, str]:
        try:
            every = pass_rates(self.tape or "starter", problems=self.problems, judge=self.judge)
        except CodegymError:
            if self.problems or self.judge:
                raise
            return {}
        return {
            each.model: ", ".join(f"pass@{k} {rate:.3f}" for k, rate in each.at.items())
            + f" ({each.samples} samples of each of {each.problems} problems)"
            for each in every
        }


@dataclass
class ExportTape:
    """Writes a tape as compressed JSON Lines, which replay as they are."""

    tape: Positional[Path]
    """The tape."""
    file: Positional[Path]
    """The export, ending in .jsonl.gz."""
    replies_only: bool = False
    """Leave executions out, since they hold the problems' answers. A replay then needs the sandbox."""

    def run(self) -> None:
        replies = export_tape(self.tape, self.file, replies_only=self.replies_only)
        show(f"Wrote {replies} replies to {self.file}.")


@dataclass
class ImportTape:
    """Adds samples that were drawn elsewhere, or what a tape lacks of another. An error changes nothing.

    Example: codegym tape import samples.jsonl my.tape --problems humaneval --model my-model
    """

    source: Positional[str]
    """A tape or its name, or JSON Lines or CSV: rows of task_id with reply, solution, completion or score."""
    tape: Positional[Path]
    """The tape to add to. It is created if need be."""
    problems: str | None = None
    """The set or the file that the samples were written for. By default the tape's. Outcomes need none."""
    model: str | None = None
    """For the samples that name none. By default the file's name."""
    prices: Path | None = None
    """JSON of dollars per million tokens: {"NAME": {"prompt": 2.5, "completion": 10}}."""
    sandbox: bool = True
    """Confine the programs of a tree, which are judged to find its shape."""

    def run(self) -> None:
        if is_tape(self.source):
            if self.problems or self.model or self.prices:
                raise TapeError(
                    f"--problems, --model and --prices are for samples, and {self.source} is a tape."
                )
            return show(f"Added {import_tape(self.source, self.tape)} replies to {self.tape}.")
        imports = import_samples(
            self.source, self.tape, self.problems, model=self.model, prices=self.prices, sandbox=self.sandbox
        )
        return show(
            *map(str, imports), f"Added {sum(each.added for each in imports)} samples to {self.tape}."
        )


@dataclass(kw_only=True)
class RejudgeTape(ProblemOptions):
    """Runs every program within a complete tape's shape again, and keeps the new outcomes."""

    tape: Positional[Path]
    """The tape."""
    sandbox: bool = True
    """Confine the programs. Without it they are limited in time and memory only."""

    def run(self) -> None:
        ran, changed = rejudge_tape(
            self.tape, problems=self.load_problems(self.sandbox), sandbox=self.sandbox
        )
        show(f"Ran {ran} programs again, and the outcomes of {changed} changed.")
