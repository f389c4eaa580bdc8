"""Compares what programs do on the tests."""

from collections.abc import Sequence

from codegym.judge import Outcome, Verdict

NO_CODE = Outcome(Verdict.ERROR, "NoCode")
"""What a reply without a program gives on every test."""


def output_equivalence(runs: Sequence[Sequence[Outcome]], *, exceptions: bool) -> float:
    """The share of tests on which all runs agree. With `exceptions`, failing alike is agreeing."""

    def agree(outcomes: Sequence[Outcome]) -> bool:
        has_result = outcomes[0].verdict in (Verdict.PASSED, Verdict.WRONG)
        return len(set(map(_essence, outcomes))) == 1 and (has_result or exceptions)

    by_test = list(zip(*runs, strict=True))
    return sum(map(agree, by_test)) / len(by_test)


def _essence(outcome: Outcome) -> Outcome:
    match outcome.verdict:
        case Verdict.ERROR:  # A message may quote the program's own names, so only the type counts.
            return Outcome(Verdict.ERROR, outcome.output.partition(":")[0])
        case Verdict.TIMEOUT | Verdict.SKIPPED:
            return Outcome(Verdict.TIMEOUT)
    return outcome
