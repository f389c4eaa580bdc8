"""What every version of extraction gets right."""

from functools import partial

import pytest

from codegym.search import extraction
from tests.fakes import fenced

HEAD = "def f(x):"
F = "def f(x):\n    return x + 1"
DRAFT = "def f(x):\n    return x"


@pytest.fixture(params=extraction.EXTRACTORS)
def extract_program(request):
    return partial(extraction.extract_program, version=request.param)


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
        f"<thinking>{fenced(DRAFT)}</thinking>{fenced(F)}",
        f"{fenced(F)}\nTest it:\n```python\nfrom solution import f\nassert f(1) == 2\n```",
        f"{fenced(F)}\nIts signature is:\n{fenced('def f(x): ...')}",
        "    return x + 1",
        fenced("return x + 1"),
        f"```python\ndef f({F}\n```",
        f"```python\ndef f(Here it is:\n{fenced(F)}",
    ],
)
def test_each_way_of_writing_a_function_gives_the_same_program(extract_program, reply):
    assert extract_program(reply, "f", HEAD) == F


@pytest.mark.parametrize(
    "reply", ["", "I cannot.", f"<think>{fenced(F)}", f"```js\n{F}\n```", fenced("def g(): pass")]
)
def test_a_reply_without_the_function_has_no_code(extract_program, reply):
    assert extract_program(reply, "f", HEAD) == ""


def test_helpers_from_other_blocks_come_along_and_strangers_do_not(extract_program):
    helpers = "import math\nSTEP = 2\ndef unused(): pass\ndef g(x):\n    return math.floor(x) + STEP"
    program = extract_program(f"{fenced(helpers)}\nThen:\n{fenced('def f(x): return g(x)')}", "f")
    exec(program, scope := {})
    assert scope["f"](1.5) == 3
    assert "unused" not in scope


def test_a_usage_block_is_no_helper_even_if_it_shares_a_name_with_a_local(extract_program):
    program = "def f(x):\n    result = x + 1\n    return result"
    assert (
        extract_program(f"{fenced(program)}\n```python\nresult = f(1)\nx = 4\nprint(result)\n```", "f")
        == program
    )


METHOD = "class Solution:\n    def f(self, x):"


@pytest.mark.parametrize(
    ("head", "reply"),
    [
        (HEAD, "y = x + 1\n    return y"),
        (HEAD, "import math\n\n    return math.floor(x + 1.5)"),
        (METHOD, "return x + 1"),
        (METHOD, "    return x + 1"),
        (METHOD, "    def f(self, x):\n        return self.g(x)\n    def g(self, x):\n        return x + 1"),
        (METHOD, f"{METHOD}\n        return x + 1"),
    ],
)
def test_a_body_or_a_method_is_put_back_in_its_place(extract_program, head, reply):
    exec(extract_program(fenced(reply), "f", head), scope := {})
    assert (scope["Solution"]().f if head == METHOD else scope["f"])(1) == 2


DOUBLE = "n = int(input())\nprint(n * 2)"
MAIN = "def main():\n    n = int(input())\n    print(n * 2)"


@pytest.mark.parametrize(
    ("head", "blocks"),
    [
        ("", [DOUBLE, "n = int(input())"]),
        ("", [MAIN, "if __name__ == '__main__':\n    main()"]),
        ("", DOUBLE.split("\n")),
        ("n = int(input())", [f"{MAIN}\nmain()"]),
        ("n = int(input())", ["n = n * 2\nprint(n)"]),
        ("n = int(input())", ["n *= 2\nprint(n)"]),
    ],
)
def test_a_script_in_pieces_reads_once_and_prints_once(extract_program, head, blocks):
    printed = []
    scope = {"__name__": "__main__", "input": ["4"].pop, "print": printed.append}
    exec(extract_program("\nThen:\n".join(map(fenced, blocks)), head=head), scope)
    assert printed == [8]


def test_a_broken_script_is_kept_and_its_sample_output_is_not(extract_program):
    assert extract_program(f"{fenced('print(input()')}\nIt prints:\n```\n4\n```") == "print(input()"


def test_backticks_inside_a_line_are_no_fence(extract_program):
    program = "def f(x):\n    return '```' + x"
    assert extract_program(fenced(program), "f") == program


def test_a_cut_off_function_is_kept_so_that_it_can_be_repaired(extract_program):
    assert extract_program("```python\ndef f(x):\n    return (x +", "f") == "def f(x):\n    return (x +"


def test_a_script_keeps_its_top_level_and_is_told_from_its_sample_output(extract_program):
    script = "def main():\n    print(input())\n\nif __name__ == '__main__':\n    main()"
    assert extract_program(f"{fenced(script)}\nIt prints:\n```\n3\n```") == script


@pytest.mark.parametrize("reply", ["n = int(input())\nprint(n)", "print(n)"])
def test_a_script_may_repeat_its_head_or_continue_it(extract_program, reply):
    assert extract_program(fenced(reply), head="n = int(input())") == "n = int(input())\nprint(n)"
