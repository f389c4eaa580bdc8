"""Problem files as people save them, and as they get them wrong."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegym.problems import ProblemError, StdinTest, limits, load_problems, parse_problem, rows

ROWS = [
    {"id": "7", "description": "Add, naïvely.\u2028Then print.", "inputs": ["1 2\n"], "outputs": ["3\n"]},
    {"id": "add", "entry_point": "add", "tests": ["assert add(1, 2) == 3"], "time_limit": 2},
    {"id": "initial", "examples": [{"args": ["james"], "expected": "J"}]},
]


def as_lines(records, end="\n"):
    return "".join(json.dumps(record, ensure_ascii=False) + end for record in records)


def renamed(rename):
    return as_lines({rename(key): value for key, value in row.items()} for row in ROWS).encode()


SAVED = {
    "byte-order mark": as_lines(ROWS).encode("utf-8-sig"),
    "joined files with marks": b"".join(as_lines([row]).encode("utf-8-sig") for row in ROWS),
    "CRLF and blank lines": as_lines(ROWS, "\r\n \r\n").encode(),
    "no final newline": as_lines(ROWS).rstrip().encode(),
    "UTF-16": as_lines(ROWS, "\r\n").encode("utf-16"),
    "UTF-16 without a mark": as_lines(ROWS).encode("utf-16-be"),
    "gzip": gzip.compress(as_lines(ROWS).encode("utf-16")),
    "array": json.dumps(ROWS, indent=2).encode(),
    "numeric id": as_lines([ROWS[0] | {"id": 7}, *ROWS[1:]]).encode(),
    "id from a spreadsheet": as_lines([ROWS[0] | {"id": 7.0}, *ROWS[1:]]).encode(),
    "upper-case keys": renamed(str.upper),
    "camel-case keys": renamed(lambda key: key.title().replace("_", "")),
    "null and unknown fields": as_lines(row | {"split": None, "x": float("nan")} for row in ROWS).encode(),
    "cells as text": as_lines(
        {key: value if isinstance(value, str) else json.dumps(value) for key, value in row.items()}
        for row in ROWS
    ).encode(),
    "a repeated row": as_lines([*ROWS, ROWS[0]]).encode(),
}


@pytest.fixture
def load(tmp_path):
    def load(data, split=None):
        path = tmp_path / "problems.jsonl"
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return load_problems(path, split)

    return load


@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(load, way):
    assert load(SAVED[way]) == tuple(map(parse_problem, ROWS))


def test_a_parquet_table_reads_like_its_rows(tmp_path):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(pyarrow.Table.from_pylist(ROWS[:1]), tmp_path / "table")
    assert load_problems(tmp_path / "table") == (parse_problem(ROWS[0]),)


def test_integers_of_thousands_of_digits_are_read(load):
    [problem] = load('{"examples": [{"args": [], "expected": %s}]}' % ("9" * 5000))
    assert problem.tests[0].expected == "9" * 5000


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": "x", ', "not valid JSON"),
        ("3", "expected a JSON object"),
        ('{"id": "x", "test_cases": []}', 'needs "tests".*the row has "id", "test_cases"'),
        ('{"inputs": ["1"], "outputs": []}', "1 inputs but 0 outputs"),
        ('{"inputs": [1], "outputs": [1]}', '"inputs" must be a list of texts'),
        ('{"inputs": ["1"], "outputs": ["1"], "entry_point": "f"}', "cannot be mixed"),
        ('{"tests": ["assert f(1) =="]}', "test 1 is not valid Python"),
        ('{"tests": ["assert f(1)"], "entry_point": "F"}', 'none of the "tests" uses that name'),
        ('{"tests": ["assert f(1)"], "time_limit": -1}', '"time_limit" must be a positive number'),
        ('{"tests": ["assert f(1)"], "tolerance": %s}' % ("9" * 400), '"tolerance" must be a positive'),
        ('{"tests": ["assert f(1)"], "public": 2}', '"public" must be between 0 and'),
        ('{"tests": ["assert f(1)"], "checker": "fuzzy"}', '"checker" must be'),
        ('{"tests": ["assert f(1)"], "Tests": []}', "given twice"),
        ('{"examples": [{"args": [1]}]}', 'needs "args" and "expected"'),
        ('{"id": 7, "tests": ["assert f(1)"]}', "already names another problem.*line 1"),
    ],
)
def test_a_bad_row_is_named_by_file_line_and_cause(load, line, cause):
    with pytest.raises(ProblemError, match=rf"problems.jsonl, line 3: .*{cause}"):
        load(f"{as_lines(ROWS[:1])}\n{line}")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\n", "holds no problems"),
        (b'\n{"id": "caf\xe9"}', "line 2 is not UTF-8"),
        (SAVED["gzip"][:-20], "damaged or cut short"),
        (SAVED["array"][:-1], "never closed"),
        (b"[" * 100_000, "not valid JSON"),
    ],
    ids=range(5),
)
def test_a_bad_file_is_named_with_the_cause(load, data, cause):
    with pytest.raises(ProblemError, match=f"problems.jsonl.*{cause}"):
        load(data)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ProblemError, match=r"neither a file nor a named set.*humaneval"):
        load_problems("human-evil")


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(rows.MAX_FILE_BYTES + 1)
    with pytest.raises(ProblemError, match="limit of 2048 MB"):
        load_problems(tmp_path / "sparse")


def test_a_gzip_bomb_is_refused(load):
    with pytest.raises(ProblemError, match="more than 200 times its size"):
        load(gzip.compress(b" " * 16 * rows.MB) * 1000)


@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_TESTS", "2 tests are more"), ("MAX_TEST_CHARACTERS", "test 1 is")]
)
def test_too_many_or_too_large_tests_are_refused(monkeypatch, limit, cause):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(ProblemError, match=cause):
        parse_problem({"inputs": ["1", "2"], "outputs": ["1", "2"]})


def test_a_split_is_selected_and_a_missing_one_names_the_others(load):
    data = as_lines([ROWS[0] | {"split": "Train"}, ROWS[1] | {"split": "test"}])
    assert [problem.tests for problem in load(data, "train")] == [(StdinTest("1 2\n", "3\n"),)]
    with pytest.raises(ProblemError, match="Its splits are Train, test"):
        load(data, "dev")


KEYS = "id tests examples inputs outputs entry_point setup public checker time_limit tolerance solution args"
KEYS += " expected input test test_list input_output public_tests content base_input sample_io fn_name"
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "f", "assert f(1)", "(", "\0"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
    max_leaves=6,
)


@given(
    st.lists(st.dictionaries(st.sampled_from(KEYS.split()), json_values, max_size=4), min_size=1, max_size=1)
)
def test_any_row_loads_or_is_refused_by_line(tmp_path_factory, records):
    path = tmp_path_factory.getbasetemp() / "any.jsonl"
    path.write_text(as_lines(records))
    try:
        assert len(load_problems(path)) == 1
    except ProblemError as error:
        assert "any.jsonl, line 1: " in str(error)
