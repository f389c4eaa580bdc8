import gzip
import itertools
import json
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegym.problems import ProblemError, load_problems, parse_problem
from codegym.problems.samples import pass_at_k, read_samples
from codegym.study import import_samples
from tests.fakes import fenced
from tests.toy import identity, passing

PROBLEMS = [
    parse_problem({"id": problem_id, "starter": starter, "tests": ["assert add(1, 2) == 3"]})
    for problem_id, starter in [
        ("Set/0", 'def add(a, b):\n    """Adds two numbers.\n    >>> add(1, 1)\n    """\n'),
        ("Set/1", 'def add(items):\n    """Sums the even items of a list."""\n'),
        ("2", "def add(a, b):"),
    ]
]


@pytest.fixture
def read(tmp_path):
    def read(*rows):
        path = tmp_path / "samples"
        path.write_bytes(gzip.compress("\r\n".join(map(json.dumps, rows)).encode("utf-16")))
        return read_samples(path, PROBLEMS)

    return read


def test_a_completion_continues_the_prompt_and_a_solution_stands_alone(read):
    rows = [
        {"TaskId": "Set/1", "Completion": "    return 0\r\n", "model": "m"},
        {"task_id": 2, "completion": "    x = 1\n    return x"},
        {"task_id": "Set/0", "solution": "add = max", "completion": "unused"},
        {"task_id": "Set/0", "completion": ""},
    ]
    samples = read(*rows)
    assert [sample.row for sample in samples] == rows
    assert [sample.program for sample in samples] == [
        f"{PROBLEMS[1].starter}    return 0\n",
        "def add(a, b):\n    x = 1\n    return x",
        "add = max",
        PROBLEMS[0].starter,
    ]


@pytest.mark.parametrize(
    ("task_id", "found"), [(0, "Set/0"), ("set/1", "Set/1"), ("Mbpp/2", "2"), ("002", "2")]
)
def test_ids_match_across_harnesses(read, task_id, found):
    assert read({"task_id": task_id, "solution": ""})[0].problem.id == found


def test_codet_rows_are_matched_by_their_prompt(read):
    prompt = 'def add(a, b):\n    """Adds two numbers.\n    """\n'
    samples = read({"prompt": prompt, "samples": ["    a", "    b"]})
    assert [(sample.row["task_id"], sample.row["completion"], sample.program) for sample in samples] == [
        ("Set/0", "    a", f"{prompt}    a"),
        ("Set/0", "    b", f"{prompt}    b"),
    ]


def test_the_real_codet_file_finds_each_problem(data_dir):
    problems = load_problems(data_dir / "humaneval/HumanEval.jsonl.gz")
    samples = read_samples(data_dir / "codet/humaneval_codegen16b_100_samples.jsonl.gz", problems)
    # The file is sorted by the ids that it leaves out.
    assert [sample.problem.id for sample in samples] == sorted([problem.id for problem in problems] * 100)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"solution": ""}, '"task_id" is missing'),
        ({"task_id": "Other/2", "solution": ""}, "no problem has the id 'Other/2'"),
        ({"task_id": 2, "code": ""}, 'a sample needs text in "completion" or "solution"'),
        ({"task_id": 2, "completion": ["x"]}, '"completion" must be text'),
        ({"prompt": "def other():", "samples": []}, "no problem matches"),
    ],
)
def test_a_bad_row_is_named(read, row, cause):
    with pytest.raises(ProblemError, match=f"samples, line 2: {cause}"):
        read({"task_id": 2, "solution": ""}, row)


@given(st.lists(st.booleans(), min_size=1, max_size=8), st.integers(1, 8))
def test_pass_at_k_is_the_mean_over_all_draws(passed, k):
    k = min(k, len(passed))
    expected = fmean(any(draw) for draw in itertools.combinations(passed, k))
    assert pass_at_k(len(passed), sum(passed), k) == pytest.approx(expected)


def test_pass_at_k_needs_k_samples():
    with pytest.raises(ValueError, match="pass@3"):
        pass_at_k(2, 1, 3)


@pytest.mark.parametrize(("others", "is_warned"), [([], True), ([passing(10)], False)])
def test_chat_text_in_solution_is_pointed_out(tmp_path, caplog, others, is_warned):
    texts = [f"Here it is:\n{fenced(passing(10))}", *others]
    import_samples(
        [{"task_id": "identity", "solution": text} for text in texts], tmp_path / "a.tape", [identity()]
    )
    assert ('belongs in "reply"' in caplog.text) == is_warned
