"""A problem on which a test can ask for any score."""

import random
from dataclasses import replace

from codegym.env import CodeGymV1Env
from codegym.problems import parse_problem
from codegym.problems.samples import Sample
from codegym.study import record
from codegym.tape import Tape
from codegym.tape.imports import import_samples
from tests.fakes import FakeModel, fenced, scripted


def identity_row(id="identity", **fields):
    tests = [f"assert f({n}) == {n}" for n in range(10)]
    return {"id": id, "description": f"Return the number ({id}).", "tests": tests} | fields


def identity(id="identity", **fields):
    return parse_problem(identity_row(id, **fields))


def passing(tests, tag=""):
    """A program of three lines that passes the first `tests` of ten."""
    return f"def f(x):\n    limit{tag} = {tests}\n    return x if x < limit{tag} else -1"


def env_giving(*scores, problem=None, **arguments):
    """A begun env whose n-th reply passes `scores[n]` tests. Text is given as it is."""
    model = scripted(*(each if isinstance(each, str) else fenced(passing(each)) for each in scores))
    env = CodeGymV1Env([problem or identity()], model=model, **arguments)
    env.reset(seed=0, options={"repeat": 0})
    return env


def erratic_reply(request, draw):
    """Any kind of reply, fixed by the request and the draw."""
    dice = random.Random(f"{request} {draw}")
    return dice.choices(
        [
            fenced(passing(dice.randrange(10))),
            fenced(passing(10)),
            fenced("def f(x):\n    return 1 / x"),
            "Hm.",
        ],
        weights=[20, 1, 2, 2],
    )[0]


def erratic_model():
    return FakeModel(erratic_reply)


def play_randomly(env, seed, **options):
    """Every observation, reward, end flag, info and mask of one episode."""
    dice = random.Random(seed)
    observation, info = env.reset(seed=seed, options=options)
    history = [(observation, 0.0, False, info, env.action_masks())]
    while not history[-1][2]:
        observation, reward, terminated, truncated, info = env.step(
            dice.choice(env.action_masks().nonzero()[0])
        )
        assert not truncated
        history.append((observation, reward, terminated, info, env.action_masks()))
    return history


PRICES = {"small": 1, "large": {"prompt": 10, "completion": 30}, "theirs": 3}


def named_model(name):
    """Erratic in a way of its own."""
    return FakeModel(lambda request, draw: erratic_reply(request, f"{name} {draw}"), name)


def record_mixed_tape(path):
    problems = [replace(identity(id), probes=(("3",), ("6",), ("8",), ("'a'",))) for id in ("one", "two")]
    samples = [Sample({}, each, passing(tests)) for each in problems for tests in (7, 10, 7, 2)]
    with Tape(path, create=True) as tape:
        import_samples(tape, samples, "theirs")
    shape = (
        "expand=3,append@small=2,refine_thought@large=1/repair@large=1,modify~small=1/modify@small~large=1"
    )
    models = ["theirs", named_model("small"), named_model("large")]
    done = record(problems=problems, tape=path, models=models, prices=PRICES, shape=shape, budget=8)
    assert done.complete == 2
    return {"problems": problems, "tape": path}
