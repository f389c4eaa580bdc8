"""Our own format, described in docs/problems.md."""

import keyword
import re

from codegym.problems.asserts import (
    call_test,
    infer_entry_point,
    parse_code,
    parse_tests,
    tests_from,
    with_packages,
)
from codegym.problems.limits import check_test_count
from codegym.problems.literals import to_source
from codegym.problems.problem import (
    NAMED_CHECKERS,
    Probe,
    Problem,
    ProblemError,
    StdinTest,
    Suite,
    SuiteTest,
    Test,
)
from codegym.problems.rows import NotNegative, Positive, Row
from codegym.problems.suites.texts import interface_of, is_test_file, suite_of
from codegym.problems.syntax import bound_names
from codegym.sandbox.packages import module_of

MAX_FEATURE_CHARACTERS = 100


def read(row: Row) -> Problem:
    entry_point, tests, public, suite = _tests(row)
    problem = Problem(
        id=row.label("id", "task_id", "name") or "",
        description=row.text("description"),
        tests=tuple(tests),
        entry_point=entry_point,
        starter=row.text("starter"),
        solution=row.text("solution") or None,
        setup=row.text("setup"),
        public=public,
        split=row.label("split"),
        difficulty=row.label("difficulty"),
        features=read_features(row),
        time_limit=row.get("time_limit", Positive),
        tolerance=row.get("tolerance", NotNegative),
        checker=_checker(row),
        probes=tuple(read_probe(Row(probe), entry_point) for probe in row.get("probes", list) or []),
        packages=tuple(map(module_of, row.texts("packages"))),
        interface=_interface(row, entry_point, suite),
        suite=suite,
    )
    return with_packages(problem)


def read_features(row: Row) -> dict[str, float | str]:
    features = {
        str(name): value for name, value in (row.get("features", dict) or {}).items() if value is not None
    }
    for name, value in features.items():
        is_number = isinstance(value, int | float) and abs(value) < 1e300
        if not (is_number or (isinstance(value, str) and len(value) <= MAX_FEATURE_CHARACTERS)):
            raise ProblemError(
                f"the feature {name!r} must be a number, or up to {MAX_FEATURE_CHARACTERS} characters of text"
            )
    return features


def read_probe(row: Row, entry_point: str | None) -> Probe:
    """From `args` for a function, and from `stdin` for a program that reads standard input."""
    if entry_point:
        return tuple(map(to_source, row.need("args", list)))
    return row.need("stdin", str).replace("\r\n", "\n")


def _tests(row: Row) -> tuple[str | None, list[Test], int, Suite | None]:
    """The entry point, the usable tests, how many of them are public, and the folder of the pytest files."""
    entry_point = row.text("entry_point").strip() or None
    if entry_point and (not entry_point.isidentifier() or keyword.iskeyword(entry_point)):
        raise ProblemError(f'"entry_point" must be the name of a function, not {entry_point!r}')
    setup = parse_code(row.text("setup"), '"setup"')
    groups: list[list[Test]]
    suite = None
    if row.get("inputs", list) or row.get("outputs", list):
        if entry_point or row.get("tests", list) or row.get("examples", list):
            raise ProblemError(
                '"inputs" and "outputs" are for programs that read standard input, and cannot be mixed with '
                '"entry_point", "tests" or "examples"'
            )
        groups = [[test] for test in stdin_tests(row.texts("inputs"), row.texts("outputs"))]
    elif any(key in row for key in ("tests", "examples", "inputs")):
        examples = row.get("examples", list) or []
        check_test_count(len(examples))
        groups = [[_example(Row(example))] for example in examples]
        trees = {f"test_{n}.py": tree for n, tree in enumerate(parse_tests(row.texts("tests")), 1)}
        files = {name: tree for name, tree in trees.items() if is_test_file(tree)}
        if plain := [tree for name, tree in trees.items() if name not in files]:
            entry_point = entry_point or infer_entry_point(plain, row.text("solution"), row.text("setup"))
        elif groups:
            entry_point = entry_point or "f"
        code = "\n".join([*row.texts("tests"), row.text("setup")])
        if trees and entry_point and not re.search(rf"\b({entry_point}|def check|candidate)\b", code):
            raise ProblemError(f'"entry_point" is {entry_point!r}, but none of the "tests" uses that name')
        for name, tree in trees.items():
            groups.append(
                [SuiteTest("", name)] if name in files else list(tests_from(tree, entry_point or "", setup))
            )
        if files:
            suite = suite_of(files, setup, entry_point, row.text("starter"), row.text("solution"))
    elif "features" in row:  # it is for outcomes that were graded elsewhere
        groups = []
    else:
        raise ProblemError(
            f'a problem needs "tests", "examples", or "inputs" and "outputs"; the row has {row.key_names()}'
        )
    public = row.get("public", int) or 0
    if not 0 <= public <= len(groups):
        raise ProblemError(f'"public" must be between 0 and the number of tests, {len(groups)}, not {public}')
    return entry_point, [test for group in groups for test in group], sum(map(len, groups[:public])), suite


def _interface(row: Row, entry_point: str | None, suite: Suite | None) -> tuple[str, ...]:
    trees = parse_tests([text for text in row.texts("tests") if "import" in text])
    if suite:
        return interface_of(trees, entry_point, row.text("starter"), row.text("solution"))
    names = interface_of(trees, entry_point, "", "")
    return names if len(names) > 1 else ()


def stdin_tests(inputs: list[str], outputs: list[str]) -> list[StdinTest]:
    if len(inputs) != len(outputs):
        raise ProblemError(f"there are {len(inputs)} inputs but {len(outputs)} outputs")
    return [
        StdinTest(given.replace("\r\n", "\n"), printed)
        for given, printed in zip(inputs, outputs, strict=True)
    ]


def _example(example: Row) -> Test:
    if not example.has_key("expected"):
        raise ProblemError(f'an example needs "args" and "expected"; this one has {example.key_names()}')
    return call_test(example.need("args", list), example.raw("expected"))


def _checker(row: Row) -> str | None:
    checker = row.text("checker")
    if (
        checker
        and checker not in NAMED_CHECKERS
        and "check" not in bound_names(parse_code(checker, '"checker"'))
    ):
        names = ", ".join(f'"{name}"' for name in NAMED_CHECKERS)
        raise ProblemError(f'"checker" must be {names}, or code that defines check(given, expected, actual)')
    return checker or None
