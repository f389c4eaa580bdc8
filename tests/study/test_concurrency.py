import itertools
import threading
import time
from contextlib import suppress

import pytest

from codegym.env import CodeGymV1Env
from codegym.models import ModelError
from codegym.study import Caps, bench, run_episode
from codegym_agents import BestOfN
from tests.fakes import FakeModel
from tests.toy import identity

IN_FLIGHT, PATIENCE = 22, 30


def env_whose_model_first(waits):
    def reply(request, draw):
        waits()
        return "No idea."

    model = FakeModel(reply)
    return CodeGymV1Env(problems=[identity()], model=model, budget=1), model


def test_episodes_that_are_busy_elsewhere_leave_no_request_unused():
    all_asking, episodes = threading.Barrier(IN_FLIGHT + 2, timeout=PATIENCE), itertools.count()

    class TwoPonder(BestOfN):
        def act(self, state):
            if next(episodes) < 2:
                all_asking.wait()
            return super().act(state)

    env, model = env_whose_model_first(lambda: len(model.calls) <= IN_FLIGHT and all_asking.wait())
    bench({"a": TwoPonder}, env=env, repeats=IN_FLIGHT + 2, concurrency=IN_FLIGHT)
    assert model.samples == IN_FLIGHT + 2


def test_a_small_server_meets_no_more_episodes_than_it_has_slots():
    all_asking, begun, counts = threading.Barrier(8, timeout=PATIENCE), [], []

    class Counted(BestOfN):
        def reset(self, rng):
            begun.append(None)

    def count():
        all_asking.wait()
        counts.append(len(begun))
        all_asking.wait()

    bench({"a": Counted}, env=env_whose_model_first(count)[0], repeats=16, concurrency=8)
    assert counts == [8] * 8 + [16] * 8


def test_no_more_requests_are_in_flight_than_were_allowed():
    asking, counts = [], []

    def count():
        asking.append(None)
        counts.append(len(asking))
        time.sleep(0.05)
        asking.pop()

    bench({"a": BestOfN}, env=env_whose_model_first(count)[0], repeats=40, concurrency=IN_FLIGHT)
    assert len(counts) == 40 and max(counts) <= IN_FLIGHT


def test_an_episode_that_waited_for_its_turn_asks_nothing_once_the_run_has_stopped():
    all_asking = threading.Barrier(IN_FLIGHT, timeout=PATIENCE)

    def together():
        with suppress(threading.BrokenBarrierError):
            all_asking.wait()
            time.sleep(0.05)  # for the spare episodes to queue
            all_asking.abort()
            raise ModelError("The server is down.")

    env, model = env_whose_model_first(together)
    with pytest.raises(ModelError, match="down"):
        bench({"a": BestOfN}, env=env, repeats=40, concurrency=IN_FLIGHT)
    assert model.samples == IN_FLIGHT
    run_episode(env, BestOfN())
    assert model.samples == IN_FLIGHT + 1  # the env outlives the run


def test_episodes_that_wait_under_a_cap_all_end_when_it_is_reached():
    env, _ = env_whose_model_first(lambda: time.sleep(0.002))
    with pytest.raises(ModelError, match="max-total-tokens"):
        bench({"a": BestOfN}, env=env, repeats=200, concurrency=IN_FLIGHT, caps=Caps(max_total_tokens=2000))
    assert 1500 < env.paid.tokens <= 2000


def test_an_episode_that_outlives_an_interrupted_run_asks_nothing():
    begun, interrupted, late = threading.Event(), threading.Event(), []

    class Late(BestOfN):
        def act(self, state):
            late.append(threading.current_thread())
            begun.set()
            interrupted.wait(PATIENCE)
            return super().act(state)

    class Interrupts(BestOfN):
        def act(self, state):
            begun.wait(PATIENCE)
            raise KeyboardInterrupt

    env, model = env_whose_model_first(lambda: None)
    with pytest.raises(KeyboardInterrupt):
        bench({"late": Late, "interrupts": Interrupts}, env=env, concurrency=2)
    interrupted.set()
    late[0].join(PATIENCE)
    assert not model.calls


def test_a_model_may_itself_play_an_env():
    inner, asked = env_whose_model_first(lambda: None)
    outer, _ = env_whose_model_first(lambda: run_episode(inner, BestOfN()))
    bench({"a": BestOfN}, env=outer, concurrency=1)
    assert asked.samples == 1
