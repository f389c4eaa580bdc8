import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegym.search.extraction import extract_program
from tests.fakes import fenced

HEAD = "def f(x):"
F = "def f(x):\n    return x + 1"
DRAFT = "def f(x):\n    return x"


@pytest.mark.parametrize(
    "reply",
    [
        F,
        fenced(F),
        fenced(F).replace("\n", "\r\n"),
        f"```\n{F}\n```",
        f"~~~Python3\n{F}\n~~~",
        f"Here it is:\n```python\n{F}",
        f"{F}\n```\nThat adds one.",
        f"Here it is:\n{F}\nThat adds one.",
        f"Here it is: ```python\n{F}```",
        "1. Do this:\n   ```python\n   def f(x):\n       return x + 1\n   ```",
        f"{fenced(DRAFT)}\nNo, rather:\n{fenced(F)}",
        f"{fenced(F)}\nUse it so:\n{fenced('print(f(1))')}\n```text\n2\n```",
        f"{fenced(F)}\nOr:\n{fenced('def f(x):' + chr(10) + '    return (x +')}",
        fenced(f"{F}\n\n# Try it\nanswer = f(int(input()))\nprint(answer)\nassert f(1) == 2"),
        fenced(f"{F}\n\nif __name__ == '__main__':\n    f(1)"),
        f"<think>{fenced(DRAFT)}</think>{fenced(F)}",
        f"{fenced(DRAFT)}\n</think>\n{F}",
        "    return x + 1",
        fenced("return x + 1"),
        f"```python\ndef f({F}\n```",
        f"```python\ndef f(Here it is:\n{fenced(F)}",
    ],
)
def test_each_way_of_writing_a_function_gives_the_same_program(reply):
    assert extract_program(reply, "f", HEAD) == F


@pytest.mark.parametrize(
    "reply", ["", "I cannot.", f"<think>{fenced(F)}", f"```js\n{F}\n```", fenced("def g(): pass")]
)
def test_a_reply_without_the_function_has_no_code(reply):
    assert extract_program(reply, "f", HEAD) == ""


def test_helpers_from_other_blocks_come_along_and_strangers_do_not():
    helpers = "import math\nSTEP = 2\ndef unused(): pass\ndef g(x):\n    return math.floor(x) + STEP"
    program = extract_program(f"{fenced(helpers)}\nThen:\n{fenced('def f(x): return g(x)')}", "f")
    exec(program, scope := {})
    assert scope["f"](1.5) == 3
    assert "unused" not in scope


def test_backticks_inside_a_line_are_no_fence():
    program = "def f(x):\n    return '```' + x"
    assert extract_program(fenced(program), "f") == program


def test_a_cut_off_function_is_kept_so_that_it_can_be_repaired():
    assert extract_program("```python\ndef f(x):\n    return (x +", "f") == "def f(x):\n    return (x +"


def test_a_script_keeps_its_top_level_and_is_told_from_its_sample_output():
    script = "def main():\n    print(input())\n\nif __name__ == '__main__':\n    main()"
    assert extract_program(f"{fenced(script)}\nIt prints:\n```\n3\n```") == script


@pytest.mark.parametrize("reply", ["n = int(input())\nprint(n)", "print(n)"])
def test_a_script_may_repeat_its_head_or_continue_it(reply):
    assert extract_program(fenced(reply), head="n = int(input())") == "n = int(input())\nprint(n)"


PIECES = [
    "```",
    "```python",
    "\n",
    "\r",
    "    ",
    "def f(",
    "x):",
    "return",
    "<think>",
    "</think>",
    "\x00",
    "\x0c",
    "@",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4)).map("".join), st.sampled_from(["f", ""]))
def test_no_reply_makes_it_raise(reply, function):
    assert isinstance(extract_program(reply, function, HEAD), str)
