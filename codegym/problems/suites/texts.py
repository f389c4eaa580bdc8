"""Makes a folder of the test files that a row gives as texts."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping

from codegym.problems.checks import takes_program
from codegym.problems.imports import LIBRARIES, imports_in, names_of_program
from codegym.problems.parsing import parse
from codegym.problems.problem import Suite
from codegym.problems.syntax import (
    Definition,
    Function,
    bound_names,
    free_names,
    public_names,
    running,
    spelling,
    used_names,
)
from codegym.sandbox.packages import PIP_NAMES, is_installed

_RUNNER = re.compile(r"^main\(|\b(unittest|pytest)\.main\(|\b(TextTestRunner|TestLoader|TestSuite)\(")
_ALIAS = "import importlib, sys\nsys.modules[__name__] = importlib.import_module({!r})\n"


def is_test_file(tree: ast.Module) -> bool:
    """Whether it leaves its tests to a runner, and does not itself call them with arguments."""
    if all(isinstance(each, ast.Assert) for each in tree.body):
        return False
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call) and (node.args or node.keywords))
    return bool(_test_names(tree) - {spelling(call.func) for call in calls})


def suite_of(
    trees: Mapping[str, ast.Module], setup: ast.Module, entry_point: str | None, starter: str, solution: str
) -> Suite:
    """Each file begins with the setup, and may use the program without an import."""
    wholes = {name: ast.Module([*setup.body, *_without_runners(tree)], []) for name, tree in trees.items()}
    everything = _joined(wholes.values())
    known = {entry_point or "", *public_names(starter), *public_names(solution)}
    modules = _program_modules(everything, known) or ["solution"]
    files = {_path(alias): _ALIAS.format(modules[0]) for alias in modules[1:]}
    files |= {name: _with_header(tree, modules[0]) for name, tree in wholes.items()}
    is_used = names_of_program(everything, modules).keys() - _unimported(everything)
    return Suite(
        _path(modules[0]),
        tuple((name, source.encode()) for name, source in files.items()),
        tuple(wholes),
        tuple(modules),
        fault="" if is_used else "its tests never use the program",
    )


def interface_of(
    trees: Collection[ast.Module], entry_point: str | None, starter: str, solution: str
) -> tuple[str, ...]:
    """Of a row's texts."""
    declared = [*filter(None, [entry_point]), *public_names(starter)]
    return interface(trees, _program_modules(_joined(trees), {*declared, *public_names(solution)}), declared)


def interface(
    trees: Collection[ast.Module], modules: Collection[str], declared: list[str]
) -> tuple[str, ...]:
    """Only the imports that a file begins with count, since all its tests fail without those."""
    for tree in trees:
        imports = ast.Module([each for each in tree.body if isinstance(each, ast.ImportFrom)], [])
        declared = [*declared, *filter(None, names_of_program(imports, modules).values())]
    return tuple(dict.fromkeys(declared))


def _joined(trees: Collection[ast.Module]) -> ast.Module:
    return ast.Module([each for tree in trees for each in tree.body], [])


def _test_names(tree: ast.Module) -> set[str]:
    """Of the test functions, and of the classes that hold some."""
    inner = (child for node in running(tree) for child in ast.iter_child_nodes(node))
    return {
        each.name
        for each in inner
        if isinstance(each, Definition)
        and any(map(_is_test, ast.walk(each) if isinstance(each, ast.ClassDef) else [each]))
    }


def _is_test(node: ast.AST) -> bool:
    return (
        isinstance(node, Function) and node.name.startswith(("test", "runTest")) and not takes_program(node)
    )


def _without_runners(tree: ast.Module) -> Iterator[ast.stmt]:
    """Code that runs the tests would do so as the file is imported."""
    runners = _test_names(tree)
    for statement in tree.body:
        runs_tests = not runners.isdisjoint(used_names(statement))
        if isinstance(statement, Definition):
            runners |= {statement.name} if runs_tests else set()
        elif (runs_tests or _RUNNER.search(ast.unparse(statement))) and not _makes_tests(statement):
            runners |= bound_names(statement)
            continue
        yield statement


def _makes_tests(statement: ast.stmt) -> bool:
    return "setattr" in used_names(statement) or bool(_test_names(ast.Module([statement], [])))


def _program_modules(tree: ast.Module, known: set[str]) -> list[str]:
    """Those from which the tests take one of the program's names, or else those that are no package."""
    imports = [each for each in imports_in(tree) if each.top not in LIBRARIES and each.top not in PIP_NAMES]
    holders = {
        spelling(node.value)
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and node.attr in known
    }
    found = [
        each.dotted if each.bound in holders else each.module
        for each in imports
        if each.member in known or each.bound in holders or each.module == "solution"
    ]
    missing = [each for each in imports if not is_installed(each.top)]
    found += [each.module for each in missing if each.member == "*"]
    if not found and free_names(tree) <= LIBRARIES:
        found = [each.module for each in missing[:1]]
    return list(dict.fromkeys(filter(None, found)))


def _unimported(tree: ast.Module) -> set[str]:
    """Modules that the code uses as if it had imported them."""
    holders = {spelling(node.value) for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    return free_names(tree) & holders & LIBRARIES


def _with_header(tree: ast.Module, module: str) -> str:
    lines = [f"import {name}" for name in sorted(_unimported(tree))]
    is_starred = any(each.dotted == f"{module}.*" for each in imports_in(tree))
    if free_names(tree) - _unimported(tree) and not is_starred:
        lines.append(f"from {module} import *")
    futures = [each for each in tree.body if getattr(each, "module", "") == "__future__"]
    body = [*futures, *parse("\n".join(lines)).body, *(each for each in tree.body if each not in futures)]
    return ast.unparse(ast.Module(body, []))


def _path(module: str) -> str:
    return f"{module.replace('.', '/')}.py"
