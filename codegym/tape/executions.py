"""What programs did: from the tape, and on a miss from the judge. Another judge's rows are never found."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

from codegym.judge import JUDGE_STAMP, Judge, Outcome, Verdict
from codegym.problems import Problem
from codegym.problems.problem import Probe
from codegym.tape.claims import among_threads
from codegym.tape.keys import digest
from codegym.tape.store import ReadOnlyError, Tape

RECENT_ROWS = 256
LETTERS = {verdict: verdict.value[0] for verdict in Verdict}
VERDICTS = {letter: verdict for verdict, letter in LETTERS.items()}


class Judged(NamedTuple):
    verdicts: str
    """The initial of each test's verdict."""
    outputs: Sequence[str]
    """Of the leading tests. Those that are always held out are many, and their outputs are never shown."""

    def outcomes(self, count: int) -> tuple[Outcome, ...]:
        return tuple(map(_outcome, self.verdicts[:count], self.outputs))

    def pass_fraction(self, start: int) -> float:
        """On the tests from `start` on, or on all if there are none."""
        scored = self.verdicts[start:] or self.verdicts
        return scored.count(LETTERS[Verdict.PASSED]) / len(scored)


@lru_cache(maxsize=2**10)
def _stand_in(character: str) -> str:
    return f"(output {character}; --rejudge shows its text)"


def is_stand_in(output: str) -> bool:
    return output == _stand_in(output[len("(output ") :][:1])


# A test has few outcomes over all programs, so they are shared.
_outcome = lru_cache(maxsize=2**14)(lambda letter, output: Outcome(VERDICTS[letter], output))


class Executions:
    """`shipped` is asked first: results that came with codegym, with stand-ins for the outputs' text."""

    def __init__(self, tape: Tape, judge: Judge, shipped: Tape | None = None) -> None:
        self.tape, self.judge, self.shipped = tape, judge, shipped
        self._rejudged: dict[str, bool] | None = None
        self._recent: dict[str, Any] = {}

    def tests(self, problem: Problem, program: str, all_outputs: bool = False) -> Judged:
        """On every test, the held-out ones included."""
        wanted = len(problem.tests) - (0 if all_outputs else problem.hidden)

        def run() -> dict[str, Any]:
            outcomes = self.judge.run(problem, program)
            verdicts = "".join(LETTERS[outcome.verdict] for outcome in outcomes)
            return {"verdicts": verdicts, "outputs": [outcome.output for outcome in outcomes[:wanted]]}

        def read(row: Any) -> Judged | None:
            judged = Judged(**row)
            if isinstance(judged.outputs, str):  # shipped: a character that equal outputs share
                judged = Judged(judged.verdicts, list(map(_stand_in, judged.outputs)))
            if not VERDICTS.keys() >= set(judged.verdicts):
                raise ValueError("an execution has an unknown verdict")
            is_whole = len(judged.verdicts) == len(problem.tests) and len(judged.outputs) >= wanted
            return Judged(judged.verdicts, judged.outputs[:wanted]) if is_whole else None

        judged: Judged = self._result(self.tests_key(problem, program), run, read)
        return judged

    def known(self, problem: Problem, program: str) -> Judged | None:
        """What is stored of `tests`, without stand-ins. It runs nothing."""
        key = self.tests_key(problem, program)
        row = self.tape.get("executions", key) or (self.shipped and self.shipped.get("executions", key))
        if not (isinstance(row, dict) and len(row.get("verdicts", "")) == len(problem.tests)):
            return None
        return Judged(row["verdicts"], () if isinstance(row["outputs"], str) else row["outputs"])

    def probes(self, problem: Problem, program: str, probes: Sequence[Probe]) -> tuple[str | None, ...]:
        """A digest of the program's output for each, or None where it fails."""
        key = self.probes_key(problem, program, probes)
        return tuple(self._result(key, lambda: self.judge.outputs(problem, program, probes)))

    def call(self, program: str, function: str, calls: Sequence[tuple[str, ...]]) -> list[str | None]:
        """The text that `function` returns for each call in the sandbox, or None where it returns none."""

        def run() -> list[Any]:
            values = [getattr(result, "value", None) for result in self.judge.call(program, function, calls)]
            return [value if isinstance(value, str) else None for value in values]

        return list(self._result(digest(JUDGE_STAMP, program, function, calls), run))

    def tests_key(self, problem: Problem, program: str) -> str:
        return digest(JUDGE_STAMP, problem.fingerprint, program)

    def probes_key(self, problem: Problem, program: str, probes: Sequence[Probe]) -> str:
        """No test is part of it, so a set and its larger edition share their rows."""
        return digest("probes", JUDGE_STAMP, problem.entry_point, problem.prelude, program, probes)

    def rejudge(self) -> dict[str, bool]:
        """From now on, runs each execution again when first needed. The result says which changed."""
        self._rejudged, self._recent, self.shipped = {}, {}, None
        return self._rejudged

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _stored(self, key: str) -> Any:
        """Models repeat programs, and a busy run's threads queue for the tape, so the row is kept at hand."""
        if len(self._recent) >= RECENT_ROWS:
            self._recent.clear()
        row = self.tape.get("executions", key)
        self._recent[key] = row
        return row

    def _result(self, key: str, run: Callable[[], Any], read: Callable[[Any], Any] = list) -> Any:
        """`read` gives None for a row that will not do."""
        if self.shipped and (row := self.shipped.get("executions", key)) and (known := read(row)) is not None:
            return known
        with among_threads(id(self), [key]):
            row = self._recent.get(key) or self._stored(key)
            with self.tape.reading():
                known = None if row is None else read(row)
            if known is not None and (self._rejudged is None or key in self._rejudged):
                return known
            self._recent.pop(key, None)
            fresh = run()
            if self._rejudged is not None:
                self._rejudged[key] = row is not None and known != read(fresh)
            try:
                if row is None:
                    return read(self.tape.add("executions", key, fresh)) or read(fresh)
                self.tape.replace("executions", key, fresh)
            except ReadOnlyError:
                pass  # a verdict costs no money, so the replay goes on
            return read(fresh)
