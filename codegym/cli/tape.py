"""`codegym tape`."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from codegym.cli.options import EnvOptions, ProblemOptions
from codegym.cli.terminal import progress, show
from codegym.study import import_samples
from codegym.study.recording import record
from codegym.tape import ModelCard, TapeError
from codegym.tape.cards import cards_on
from codegym.tape.imports import Import
from codegym.tape.merging import merge
from codegym.tape.named import open_tape
from codegym.tape.store import writable
from codegym.text import shortened


@dataclass
class TapeInfo:
    """Shows a tape's models, its settings and how much it holds."""

    tape: Positional[Path | None] = None
    """A tape, an export or a name. By default the packaged tape."""

    def run(self) -> None:
        with open_tape(self.tape or "starter") as tape:
            facts = [fact for card in cards_on(tape) for fact in _facts(card)] or [("model", "none yet")]
            facts += [("replies", tape.count("replies")), ("executions", tape.count("executions"))]
            facts += (tape.get("meta", "settings") or {}).items()
            marks = dict.fromkeys((mark["shape"], mark["problem"]) for mark in tape.values("complete"))
        show(*(f"{name:20}{value}" for name, value in facts))
        for shape, count in Counter(shape for shape, _ in marks).items():
            show(f"{'complete':20}{count} problems at {shape}")


def _facts(card: ModelCard) -> list[tuple[str, object]]:
    facts = {
        "model": card.name,
        "  label": card.label != card.name and card.label,
        "  prefill": card.prompted and str(card.prefills),
        "  fields": card.fields,
        "  price": card.price and "${} and ${} a million prompt and completion tokens".format(*card.price),
        "  imported": card.imported and f"{card.imported} samples a problem",
    }
    return [(name, value) for name, value in facts.items() if value]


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
        with open_tape(self.tape) as tape:
            tape.export(self.file, replies_only=self.replies_only)
            show(f"Wrote {tape.count('replies')} replies to {self.file}.")


@dataclass
class ImportTape:
    """Adds samples that were drawn elsewhere, or what a tape lacks of another. An error changes nothing.

    Example: codegym tape import samples.jsonl my.tape --problems humaneval --model my-model
    """

    source: Positional[str]
    """With --problems, rows of task_id with reply, solution or completion. Else a tape or its name."""
    tape: Positional[Path]
    """The tape to add to. It is created if need be."""
    problems: str | None = None
    """The set or the file that the samples were written for."""
    model: str | None = None
    """For the samples that name none. By default the file's name."""
    prices: Path | None = None
    """JSON of dollars per million tokens: {"NAME": {"prompt": 2.5, "completion": 10}}."""

    def run(self) -> None:
        if self.problems is not None:
            return self._import_samples(self.problems)
        if self.model or self.prices:
            raise TapeError("--model and --prices are for samples. Give their --problems too.")
        with open_tape(self.source) as source:
            try:
                source.count("meta")  # a bad source must not leave an empty tape behind
            except TapeError as error:
                raise TapeError(f"{error} If it holds samples, give their --problems.") from error
            with writable(self.tape, create=True) as tape:
                before = tape.count("replies")
                merge(tape, source)
                return show(f"Added {tape.count('replies') - before} replies to {self.tape}.")

    def _import_samples(self, problems: str) -> None:
        imports = import_samples(self.source, self.tape, problems, model=self.model, prices=self.prices)
        show(*map(_summary, imports), f"Added {sum(each.added for each in imports)} samples to {self.tape}.")


def _summary(done: Import) -> str:
    parts = [f"{done.card.label}: {done.card.imported} samples for each of {done.problems} problems."]
    if done.cut:
        parts.append(f"{done.cut} more were cut, so that all pools have one size.")
    if done.left_out:
        parts.append(
            f"Left out, with too few: {len(done.left_out)} ({shortened(', '.join(done.left_out), 200)})."
        )
    if done.estimated:
        parts.append(f"The tokens of {done.estimated} are estimated.")
    return " ".join(parts)


@dataclass(kw_only=True)
class RejudgeTape(ProblemOptions):
    """Runs every program within a complete tape's shape again, and keeps the new outcomes."""

    tape: Positional[Path]
    """The tape."""
    sandbox: bool = True
    """Confine the programs. Without it they are limited in time and memory only."""

    def run(self) -> None:
        writable(self.tape).close()
        flags = EnvOptions(tape=self.tape, sandbox=self.sandbox)
        with flags.make_env(self.load_problems(self.sandbox)) as env:
            if env.setup.settings.shape is None and env.setup.sources.is_prompted:
                raise TapeError(
                    f"{self.tape} has no shape. Repeat the run that made it, with `bench --rejudge`."
                )
            rejudged = env.setup.sources.executions.rejudge()
            with progress("Judging", len(env.problem_ids)) as advance:
                for _ in record(env.setup):
                    advance()
        show(f"Ran {len(rejudged)} programs again, and the outcomes of {sum(rejudged.values())} changed.")
