"""Finding the program, a kind of reply at a time."""

import sys

import pytest

from codegym.search.extraction import extract_module, extract_program
from tests.fakes import fenced

HEAD = "def f(x):"
F = "def f(x):\n    y = x + 1\n    return y"
PLAIN = "def f(x):\n    return x + 1"
DRAFT = "def f(x):\n    return x"
SCRIPT = "n = int(input())\ntotal = 0\nfor i in range(n):\n    total += i\nprint(total)"
METHOD = "class Solution:\n    def f(self, x):"


def value(reply, argument=1, head=HEAD):
    exec(extract_program(reply, "f", head), scope := {})
    return (scope["Solution"]().f if head == METHOD else scope["f"])(argument)


@pytest.mark.parametrize(
    "reply",
    [
        PLAIN,
        fenced(PLAIN),
        fenced(PLAIN).replace("\n", "\r\n"),
        f"```\n{PLAIN}\n```",
        f"~~~Python3\n{PLAIN}\n~~~",
        f"Here it is:\n```python\n{PLAIN}",
        f"{PLAIN}\n```\nThat adds one.",
        f"Here it is:\n{PLAIN}\nThat adds one.",
        f"Here it is: ```python\n{PLAIN}```",
        "1. Do this:\n   ```python\n   def f(x):\n       return x + 1\n   ```",
        f"{fenced(DRAFT)}\nNo, rather:\n{fenced(PLAIN)}",
        f"{fenced(PLAIN)}\nUse it so:\n{fenced('print(f(1))')}\n```text\n2\n```",
        f"{fenced(PLAIN)}\nOr:\n{fenced('def f(x):' + chr(10) + '    return (x +')}",
        fenced(f"{PLAIN}\n\n# Try it\nanswer = f(int(input()))\nprint(answer)\nassert f(1) == 2"),
        fenced(f"{PLAIN}\n\nif __name__ == '__main__':\n    f(1)"),
        f"<think>{fenced(DRAFT)}</think>{fenced(PLAIN)}",
        f"{fenced(DRAFT)}\n</think>\n{PLAIN}",
        f"<thinking>{fenced(DRAFT)}</thinking>{fenced(PLAIN)}",
        f"{fenced(PLAIN)}\nTest it:\n```python\nfrom solution import f\nassert f(1) == 2\n```",
        f"{fenced(PLAIN)}\nIts signature is:\n{fenced('def f(x): ...')}",
        "    return x + 1",
        fenced("return x + 1"),
        f"```python\ndef f({PLAIN}\n```",
        f"```python\ndef f(Here it is:\n{fenced(PLAIN)}",
    ],
)
def test_each_way_of_writing_a_function_gives_the_same_program(reply):
    assert extract_program(reply, "f", HEAD) == PLAIN


@pytest.mark.parametrize(
    "reply", ["", "I cannot.", f"<think>{fenced(PLAIN)}", f"```js\n{PLAIN}\n```", fenced("def g(): pass")]
)
def test_a_reply_without_the_function_has_no_code(reply):
    assert extract_program(reply, "f", HEAD) == ""


def test_helpers_from_other_blocks_come_along_and_strangers_do_not():
    helpers = "import math\nSTEP = 2\ndef unused(): pass\ndef g(x):\n    return math.floor(x) + STEP"
    program = extract_program(f"{fenced(helpers)}\nThen:\n{fenced('def f(x): return g(x)')}", "f")
    exec(program, scope := {})
    assert scope["f"](1.5) == 3
    assert "unused" not in scope


def test_a_usage_block_is_no_helper_even_if_it_shares_a_name_with_a_local():
    program = "def f(x):\n    result = x + 1\n    return result"
    assert (
        extract_program(f"{fenced(program)}\n```python\nresult = f(1)\nx = 4\nprint(result)\n```", "f")
        == program
    )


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
def test_a_body_or_a_method_is_put_back_in_its_place(head, reply):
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
def test_a_script_in_pieces_reads_once_and_prints_once(head, blocks):
    printed = []
    scope = {"__name__": "__main__", "input": ["4"].pop, "print": printed.append}
    exec(extract_program("\nThen:\n".join(map(fenced, blocks)), head=head), scope)
    assert printed == [8]


def test_a_broken_script_is_kept_and_its_sample_output_is_not():
    assert extract_program(f"{fenced('print(input()')}\nIt prints:\n```\n4\n```") == "print(input()"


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


@pytest.mark.parametrize(
    "snippet",
    [
        "read(n)\nprint(sum_below(n))",
        "read the input\nprint(the total)",
        "n = int(input())\nprint(total)",
        "n = int(input())\n...\nprint(n)",
        "for i in range(n):\n    total += i\nprint(total)",
        "n = 4\nprint(sum(range(n)))",
        "$ python solution.py < input.txt",
    ],
)
@pytest.mark.parametrize("language", ["", "python"])
def test_an_outline_or_excerpt_does_not_replace_a_script(snippet, language):
    assert extract_program(f"{fenced(SCRIPT)}\nIn short:\n```{language}\n{snippet}\n```") == SCRIPT


@pytest.mark.parametrize(
    "snippet",
    [
        "def f(x):\n    return successor(x)",
        "def f(x):\n    ...\n    return x",
        "def f(x):\n    # as above\n    return y",
        "def f(x):\n    y = x + 1  # the key step",
        "def f(x):\n    raise NotImplementedError",
        "    return y",
        "if x == 0:\n    return 1",
        "return x + 1 + 0",
        "f = 3",
    ],
)
def test_an_outline_or_excerpt_does_not_replace_a_function(snippet):
    assert extract_program(f"{fenced(F)}\nIn short:\n{fenced(snippet)}", "f", HEAD) == F


def test_a_name_from_the_starter_or_a_forgotten_import_is_no_sign_of_an_outline():
    final = "def f(x):\n    return min(inf, step(x))"
    reply = f"{fenced(DRAFT)}\nNo:\n{fenced(final)}"
    assert extract_program(reply, "f", HEAD, preamble="def step(x):\n    return x + 1\n\n") == final


@pytest.mark.parametrize(
    "ending", ["``` This is linear.", "```Done", "```.", "````", "```<|im_end|>", "``` print(0)", "  ``` (1)"]
)
def test_a_closing_fence_ends_the_code_whatever_follows_it(ending):
    assert extract_program(f"```python\n{SCRIPT}\n{ending}\nIt's quick.") == SCRIPT
    assert extract_program(f"```python\n{F}\n{ending}\nIt's quick.", "f", HEAD) == F


@pytest.mark.parametrize(
    "template",
    [
        "A first try:\n\n{draft}\n\nNo, that's wrong. Rather:\n\n{final}\n",
        "{draft}\nWait.\n{final}\nThis one works.",
        "{draft}\nHmm\n{final}",
        "Maybe\n```python\n{draft}\n```\nNo. Final answer:\n{final}",
        "{draft}\nbut that is off by one, so\n```python\n{final}\n```",
        "```python\n{final}\n```\nNot:\n```python\n{draft}\n```\nSo, again:\n```python\n{final}\n```",
        "```python\n{draft}\n``` Or better: ```python\n{final}\n```",
        "analysisWe could do\n```python\n{draft}\n```\nbut # of steps is off.assistantfinal{final}",
        "<|channel|>analysis<|message|>{draft}<|end|><|start|>assistant<|channel|>final<|message|>{final}<|return|>",
        "<|channel|>final<|message|>{final}<|end|>",
        "assistantfinal```python\n{final}\n```",
        "<think>It's the # of items. {draft}</think>{final}",
        "<think>I end with '</think>'.\n{draft}\n</think>\n{final}",
        "```python\n{final}\n```\nIt ignores `</think>`, and any <think> tag or </think> tag.",
        "```markdown\n{final}\n```",
        '```python title="solution.py"\n{final}\n```',
        "```python {final}```",
        "[PYTHON]\n{final}\n[/PYTHON]",
        "Solution\n\nApproach: loop\n\n{final}\n\nComplexity: O(n)\nOutput: 6",
        "Here's one (it's short:\n{final}\n- It adds.\n1. n = 3 gives 3\nfor example, 4 gives 6",
        "{final}\n\nO(n) time\n",
        "{final}\n\nsum(3) = 3\n",
        " {final}",
        "```python\n   {final}\n```",
    ],
)
def test_the_final_answer_is_found_among_drafts_reasoning_and_prose(template):
    assert extract_program(template.format(draft=DRAFT, final=F), "f", HEAD).split() == F.split()
    assert extract_program(template.format(draft="print(int(input()))", final=SCRIPT)) == SCRIPT


@pytest.mark.parametrize(
    "reply",
    [
        f"analysisWe need this.\n{fenced(F)}\nWait",
        f"<|channel|>analysis<|message|>{fenced(F)}",
        f"analysisTry\n{fenced(F)}\nassistantfinalI cannot.",
        f"<think>{fenced(F)}</think>I cannot.",
    ],
)
def test_code_in_the_reasoning_alone_is_no_code(reply):
    assert extract_program(reply, "f", HEAD) == ""


@pytest.mark.parametrize(
    "body",
    [
        "return f'''```\n{x}\n```'''",
        'return """\n```python\ndef f(x):\n    return 0\n```\n"""',
        'return """\n~~~\nSome words of prose.\n<think>\n"""',
        '"""Such as:\n\n    ```\n    f(1)\n    ```\n    """\n    return x',
        "return x.split('</think>')[-1]",
        'return "<think>" + x + "[/THINK]"',
        "return r'<think>.*?</think>'",
        "# drop </think>\n    x = x[1:]  # and ```\n    return x",
        "return x.partition('assistantfinal'), '<|channel|>analysis', '<|end|>'",
    ],
)
@pytest.mark.parametrize(
    "template", ["{}", "```python\n{}\n```\nIt's done.", "<think>Hm.</think>So:\n{}\nDone."]
)
def test_markers_in_strings_and_comments_are_code(body, template):
    program = f"def f(x):\n    {body}"
    assert extract_program(template.format(program), "f", HEAD) == program


def test_an_unclosed_docstring_does_not_hide_the_next_block():
    final = 'def f(x):\n    """\n    Adds.\n    """\n    return x + 1'
    assert extract_program(f'```python\ndef f(x):\n    """Adds.\n```\nAgain:\n{fenced(final)}', "f") == final


@pytest.mark.parametrize(
    "program",
    [
        "def f(x):\n    return f.known[x]\nf.known = {}\nf.known[1] = 2",
        "def f(x):\n    return f.known[x]\nsetattr(f, 'known', {1: 2})",
        "import functools\ndef f(x):\n    return x + 1\nf = functools.cache(f)",
        "def g(x):\n    return x + 1\nf = g",
        "T = []\ndef f(x):\n    return T[x] if x < len(T) else x + 1\nfor i in range(3):\n    T.append(f(i))",
        "T = {}\ndef fill(n):\n    T[1] = n\ndef f(x):\n    return T[x]\nN = 2\nfill(N)",
        "def fill():\n    global T\n    T = 2\ndef f(x):\n    return T\nfill()",
        "import heapq\nH = [3, 2]\nheapq.heapify(H)\ndef f(x):\n    return H[0]",
        "try:\n    from math import floor\nexcept ImportError:\n    pass\ndef f(x):\n    return floor(2.5)",
        "K = 1\ndef f(x):\n    ones = [K for K in [1]]\n    return ones[0] + K",
        f"import sys\nsys.setrecursionlimit({sys.getrecursionlimit()})\ndef f(x):\n    return 2",
    ],
)
@pytest.mark.parametrize("example", ["", "\nprint(f(1))", "\nfor i in range(2):\n    print(f(i))"])
def test_what_the_function_needs_stays(program, example):
    assert extract_program(fenced(program + example), "f", HEAD) == program
    assert value(fenced(program + example)) == 2


@pytest.mark.parametrize(
    "example",
    [
        "import sys\n# Example\nx = int(sys.argv[1])\nprint(f(x))",
        "with open('numbers.txt') as file:\n    x = int(file.read())\ny = f(x)\nprint(y)",
        "xs = []\nxs.append(load())\nfor x in xs:\n    f(x)",
        "result = f(3)\nshow(result)",
        "import pytest\ndef test_f():\n    assert f(1) == 2\ntest_f()",
        "import doctest\ndoctest.testmod()",
        "def main():\n    print(f(int(input())))\nmain()",
        "import argparse\np = argparse.ArgumentParser()\np.add_argument('x')\nprint(f(p.parse_args().x))",
        "import matplotlib.pyplot as plt\nplt.plot([f(1)])\nplt.show()",
        "from solution import f\nassert f(1) == 2",
        "x = 1; print(f(x))",
        "print(f(1",
    ],
)
def test_an_example_goes_whole(example):
    assert extract_program(fenced(f"{F}\n\n{example}"), "f", HEAD) == F


def test_an_example_of_a_method_goes_whole():
    program = f"{METHOD}\n        return x + 1"
    assert (
        extract_program(fenced(f"{program}\ns = Solution()\ns.f(1)\nSolution().f(2)"), "f", METHOD) == program
    )


@pytest.mark.parametrize(
    "body",
    [
        "y = x\n    y += 1\n    return y",
        "for _ in [1]:\n        x += 1\n    return x",
        "y = [\n        x + 1,\n    ]\n    return y[0]",
        "y = g(x)\n    return y\n\ndef g(x):\n    return x + 1",
        "if x:\n        return g(x)\n\ndef g(x):\n    return x + 1",
        "text = '''\n\n'''\n    return len(text)",
    ],
)
@pytest.mark.parametrize("spaces", [0, 1, 3, 4, 5, 8])
def test_a_bodys_first_line_may_be_indented_wrongly(body, spaces):
    assert value(" " * spaces + body) == 2
    assert value(f"```python\n{HEAD}\n{' ' * spaces}{body}") == 2


def test_a_helper_after_a_body_at_the_margin_stays_outside_it():
    assert value(fenced("y = g(x)\nreturn y\n\ndef g(x):\n    return x + 1")) == 2


def test_a_body_continues_kept_lines_at_their_depth():
    head = "def f(x):\n    for _ in range(3):"
    assert value("        x += 1\n    return x", head=head) == value("x += 1\n    return x", head=head) == 4


@pytest.mark.parametrize(
    "script",
    [
        "a, b = map(int, input().split())\nif a > b:\n    print(a)\nelse:\n    print(b)",
        "*xs, = map(int, input().split())\nD = [\n1,\n2,\n]\nxs[0] += D[1]\n[print(x) for x in xs]",
        "import sys\n\n# Read it\nn: int = int(sys.stdin.read())\nx = [[0]]\nx[x[0][0]][0] = n\nprint(x)",
        "try:\n    print(input())\nexcept EOFError:\n    pass",
        "def main():\n    print(input())\n\nif __name__ == '__main__':\n    main()",
        "analysis = input()\nprint(analysis)",
    ],
)
@pytest.mark.parametrize("template", ["{}", "Sure! Here it is:\n\n{}\n\nIt uses input() and print()."])
def test_an_unfenced_script_is_kept_whole(script, template):
    assert extract_program(template.format(script)) == script


@pytest.mark.parametrize(
    ("function", "program"),
    [
        ("", "n = int(input())\nfor i in range(n)\n    print(i)\nprint('done')"),
        ("", "n = int(input())\nprint(n)\nn is now twice as large\nprint(n * 2)"),
        ("f", "def g(x)\n    return x\n\ndef f(x):\n    return g(x)"),
    ],
)
def test_a_broken_program_is_kept_whole_so_that_it_can_be_repaired(function, program):
    assert extract_program(fenced(program), function) == program


@pytest.mark.parametrize("head", [METHOD, 'def f(x):\n    """Adds one."""'])
def test_a_function_of_another_name_is_no_code(head):
    assert extract_program(fenced("def add_one(x):\n    return x + 1"), "f", head) == ""


def test_a_plain_function_is_not_made_a_method():
    assert extract_program(fenced(F), "f", METHOD) == F


@pytest.mark.parametrize("reply", ["I cannot.", "Use input() and print().", "```\n3\n```", "Sorry (really)"])
def test_prose_and_sample_output_are_no_script(reply):
    assert extract_program(reply) == ""


@pytest.mark.parametrize(
    "template",
    [
        "```python\n{final}``` This is linear.",
        "```python\n{final} ```.\nIt is quick.",
        "```python\n{draft}``` Or better: ```python\n{final}```, as `x` may be 0.",
        "{final}``` That is all.",
        "{draft}\nNo, that is off by one. Final answer: {final}",
        "{draft}\n**Final:** {final}",
        "{draft}\nThat is off.{final}",
        "{draft}\nwith that fixed:\n{final}",
        "{draft}\n    Hmm, that is wrong.\n{final}",
        "<|channel>thought\n```python\n{draft}\n```\nNot so.<channel|>{final}",
        "Add them up.<channel|>{final}",
        "<think>Hm.</think>\n<answer>{final}</answer>",
        "<answer>\n```python\n{final}\n```</answer>",
    ],
)
def test_code_may_share_its_first_or_last_line_with_what_is_not_code(template):
    assert extract_program(template.format(draft=DRAFT, final=F), "f", HEAD) == F
    assert extract_program(template.format(draft="print(int(input()))", final=SCRIPT)) == SCRIPT


@pytest.mark.parametrize("between", ["\n\n", "\n\n# No, wait.\n"])
def test_unfenced_code_that_begins_again_replaces_its_draft(between):
    assert extract_program(f"n = int(input())\nprint(n){between}{SCRIPT}") == SCRIPT
    assert extract_program(f"def f(x):\n    return (x +{between}{F}", "f", HEAD) == F


def test_new_markers_are_reasoning_if_unclosed_and_code_if_quoted():
    assert extract_program(f"<|channel>thought\n{fenced(F)}\nbut is", "f", HEAD) == ""
    program = "def f(x):\n    return x.strip('<answer>') + '<channel|>'"
    assert extract_program(program, "f", HEAD) == program


MODULE = "LIMIT = 5\n\ndef scale(k):\n    return lambda x: k * x\n\ndouble = scale(2)\nunit = scale(1)"


@pytest.mark.parametrize(
    "reply",
    [
        MODULE,
        fenced(f"{MODULE}\n\nresult = scale(open('absent'))\nprint(result, double(1))"),
        fenced(f"{MODULE}\n\nn = int(input())\nm = n + 1\nassert double(m)"),
        fenced(f"{MODULE}\n\nif __name__ == '__main__':\n    print(LIMIT)"),
        fenced(f"{MODULE}\n\ndef test_it():\n    assert double(1) == 2\ntest_it()"),
        "\nOr:\n".join(map(fenced, ["def scale(k): return 0", MODULE, "def scale(k): pass"])),
        f"{fenced(MODULE)}\nTest it:\n"
        + fenced("from factors import scale\nthree = scale(3)\nprint(three(1))"),
        "\nThen:\n".join(map(fenced, MODULE.split("\n\n"))),
    ],
)
def test_a_module_keeps_every_name_and_loses_what_tries_it_out(reply):
    assert extract_module(reply, "factors", ["scale", "double"]).split() == MODULE.split()


def test_a_module_keeps_what_it_runs_for_itself_and_what_the_statement_names():
    module = "TABLE = {}\ndef fill():\n    TABLE[1] = 2\nfill()\nbest = max(TABLE)"
    assert extract_module(fenced(f"{module}\nprint(best)"), "m", [], "Also define `best`.") == module


@pytest.mark.parametrize(
    "start",
    [
        "import logging\nX = logging.getLogger(__name__)",
        "X = {kind.__name__: kind for kind in (int, str)}",
        "X = {}\ndef register(kind):\n    X[kind.__name__] = kind\nregister(int)",
        "def build(input):\n    return input\nX = build(1)",
        "class Maze:\n    def __init__(self):\n        self.exit = 1\nX = Maze()",
        "from urllib.parse import quote as X",
    ],
)
def test_what_only_resembles_an_example_is_kept(start):
    program = f"{start}\ndef f(x):\n    return X"
    assert extract_module(fenced(program), "parse", ["f"]) == program
    assert extract_program(fenced(program), "f") == program


@pytest.mark.parametrize(
    ("reply", "module"),
    [
        ("I cannot.", ""),
        ("def Box(): pass", "def Box(): pass"),
        (fenced("class Box:\n    def ("), "class Box:\n    def ("),
    ],
)
def test_a_broken_module_is_kept_and_prose_is_none(reply, module):
    assert extract_module(reply, "box", ["Box"]) == module
