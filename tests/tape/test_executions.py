from dataclasses import replace

import pytest

from codegym.judge import JudgeError, Verdict
from codegym.tape import Executions, Tape, TapeError
from tests.toy import identity, passing


class BrokenJudge:
    def run(self, problem, program):
        raise JudgeError("No sandbox.")


def test_a_replay_needs_no_sandbox_and_a_fault_is_never_stored(judge):
    judged = Executions(tape := Tape(), judge).tests(identity(), passing(3))
    assert (judged.verdicts, judged.pass_fraction(0), judged.pass_fraction(2)) == ("pppwwwwwww", 0.3, 1 / 8)
    replay = Executions(tape, BrokenJudge())
    assert replay.tests(identity(), passing(3)) == judged
    with pytest.raises(JudgeError):
        replay.tests(identity(), passing(4))
    assert tape.count("executions") == 1


def test_outputs_of_tests_that_are_always_held_out_are_kept_only_once_they_are_asked_for(judge):
    executions, problem = Executions(Tape(), judge), replace(identity(), hidden=8)
    executions.tests(problem, passing(10))
    assert [row["outputs"] for row in executions.tape.items("executions").values()] == [["0", "1"]]
    assert executions.tests(problem, passing(10), all_outputs=True).outputs[-1] == "9"


def test_rejudging_replaces_stale_outcomes(judge):
    executions = Executions(Tape(), judge)
    key = executions.tests_key(identity(), passing(10))
    executions.tape.add("executions", key, {"verdicts": "t" * 10, "outputs": [""] * 10})
    assert executions.tests(identity(), passing(10)).outcomes(1)[0].verdict is Verdict.TIMEOUT
    changed = executions.rejudge()
    assert executions.tests(identity(), passing(10)).outcomes(1)[0].verdict is Verdict.PASSED
    assert changed == {key: True}


@pytest.mark.parametrize(
    "row", [[["wronf", ""]] * 10, {"verdicts": "x" * 10, "outputs": []}, {"verdict": ""}]
)
def test_a_damaged_execution_is_called_so(judge, row):
    executions = Executions(Tape(), judge)
    executions.tape.add("executions", executions.tests_key(identity(), "x = 1"), row)
    with pytest.raises(TapeError, match="damaged"):
        executions.tests(identity(), "x = 1")
