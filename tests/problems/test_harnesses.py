"""Programs get the verdict that their benchmark's own harness gives."""

import gzip
import json

import pytest

from codegym.judge import Verdict
from codegym.problems import load_problems, parse_problem


def passes(judge, problem, program):
    return all(outcome.verdict is Verdict.PASSED for outcome in judge.run(problem, program))


@pytest.fixture
def apps(tmp_path):
    def load(inputs, outputs, function=None, **fields):
        tests = json.dumps({"inputs": inputs, "outputs": outputs, "fn_name": function})
        (tmp_path / "rows.jsonl").write_text(json.dumps({"input_output": tests, **fields}))
        return load_problems(tmp_path / "rows.jsonl")[0]

    return load


@pytest.mark.parametrize(
    ("inputs", "outputs", "right", "wrong"),
    [
        ([[{"5": 2}, 1]], [[11]], ["sum(k * v for k, v in a.items()) + b", "[11]"], ["[[11]]"]),
        ([[{"5": 2, "x": 1}]], [["5"]], ["min(a)"], ["5"]),
        ([[1], [2]], [[1], 2], ["a"], ["[[a]]"]),
        ([[1], [2]], [[0], [0, 1]], ["tuple(range(a))"], ["0"]),
        ([[1]], [1], ["a"], ["[a]"]),
        ([[1]], [[{"1": 2}]], ["{a: 2}"], ["{2: a}"]),
        ([[12, 18]], [[6]], ["gcd(a, b)", "int(np.gcd(a, b))", "nsmallest(1, [6, time.time()])"], ["a"]),
    ],
)
def test_apps_calls(judge, apps, inputs, outputs, right, wrong):
    problem = apps(inputs, outputs, "f")
    verdicts = [passes(judge, problem, f"def f(a, b=0): return {result}") for result in right + wrong]
    assert verdicts == [True] * len(right) + [False] * len(wrong)


@pytest.mark.parametrize(
    "script",
    [
        "from math import *\nif int(input()):\n    print(floor(2.5))\n    return\nprint(0)",
        "n = 1\ndef add():\n    nonlocal n\n    n += 1\nadd()\nprint(n)",
        "n = 1\ndef add():\n    global n\n    n += 1\nadd()\nprint(n)",
        "stdout.write(str(int(stdin.readline()) + 1))",
    ],
)
def test_apps_scripts(judge, apps, script):
    problem = apps(["1\n"], ["2\n"], solutions=json.dumps(["print 2", script]))
    assert problem.solution == script
    assert passes(judge, problem, script)


def test_only_such_a_harness_lets_a_script_return(judge):
    assert not passes(judge, parse_problem({"inputs": [""], "outputs": ["2"]}), "print(2)\nreturn")


@pytest.mark.parametrize(
    ("starter", "body"),
    [
        (
            "class Solution:\n    def f(self, xs: List[int]) -> int:\n        ",
            "return max(Counter(xs).values())",
        ),
        ("def f(xs: Optional[List[int]]) -> int:\n    ", "return 2"),
    ],
)
def test_a_program_has_the_names_that_its_starter_takes_for_granted(judge, apps, starter, body):
    own = parse_problem({"starter": starter, "examples": [{"args": [[1, 1]], "expected": 2}]})
    assert passes(judge, own, starter + body)
    assert passes(judge, apps([[[1, 1]]], [2], "f", starter_code=starter), starter + body)


OTHER_READINGS = {
    "Mbpp/145": "def max_Abs_Diff(xs):\n    xs.sort()\n    return xs[-1] - xs[0]",
    "Mbpp/558": """
def digit_distance_nums(a, b):
    return a + b and abs(a % 10 - b % 10) + digit_distance_nums(a // 10, b // 10)
""",
    "Mbpp/581": "from math import hypot\nsurface_Area = lambda b, h: round(b * b + 2 * b * hypot(b / 2, h))",
}


def test_mbpp_plus_accepts_what_evalplus_does(judge, data_dir, tmp_path):
    lines = gzip.decompress((data_dir / "mbppplus/MbppPlus.jsonl.gz").read_bytes()).splitlines()
    wanted = [*OTHER_READINGS, "Mbpp/98", "Mbpp/104", "Mbpp/140", "Mbpp/278", "Mbpp/596"]
    (tmp_path / "some").write_bytes(
        b"\n".join(line for line in lines if json.loads(line)["task_id"] in wanted)
    )
    problems = {problem.id: problem for problem in load_problems(tmp_path / "some")}
    for task in wanted:
        assert passes(judge, problems[task], problems[task].solution)
    for task, program in OTHER_READINGS.items():
        assert passes(judge, problems[task], program)
        assert not passes(judge, problems[task], f"{problems[task].entry_point} = lambda *_: 1")
    assert ("(1, 2, (3, 4), (5, [6, 7]), 8, ([9, 10], 11))",) in [
        test.args for test in problems["Mbpp/278"].tests
    ]


def test_the_cases_from_bug_reports(judge, data_dir):
    folder = data_dir.parent / "cases" / "field"
    if not folder.is_dir():
        pytest.skip("the cases from bug reports are absent")
    problems = {problem.id: problem for problem in load_problems(folder / "problems.jsonl")}
    for sample in map(json.loads, (folder / "samples.jsonl").read_text().splitlines()):
        passed = [
            each.verdict is Verdict.PASSED
            for each in judge.run(problems[sample["task_id"]], sample["solution"])
        ]
        assert sum(passed) / len(passed) == sample["expected_score"], sample["case"]
