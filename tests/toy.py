"""A problem on which a test can ask for any score."""

import random

from codegym.env import CodeGymEnv
from codegym.problems import parse_problem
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
    env = CodeGymEnv([problem or identity()], model=model, **arguments)
    env.reset(seed=0)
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
