import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from codegym.models import Message, ModelError, Reply, Request
from codegym.study import bench, record
from codegym.tape import ModelCard, Replies, Tape, TapeError, TapeMissError
from codegym.tape.cards import cards_on
from codegym_agents import BestOfN
from tests.fakes import FakeModel, fenced
from tests.toy import identity, passing

REQUEST = Request((Message("user", "A prompt."),))


def counting(**options):
    return FakeModel(lambda request, draw: f"reply {draw}", **options)


def live(model, tape=None):
    return Replies(tape or Tape(), ModelCard.of(model), model)


def texts(replies, indices, stream=0, request=REQUEST):
    return [reply.text for reply in replies.draw(request, stream, indices)]


def test_each_index_and_stream_is_a_sample_that_is_paid_for_once():
    replies = live(model := counting())
    assert texts(replies, range(2)) == ["reply 0", "reply 1"]
    assert texts(replies, range(3)) == ["reply 0", "reply 1", "reply 2"]
    assert texts(replies, [0], stream=1) == ["reply 3"]
    assert model.samples == replies.new_count == 4


@pytest.mark.parametrize(
    "change",
    [
        {"temperature": 1},
        {"top_p": 1},
        {"max_tokens": 9},
        {"prefill": "a"},
        {"stop": ("a",)},
        {"messages": ()},
    ],
)
def test_any_change_to_a_request_is_another_pool(change):
    replies = live(counting())
    assert replies.key(replace(REQUEST, **change)) != replies.key(REQUEST)


def test_a_models_own_fields_make_other_pools():
    plain, thoughtful = counting(), counting()
    thoughtful.fields = {"reasoning_effort": "high"}
    texts(live(plain, tape := Tape()), [0])
    texts(live(thoughtful, tape), [0])
    assert (thoughtful.samples, cards_on(tape)[0].fields) == (1, thoughtful.fields)


def test_a_reply_is_kept_under_what_was_really_sent():
    class Refusing(FakeModel):
        def sample(self, request, n):
            return [replace(reply, refused=("temperature",)) for reply in super().sample(request, n)]

    replies = live(model := Refusing(lambda request, draw: "text"))
    [first], [again] = (replies.draw(replace(REQUEST, temperature=each), 0, [0]) for each in (0.2, 1.5))
    assert (first.refused, again, model.samples) == (("temperature",), first, 1)
    assert not replies.tape.get("replies", f"{replies.key(replace(REQUEST, temperature=0.2))}/0/0")


def test_threads_that_miss_together_pay_once():
    replies = live(model := counting())
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(lambda _: texts(replies, [0]), range(64))) == [["reply 0"]] * 64
    assert model.samples == 1


DRAWING = """
import sys, time
from concurrent.futures import ThreadPoolExecutor
from codegym.tape import Tape
from tests.fakes import FakeModel
from tests.tape.test_replies import live, texts

def reply(request, draw):
    print("paid", flush=True)
    time.sleep(float(sys.argv[2]))
    return "text"

replies = live(FakeModel(reply), Tape(sys.argv[1], create=True))
print("ready", flush=True)
input()
list(ThreadPoolExecutor(4).map(lambda index: texts(replies, [index]), range(40)))
"""


def drawing(path, delay):
    command = [sys.executable, "-c", DRAWING, path, str(delay)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)


def test_processes_pay_once_and_one_that_is_killed_blocks_no_other(tmp_path):
    stuck, *others = processes = [drawing(tmp_path / "a.tape", delay) for delay in (600, 0.02, 0.02)]
    assert [each.stdout.readline() for each in processes] == ["ready\n"] * 3
    print(file=stuck.stdin)
    assert "paid" in stuck.stdout.readline()
    for each in others:
        print(file=each.stdin)
    time.sleep(0.3)
    stuck.kill()
    stuck.communicate()
    assert sum(each.communicate(timeout=60)[0].count("paid") for each in others) == 40


def test_a_replay_needs_no_model_and_a_miss_says_how_to_record(tmp_path):
    texts(live(counting(), tape := Tape(tmp_path / "a.tape", create=True)), [0])
    replay = Replies(Tape(tape.path), *cards_on(tape))
    assert texts(replay, [0]) == ["reply 0"]
    with pytest.raises(TapeMissError, match=r"Give a model \(fake\)"):
        texts(replay, [1])


def test_a_fault_is_never_stored_and_leaves_no_model_on_the_tape():
    def outage(request, draw):
        raise ModelError("Down.")

    with pytest.raises(ModelError):
        texts(live(FakeModel(outage, name="typo"), tape := Tape()), [0])
    assert [key for _, key, _ in tape.rows()] == ["id"]


def test_a_tape_holds_many_models_and_each_keeps_to_one_prefill_mode():
    texts(live(counting(), tape := Tape()), range(2))
    assert texts(live(other := counting(name="other"), tape), [1]) == ["reply 0"]
    assert other.samples == 1
    with pytest.raises(TapeError, match="is fake without prefill"):
        live(counting(prefills=True), tape)


@pytest.mark.parametrize("damage", [{"prompt_tokenr": 1}, {"prompt_tokens": None}, {"text": 7}])
def test_a_damaged_reply_is_called_so(damage):
    texts(replies := live(counting()), [0])
    key = f"{replies.key(REQUEST)}/0/0"
    replies.tape.replace("replies", key, replies.tape.get("replies", key) | damage)
    with pytest.raises(TapeError, match="damaged"):
        texts(replies, [0])


@pytest.fixture
def read_only(monkeypatch):
    """As a read-only disk does, even for root."""
    connect = sqlite3.connect
    return lambda: monkeypatch.setattr(
        sqlite3,
        "connect",
        lambda path, **options: connect(
            path if path == ":memory:" else f"file:{path}?mode=ro", uri=True, **options
        ),
    )


def test_a_read_only_tape_is_refused_before_any_call_and_replays_without_its_verdicts(tmp_path, read_only):
    model, path = FakeModel(lambda request, draw: fenced(passing(7))), tmp_path / "a.tape"
    record(problems=[identity()], model=model, tape=path, shape="expand=1")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("DELETE FROM executions")
    read_only()
    arguments = {"agents": {"best-of-n": BestOfN}, "problems": [identity()], "tape": path}
    assert bench(**arguments).episodes[0]["score"] == 0.7
    with pytest.raises(TapeError, match="readonly"):
        bench(**arguments, model=model, budget=2)
    assert model.samples == 1


@pytest.mark.parametrize("refused", [("stop",), ("top_p", "temperature"), ("top_p", "seed")])
def test_a_reply_is_found_again_whatever_its_model_says_was_refused(refused):
    model = counting()
    model.sample = lambda request, n: [Reply("x", 1, 1, refused=refused)]
    [drawn] = (replies := live(model)).draw(REQUEST, 0, [0])
    assert Replies(replies.tape, replies.card).draw(REQUEST, 0, [0]) == [drawn]
