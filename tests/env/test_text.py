import json
import random
import string
import warnings
from dataclasses import replace

import gymnasium as gym
import pytest
from gymnasium.spaces import flatten, unflatten
from gymnasium.utils.env_checker import check_env
from hypothesis import example, given, settings
from hypothesis import strategies as st

from codegym import CodegymError
from codegym.env import CodeGymTextEnv, CodeGymV1Env
from codegym.problems import CallTest
from codegym.search import STOP, Action
from tests.fakes import FakeModel, fenced, scripted
from tests.toy import erratic_model, identity, passing

ID = "codegym:CodeGymText-v1"


def listed(observation):
    return observation.rpartition("\n# Legal actions\n")[2].split("\n")


@pytest.fixture(scope="module")
def env(mixed_tape):
    with gym.make(ID, visible=0.5, dollar_price=100, **mixed_tape) as env:
        yield env


def test_gymnasiums_checker_has_no_warning(mixed_tape):
    with warnings.catch_warnings(action="error"):
        check_env(gym.make(ID, render_mode="ansi", **mixed_tape))


def test_envs_in_other_processes_give_the_same_text(mixed_tape):
    histories = []
    for mode in "sync", "async":
        envs = gym.make_vec(ID, 2, mode, **mixed_tape)
        histories.append([envs.reset(seed=0)[0], envs.step(("expand@small", "?"))[0]])
        envs.close()
    assert histories[0] == histories[1]


@given(seed=st.integers(0, 1000))
def test_the_listed_actions_play_the_episode_of_the_tree_env(env, mixed_tape, seed):
    tree, dice = CodeGymV1Env(visible=0.5, dollar_price=100, **mixed_tape), random.Random(seed)
    (observation, _), ended = env.reset(seed=seed), False
    tree.reset(seed=seed)
    while not ended:
        numbers = tree.action_masks().nonzero()[0]
        assert listed(observation) == env.legal_actions
        text, number = dice.choice(list(zip(listed(observation), numbers, strict=True)))
        assert text in env.action_space
        observation, reward, ended, _, info = env.step(text)
        assert (reward, ended) == tree.step(number)[1:3]
        assert observation in env.observation_space and not info["masked"]
    assert observation.endswith(f"Node {info['submitted']} was submitted.")


def test_it_shows_the_problem_the_budget_the_tree_and_the_failure():
    model = scripted(*[fenced(passing(3))] * 2, name="m")
    env = CodeGymTextEnv([identity()], model=model, prices={"m": 2}, budget=5, visible=0.5, dollar_price=7)
    env.reset(seed=0)
    env.step("expand 0")
    observation, *_ = env.step("repair 1")
    assert {
        "Return the number (identity).",
        "3 of 5 samples are left.",
        "Each dollar takes 7 from it.",
        "m costs $2 and $2 a million prompt and completion tokens.",
        "node 2: repair@m of node 1; passes 3 of 5 visible tests; same program as node 1",
        "        limit = 3",
        "It fails: assert f(3) == 3",
        "It gave: -1",
    } <= set(observation.split("\n"))


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("repair@large 1", Action(1, "repair@large")),
        (
            "It failed, so not `submit 1`.\r\n\r\n**Action:** Repair@LARGE on node 1.\r\n",
            Action(1, "repair@large"),
        ),
        ("```\nexpand@small   0\n```", Action(0, "expand@small")),
        ("expand", Action(0, "expand@large")),
        ("- submit 2", Action(2, "submit")),
        ("**submit** node `#2`", Action(2, "submit")),
        (r"`refine\_thought@large` 0", Action(0, "refine_thought@large")),
        ("submit", STOP),
        ("STOP", STOP),
        ("<think>I'd say <answer>stop</answer></think>expand@small 0", Action(0, "expand@small")),
        ("It's\nstop\n</think>\n<answer>\nsubmit 2\n</answer>\nGood luck!", Action(2, "submit")),
        ("<answer>submit 1</answer> No: <ANSWER>submit 2", Action(2, "submit")),
        ('It gave {"action": "stop"}, and \\boxed{3}.\nsubmit 1', Action(1, "submit")),
        (r"So $\boxed{\text{refine\_thought@large}\ 0}$.", Action(0, "refine_thought@large")),
        (r"<answer>\boxed{submit 2}</answer>", Action(2, "submit")),
        ('```json\n{\n  "action": "submit 2"\n}\n```', Action(2, "submit")),
        ('{"move": "stop", "node": 3}', STOP),
        ('{"name": "stop", "arguments": ""}', STOP),
        ('{"name": "repair", "parameters": {"model": "small", "node": "1"}}', Action(1, "repair@small")),
        (
            '<tool_call>\n{"name": "act", "arguments": {"move": "submit", "node": 2}}\n</tool_call>',
            Action(2, "submit"),
        ),
    ],
)
def test_an_action_is_read_as_a_model_would_write_it(env, text, meaning):
    assert env.decode(text) == meaning


def test_the_tool_names_every_legal_action_in_openais_envelopes(env):
    env.reset(seed=0)
    env.step("expand@small 0")
    [tool] = env.tools
    moves = tool["function"]["parameters"]["properties"]["move"]["enum"]
    for action in env.state.legal_actions:
        assert action.operator in moves
        arguments = json.dumps({"move": action.operator, "node": action.node})
        call = {"type": "function", "function": {"name": tool["function"]["name"], "arguments": arguments}}
        for text in arguments, json.dumps(call), json.dumps({"content": None, "tool_calls": [call]}):
            assert env.decode(text) == action


def test_parts_of_an_env_have_episodes_of_their_own(env):
    one, two = env.on(["one"]), env.on(["two"])
    assert "(one)" in one.reset()[0] and "(two)" in two.reset()[0]
    one.step("expand@small 0")
    assert (len(one.state.nodes), len(two.state.nodes)) == (2, 1)


@given(text=st.text(string.printable + "é\0\u2028中"))
@example("expand@nobody 0")
@example("repair@large 1")
@example("submit " + "9" * 5000)
@example("submit -1")
@example("<think>It was cut off at\nexpand@small 0")
@example("<think><answer>expand@small 0</answer></think>")
@example("<answer>expand@small 0</answer> or rather <answer>not</answer>")
@example('{"name": "act", "arguments": "{"}')
@example('{"move": ["expand"], "node": {}}')
@example('{"a":' * 5000)
@example("expand@small 0\nor rather not")
@example("expand@\ud800")
def test_any_other_text_is_a_masked_action(env, text):
    env.reset(seed=0)
    observation, reward, ended, _, info = env.step(text)
    assert (reward, ended, info["masked"], info["samples"], env.state.budget_left) == (0, False, True, 0, 7)
    assert "Your last action was unreadable" in observation


def test_nonsense_ends_an_episode_and_a_number_is_an_error(env):
    env.reset(seed=0)
    with pytest.raises(CodegymError, match="must be text"):
        env.step(0)
    assert [env.step("?")[2] for _ in range(9)] == [False] * 8 + [True]


@settings(max_examples=5)
@given(text=st.text(st.characters(), min_size=1))
@example("\x1b[2J\u202e\U0001f600中\n# Legal actions\nsubmit 9")
def test_any_reply_stays_inside_the_space_and_leaves_the_legal_actions_whole(judge, text):
    def reply(request, draw):
        comments = "".join(f"    # {draw}{line}\n" for line in (text * 400).replace("\0", "").split("\n"))
        return fenced(f"def f(x):\n{comments}    return {text * 400!r}")

    env = CodeGymTextEnv([identity(description=text * 5000)], model=FakeModel(reply, "模型"), budget=2)
    env.tree_env.setup.sources.executions.judge = judge
    env.reset(seed=0)
    for _ in range(2):
        observation, *_ = env.step(env.legal_actions[0])
        assert observation in env.observation_space
        assert listed(observation) == env.legal_actions
    assert "# Program of node 1" in observation or not env.state.nodes[1].program
    assert unflatten(env.observation_space, flatten(env.observation_space, observation)) == observation


def test_a_statement_keeps_its_own_script_and_other_characters_are_escaped():
    model = scripted(fenced("def f(x):\n    return 'é数'"))
    env = CodeGymTextEnv([identity(description="返回这个数")], model=model)
    env.reset(seed=0)
    observation, *_ = env.step("expand")
    assert "返回这个数" in observation and r"return '\xe9数'" in observation


@pytest.mark.parametrize("visible", [0, 0.5])
def test_nothing_depends_on_the_held_out_tests(visible):
    shown = int(10 * visible)
    others = tuple(CallTest((f"'密{n}'",), "0") for n in range(10 - shown))
    histories = []
    for problem in identity(), replace(identity(), tests=identity().tests[:shown] + others, solution="é"):
        with CodeGymTextEnv([problem], model=erratic_model(), budget=6, visible=visible) as env:
            history, ended = [env.observation_space, env.reset(seed=0)[0]], False
            while not ended:
                observation, reward, ended, _, _ = env.step(
                    env.legal_actions[0] if env.state.budget_left else "stop"
                )
                history.append(observation)
        histories.append((history, reward))
    (ours, our_reward), (theirs, their_reward) = histories
    assert ours == theirs and our_reward != their_reward
