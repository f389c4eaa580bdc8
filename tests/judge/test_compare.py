import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegym.judge.compare import same_text, same_value, tidy
from codegym.problems.literals import parse_literal, to_source
from codegym.sandbox.helper.wire import decode, encode

integers = st.integers() | st.integers().map(lambda n: n << 2000)
keys = st.none() | st.booleans() | integers | st.text() | st.binary() | st.floats(allow_nan=False)
values = st.recursive(
    keys
    | st.floats()
    | st.complex_numbers()
    | st.lists(integers, min_size=9)
    | st.lists(st.text(), min_size=9),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.sets(keys)
        | st.dictionaries(keys | st.tuples(keys), inner)
    ),
    max_leaves=8,
)


@given(values)
def test_plain_data_survives_the_wire_and_its_source(value):
    for copy in (decode(encode(value)), parse_literal(to_source(value))):
        assert type(copy) is type(value)
        assert same_value(copy, value, None)


@given(st.lists(st.sampled_from(["[", "]", "{", "}", ",", ":", "1", '"dict"', '"set"', '"int"', '"opaque"'])))
def test_any_message_is_refused_or_can_be_sent_on(tokens):
    try:
        value = decode("".join(tokens).encode())
    except ValueError:
        return
    assert decode(encode(value)) == value


@pytest.mark.parametrize(
    ("actual", "expected", "tolerance", "is_same"),
    [
        ("1\n2", "1 \r\n2\r\n\r\n", None, True),
        ("1", "1\n2", None, False),
        ("1\n2\n3", "1\n2", None, False),
        ("1 2", "1\n2", None, False),
        ("0.3333333333", "0.333333333", None, True),
        ("1", "1.000000000", None, True),
        ("0.33", "0.333333333", None, False),
        ("0.33", "0.333333333", 0.01, True),
        ("nan", "0.5", None, False),
        ("20.0", "20", None, False),
        ("20.0000001", "20", 1e-6, True),
        ("50000000000000000", "50000000000000001", None, False),
        ("50000000000000000", "50000000000000001", 1e-6, False),
        ("12000", "12e3", None, False),
    ],
)
def test_printed_lines(actual, expected, tolerance, is_same):
    assert same_text(tidy(actual), tidy(expected), tolerance) is is_same


def test_contest_comparison_ignores_layout_and_the_case_of_yes_and_no():
    assert same_text("Yes 1\n2", "YES\n1  2", None, "tokens")
    assert not same_text("Alice", "ALICE", None, "tokens")


@pytest.mark.parametrize(
    ("actual", "expected", "is_same"),
    [
        ("Alice\n2", "ALICE 2", True),
        ("20.0", "20", True),
        ("007", "7", True),
        ("0.500009", "0.5", True),
        ("0.50002", "0.5", False),
        ("50000000000000000", "50000000000000001", False),
        ("1e99999999999999999999", "1", False),
    ],
)
def test_codecontests_comparison(actual, expected, is_same):
    assert same_text(actual, expected, None, "codecontests") is is_same
