"""PROSE string transformations: examples alone, with no statement and no solution."""

from collections.abc import Mapping
from dataclasses import replace

from codegym.problems.asserts import call_test
from codegym.problems.problem import Problem
from codegym.problems.rows import Row, decode_text, parse_json

FILES = ("spec.json",)
SUITE = "Transformation.Text"


def read(row: Row) -> Problem:
    examples = [Row(example) for example in row.need("examples", list)]
    return Problem(
        id=row.label("id") or "",
        description="",
        tests=tuple(call_test(example.need("input", list), example.raw("output")) for example in examples),
        entry_point="f",
    )


def read_folder(name: str, files: Mapping[str, bytes]) -> Problem:
    return replace(read(Row(parse_json(decode_text(files["spec.json"]), "spec.json"))), id=name)
