from dataclasses import replace

import pytest

from codegym.env import CodeGymV1Env
from codegym.models import Reply
from codegym.problems import parse_problem
from codegym.search import OPERATORS, Action, Attempt, Draft, Prompter
from codegym.search.attempt import Exchange
from codegym.search.settings import Settings
from tests.fakes import fenced, scripted
from tests.toy import env_giving, identity, passing

LONG = "def f(x):\n    a = 1\n\n    b = 2\n    c = 3\n    d = 4\n    return -1"


def requests(env, node):
    return [request for request, _ in env.state.nodes[node].attempt.exchanges]


def prompt(env, node, exchange=0):
    return requests(env, node)[exchange].messages[-1].content


def test_a_first_prompt_shows_the_first_test_only():
    env = env_giving(3)
    env.step(Action(0, "expand"))
    assert "Return the number" in prompt(env, 1)
    assert "assert f(0) == 0" in prompt(env, 1)
    assert "f(1)" not in prompt(env, 1)


def test_on_the_root_append_draws_from_the_pool_of_expand():
    env = env_giving(3, 4)
    env.step(Action(0, "expand"))
    env.step(Action(0, "append"))
    assert requests(env, 1) == requests(env, 2)
    assert [node.score for node in env.state.nodes] == [0, 0.3, 0.4]


@pytest.mark.parametrize(
    ("operator", "shows_failure"), [("expand", False), ("modify", False), ("repair", True)]
)
def test_below_the_root_the_parent_is_shown_and_only_repair_shows_its_failure(operator, shows_failure):
    env = env_giving(3, 5)
    env.step(Action(0, "expand"))
    env.step(Action(1, operator))
    assert passing(3) in prompt(env, 2)
    assert ("It fails: assert f(3) == 3\nIt gave: -1" in prompt(env, 2)) == shows_failure
    assert ("f(3)" in prompt(env, 2)) == shows_failure


def test_append_keeps_k_more_lines_at_each_depth_until_none_is_left():
    model = scripted(LONG[6:], LONG.partition("a = 1")[2], "\n    d = 5\n    return 0", prefills=True)
    env = CodeGymV1Env([identity()], model=model, append_lines=2)
    env.reset()
    for node in range(3):
        env.step(Action(node, "append"))
    assert [requests(env, node)[0].prefill.removeprefix("```python\n") for node in (1, 2, 3)] == [
        "def f(",
        "def f(x):\n    a = 1",
        "def f(x):\n    a = 1\n\n    b = 2\n    c = 3",
    ]
    assert env.state.nodes[3].program.endswith("c = 3\n    d = 5\n    return 0")
    assert not env.state.allows(3, "append")


@pytest.mark.parametrize("reply", ["    return x * a", "def f(x):\n    a = 1\n    return x * a"])
def test_append_works_without_prefill(reply):
    env = env_giving(fenced(LONG), fenced(reply), append_lines=2)
    env.step(Action(0, "append"))
    env.step(Action(1, "append"))
    assert fenced("def f(x):\n    a = 1") in prompt(env, 2)
    assert env.state.nodes[2].program == "def f(x):\n    a = 1\n    return x * a"


def test_a_thought_and_its_program_are_one_node_and_two_samples():
    env = env_giving("Guess.", 2, f"Echo it.\n{fenced(passing(1))}", 4, budget=5)
    env.step(Action(0, "refine_thought"))
    *_, info = env.step(Action(1, "refine_thought"))
    assert [(node.attempt.draft.thought, node.score) for node in env.state.nodes[1:]] == [
        ("Guess.", 0.2),
        ("Echo it.", 0.4),
    ]
    assert "Guess." in prompt(env, 2, 0)
    assert "Echo it." in prompt(env, 2, 1)
    assert (info["samples"], info["rollouts"]) == (4, 2)
    assert not env.state.allows(0, "refine_thought")


def test_a_reply_without_code_is_a_node_that_nothing_grows_from():
    env = env_giving("No.")
    env.step(Action(0, "expand"))
    assert env.state.nodes[1].attempt.result == "no code"
    assert {action.node for action in env.state.legal_actions if "@" in action.operator} == {0}


def test_a_stdin_problem_is_repaired_from_what_it_printed_and_cannot_be_bloated():
    problem = parse_problem({"id": "sum", "description": "Add.", "inputs": ["1 2\n"], "outputs": ["3\n"]})
    env = env_giving(
        fenced("print(input())"), fenced("print(sum(map(int, input().split())))"), problem=problem
    )
    assert not env.state.allows(0, "bloat")
    env.step(Action(0, "expand"))
    assert env.step(Action(1, "repair"))[1] == 1
    assert "It gave:\n1 2" in prompt(env, 2)


@pytest.mark.parametrize(
    "reply",
    ["    return math.floor(x)", "from __future__ import annotations\n\ndef f(x): return math.floor(x)"],
)
def test_a_reply_gets_the_starters_imports_and_signature(reply):
    starter = 'import math\n\n\ndef f(x: int) -> int:\n    """The same number."""\n'
    env = env_giving(reply, problem=identity(starter=starter))
    assert env.step(Action(0, "expand"))[1] == 1


def test_the_plan_style_asks_for_analysis_before_code():
    env = env_giving(f"Step 1: Easy.\nStep 2: Echo.\nStep 3:\n{fenced(passing(10))}", style="plan")
    assert env.step(Action(0, "expand"))[1] == 1
    assert "Step 1: Analy" in prompt(env, 1)


@pytest.mark.parametrize(
    ("changes", "task"),
    [
        ({}, "Write a Python function named f."),
        ({"starter": "def f(x):\n"}, "```python\ndef f(x):\n```\nWrite a Python function named f."),
        ({"entry_point": None}, "Write a Python program that reads with input() and prints the answer."),
    ],
)
def test_with_no_visible_test_the_statement_says_what_to_write(changes, task):
    problem = replace(identity(), description=" Echo. ", tests=(), **changes)
    assert Prompter(problem, Settings(), prefills=False).statement == f"Echo.\n{task}"


def test_with_no_visible_test_repair_and_bloat_do_not_apply():
    prompter = Prompter(replace(identity(), tests=()), Settings(), prefills=False)
    child = Attempt(Draft(LONG), (), (Exchange(prompter.fresh(), Reply(LONG, 1, 1)),))
    applying = {each.name for each in OPERATORS for node in (Attempt(), child) if each.prompt(prompter, node)}
    assert applying == {"expand", "append", "modify", "refine_thought"}
