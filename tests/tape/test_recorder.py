from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from codegym.judge import JUDGE_VERSION, JudgeError, Verdict
from codegym.models import Message, ModelError, Request
from codegym.tape import Recorder, Tape, TapeError, TapeMissError
from tests.fakes import FakeModel
from tests.toy import identity, passing

REQUEST = Request((Message("user", "A secret prompt."),))


def counting(**options):
    return FakeModel(lambda request, draw: f"reply {draw}", **options)


def texts(recorder, indices, stream=0, request=REQUEST):
    return [reply.text for reply in recorder.replies(request, stream, indices)]


class BrokenJudge:
    version = JUDGE_VERSION

    def run(self, problem, program):
        raise JudgeError("No sandbox.")


def test_each_index_and_stream_is_a_sample_that_is_paid_for_once(judge):
    recorder = Recorder(Tape(), model := counting(), judge)
    assert texts(recorder, range(2)) == ["reply 0", "reply 1"]
    assert texts(recorder, range(3)) == ["reply 0", "reply 1", "reply 2"]
    assert texts(recorder, [0], stream=1) == ["reply 3"]
    assert model.samples == recorder.new_replies == 4


@pytest.mark.parametrize(
    "change", [{"temperature": 1}, {"max_tokens": 9}, {"prefill": "a"}, {"stop": ("a",)}, {"messages": ()}]
)
def test_any_change_to_a_request_is_another_pool(judge, change):
    recorder = Recorder(Tape(), counting(), judge)
    assert recorder.key(replace(REQUEST, **change)) != recorder.key(REQUEST)


def test_threads_that_miss_together_pay_once(judge):
    recorder = Recorder(Tape(), model := counting(), judge)
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(lambda _: texts(recorder, [0]), range(64))) == [["reply 0"]] * 64
    assert model.samples == 1


def test_a_replay_needs_no_model_or_sandbox_and_a_miss_says_how_to_record(judge, tmp_path):
    live = Recorder(tape := Tape(tmp_path / "a.tape", create=True), counting(), judge)
    texts(live, [0])
    outcomes = live.outcomes(identity(), passing(3))
    replay = Recorder(Tape(tape.path), None, BrokenJudge())
    assert texts(replay, [0]) == ["reply 0"]
    assert replay.outcomes(identity(), passing(3)) == outcomes
    with pytest.raises(TapeMissError, match=r"Give a model \(fake\)"):
        texts(replay, [1])
    assert b"secret prompt" not in tape.path.read_bytes()


def test_a_fault_is_never_stored_and_claims_no_tape(judge):
    def outage(request, draw):
        raise ModelError("Down.")

    recorder = Recorder(tape := Tape(), FakeModel(outage, name="typo"), BrokenJudge())
    with pytest.raises(ModelError):
        texts(recorder, [0])
    with pytest.raises(JudgeError):
        recorder.outcomes(identity(), passing(3))
    assert tape.count("executions") == 0
    assert texts(Recorder(tape, counting(), judge), [0]) == ["reply 0"]


@pytest.mark.parametrize("other", [{"name": "other"}, {"prefills": True}])
def test_a_tape_keeps_to_one_model_and_prefill_mode(judge, other):
    texts(Recorder(tape := Tape(), counting(), judge), [0])
    with pytest.raises(TapeError, match="recorded with fake without prefill"):
        Recorder(tape, counting(**other), judge)


def test_rejudging_replaces_stale_outcomes(judge):
    recorder = Recorder(Tape(), counting(), judge)
    recorder.outcomes(identity(), passing(10))
    [(_, key, _)] = recorder.tape._rows()
    recorder.tape.replace("executions", key, [["timeout", ""]] * 10)
    assert recorder.outcomes(identity(), passing(10))[0].verdict is Verdict.TIMEOUT
    changed = recorder.rejudge()
    assert recorder.outcomes(identity(), passing(10))[0].verdict is Verdict.PASSED
    assert changed == {key: True}
