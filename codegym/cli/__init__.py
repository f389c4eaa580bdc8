"""The `codegym` command, and what a script needs to take the same flags."""

import difflib
import sys
from collections.abc import Sequence
from importlib import import_module, metadata
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from codegym.cli.options import EnvOptions, ModelOptions, ProblemOptions
    from codegym.cli.running import run_command
    from codegym.cli.stability import StabilityStudy
else:

    def __getattr__(name):
        for module in ("running", "options", "stability") * (name in __all__):
            if found := getattr(import_module(f"codegym.cli.{module}"), name, None):
                return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = ["EnvOptions", "ModelOptions", "ProblemOptions", "StabilityStudy", "main", "run_command"]

# Imported only when chosen, so that each command starts quickly.
COMMANDS = {
    "bench": ("bench:BenchCommand", "Compare agents, from a tape or on a live model"),
    "solve": ("solve:SolveCommand", "Search for a solution to one problem"),
    "judge": ("judge:JudgeCommand", "Judge a file of samples, and print pass@k"),
    "stability": ("stability:StabilityCommand", "Measure how much answers to one prompt differ"),
    "record": ("record:RecordCommand", "Fill a tape completely for a shape"),
    "probes": ("probes:ProbesCommand", "Ask a model for inputs on which to compare programs"),
    "train": ("train:TrainCommand", "Learn a selection policy"),
    "measure": ("train:MeasureCommand", "Tell a policy about new models"),
    "report": ("report:ReportCommand", "Draw a benchmark's results as a page, and export them"),
    "tape info": ("tape:TapeInfo", "Show a tape's models, settings and size"),
    "tape export": ("tape:ExportTape", "Write a tape as compressed JSON Lines"),
    "tape import": ("tape:ImportTape", "Add someone's samples, or another tape, to a tape"),
    "tape rejudge": ("tape:RejudgeTape", "Run a complete tape's programs again"),
    "problems list": ("problems:ListProblems", "List the problems of a set"),
    "problems check": ("problems:CheckProblems", "Find problems that cannot be judged"),
    "doctor": ("doctor:DoctorCommand", "Check the sandbox, and a server"),
}
BAD_USAGE = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except KeyboardInterrupt:  # while the command was being imported
        return INTERRUPTED


def _dispatch(words: list[str]) -> int:
    for name, (target, _) in COMMANDS.items():
        if words[: len(name.split())] == name.split():
            from codegym.cli.running import run_command

            module, _, command = target.partition(":")
            command_class = getattr(import_module(f"codegym.cli.{module}"), command)
            return run_command(command_class, words[len(name.split()) :], f"codegym {name}")
    if words == ["--version"]:
        print(f"codegym {metadata.version('codegym')}")
        return 0
    if typed := " ".join(word for word in words[:2] if not word.startswith("-")):
        near = difflib.get_close_matches(typed, COMMANDS, n=1) or difflib.get_close_matches(
            words[0], COMMANDS, n=1
        )
        if not any(name.startswith(f"{typed} ") for name in COMMANDS):
            hint = f"Did you mean {near[0]!r}?" if near else "`codegym --help` lists them."
            print(f"Error: There is no command {typed!r}. {hint}", file=sys.stderr)
            return BAD_USAGE
    print("usage: codegym COMMAND [--help]\n")
    for name, (_, summary) in COMMANDS.items():
        if name.startswith(typed):
            print(f"  {name:16}{summary}")
    return 0 if {"-h", "--help"} & set(words) else BAD_USAGE
