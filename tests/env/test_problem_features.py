import gymnasium as gym
import numpy as np
import pytest

from codegym import CodegymError
from codegym.env import CodeGymFlatV1Env, CodeGymV1Env
from tests.toy import erratic_model, identity

PROBLEMS = [
    identity("a", difficulty="easy", split="train", features={"stdin": 1, "lines": 100}),
    identity("b", difficulty="hard", split="test", features={"stdin": 0, "lines": -3}),
    identity("c", split="test"),
]


def seen(problem, **arguments):
    env = CodeGymV1Env(PROBLEMS, model=erratic_model(), **arguments)
    observation, _ = env.reset(options={"problem": problem})
    assert observation in env.observation_space
    return dict(zip(env.problem_features, observation.get("problem", ()), strict=True))


def test_texts_get_a_column_each_and_large_numbers_are_squashed_alike_in_every_split():
    lines = np.log(101) / (np.log(101) + 4)
    expected = {"difficulty=easy": 1, "difficulty=hard": 0, "lines": pytest.approx(lines), "stdin": 1}
    assert seen("a") == seen("a", split="train") == expected
    assert seen("b")["lines"] < 0
    assert not any(seen("c").values())


@pytest.mark.parametrize(
    ("chosen", "names"), [("stdin, lines", ["stdin", "lines"]), (["stdin"], ["stdin"]), ("none", [])]
)
def test_they_can_be_chosen(chosen, names):
    assert list(seen("a", features=chosen)) == names


def test_one_that_is_unknown_or_all_but_names_the_problem_is_refused_or_left_out():
    with pytest.raises(CodegymError, match=r"'size'. Choose among difficulty, lines, stdin, none"):
        seen("a", features="size")
    named = [identity(f"p{n}", features={"title": f"t{n}"}) for n in range(33)]
    assert CodeGymV1Env(named, model=erratic_model()).problem_features == ()
    with pytest.raises(CodegymError, match="has 33 texts"):
        CodeGymV1Env(named, model=erratic_model(), features="title")


def test_the_flat_and_the_text_env_show_them():
    env = CodeGymFlatV1Env(PROBLEMS[:1], model=erratic_model())
    assert dict(zip(env.features, env.reset()[0], strict=True))["stdin"] == 1
    told, _ = gym.make(
        "CodeGymText-v1", problems=PROBLEMS[:1], model=erratic_model(), features="difficulty"
    ).reset()
    assert "Known of it: difficulty easy\n" in told
