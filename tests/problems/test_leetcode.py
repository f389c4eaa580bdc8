"""DeepSeek-Coder's LeetCode rows, made up and real."""

import gzip
import hashlib
import json

import pytest

from codegym.judge import Verdict
from codegym.problems import CallTest, ProblemError, load_problems
from codegym.problems.catalog import NAMED_SETS
from codegym.problems.formats.leetcode import question_ids

PROMPT = '''"""
Whether word holds letter. Any word has up to 12345 letters, such as "aaaaaa", and False is no.
Example 1:
Input: word = "ab", letter = "b"
Output: true
"""
class Solution:
    def holds(self, word: str, letter: str) -> bool:
        '''
TEST = """
my_solution = Solution()

test_input = { "word": "aaaaaa", "letter": "b" }
assert my_solution.holds(**test_input) == False

test_input = { "letter": "b", "word": "ab" }
assert my_solution.holds(**test_input) == True
"""


def load(tmp_path, test):
    row = {
        "task_id": "holds",
        "meta": {"difficulty": "Easy"},
        "prompt": PROMPT,
        "prompt_sft": "",
        "test": test,
    }
    (tmp_path / "rows.jsonl").write_text(json.dumps(row))
    return load_problems(tmp_path / "rows.jsonl")[0]


def test_a_row_has_a_call_per_assert_and_its_examples_first(tmp_path, judge):
    problem = load(tmp_path, TEST)
    assert problem.tests == (CallTest(("'ab'", "'b'"), "True"), CallTest(("'aaaaaa'", "'b'"), "False"))
    assert (problem.public, problem.difficulty, problem.entry_point) == (1, "easy", "holds")
    assert problem.description.endswith("Output: true")
    program = problem.starter + "        return pow(2, 2, inf > 0 and 3) <= Counter(word)[letter] < math.inf"
    assert {outcome.verdict for outcome in judge.run(problem, program)} == {Verdict.PASSED}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("== False", "is False", "each assert"), ('"letter": "b" }', '"other": "b" }', "test 1 must give")],
)
def test_an_assert_that_cannot_be_read_is_not_dropped(tmp_path, old, new, cause):
    with pytest.raises(ProblemError, match=cause):
        load(tmp_path, TEST.replace(old, new))


def test_the_real_file(data_dir, monkeypatch, judge):
    monkeypatch.setenv("CODEGYM_DATA", str(data_dir))
    published = gzip.decompress((data_dir / NAMED_SETS["leetcode"].local[0]).read_bytes())
    assert hashlib.sha256(published).hexdigest() == NAMED_SETS["leetcode"].downloads[0].sha256
    problems = load_problems("leetcode")
    assert (len(problems), sum(len(problem.tests) for problem in problems)) == (180, 17_999)
    assert all(problem.public == problem.description.count("Input:") > 0 for problem in problems)
    assert list(question_ids().values()) == [problem.id for problem in problems]

    linked = next(problem for problem in problems if problem.entry_point == "doubleIt")
    body = """\
        node = head = ListNode(0, head) if head.val > 4 else head
        while node:
            node.val = node.val * 2 % 10 + bool(node.next and node.next.val > 4)
            node = node.next
        return head
"""
    assert {outcome.verdict for outcome in judge.run(linked, linked.starter + body)} == {Verdict.PASSED}
    assert judge.run(linked, linked.starter + "        return head")[0].output == "[1, 8, 9]"
