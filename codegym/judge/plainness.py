"""Tells whether a pytest item is a plain check of values, which can run apart from the program."""

import ast
from collections.abc import Iterator

from codegym.judge.proxying import DATA_ATTRIBUTES, Proxying
from codegym.problems import Problem, SuiteTest
from codegym.problems.imports import imports_in, local_names, names_of_program
from codegym.problems.parsing import parse
from codegym.problems.problem import Suite
from codegym.problems.syntax import BUILTINS, Function, public_names, spelling, used_names

_OF_DATA = {
    *("__future__", "bisect", "collections", "copy", "datetime", "decimal", "fractions", "functools"),
    *("hashlib", "heapq", "itertools", "json", "math", "numpy", "operator", "pytest", "random", "re"),
    *("statistics", "string", "textwrap", "typing", "unittest"),
}
"""Modules with which a test makes and compares values, and cannot reach the program's surroundings."""
_SHARED_STATE = {
    *("tmp_path", "tmp_path_factory", "tmpdir", "tmpdir_factory", "monkeypatch", "caplog", "recwarn"),
    *("capsys", "capsysbinary", "capfd", "capfdbinary", "deprecated_call", "filterwarnings"),
    *("seed", "setstate", "getcontext", "localcontext", "namedtuple", "mock"),
    *("globals", "getattr", "hasattr", "getfixturevalue", "load", "loadtxt", "genfromtxt", "fromfile"),
}
_OF_FRAMEWORKS = {"exception", "value", "args", "type", "match", "param", "test"}
_EXPECTS_ERROR = ("raises", "assertRaises", "assertRaisesRegex")


class Plainness:
    def __init__(self, problem: Problem, suite: Suite) -> None:
        self._proxying, self._modules = Proxying(problem, ast.Module([], []), []), suite.modules
        self._declared = {*problem.interface, *public_names(problem.solution or "")}
        trees = suite.trees()
        self._local = local_names(trees)
        self._is_used_on_import = any(map(self._uses_on_import, trees.values()))

    def functions(self, test: SuiteTest) -> set[str]:
        """The program's functions that it calls. Empty if it needs more than their results."""
        tree = parse(test.source)
        names = self._names_of_program(tree)
        imports = [each for each in imports_in(tree) if each.bound not in names and each.member != "*"]
        if self._is_used_on_import or any(each.top not in _OF_DATA | self._local for each in imports):
            return set()
        _WithPlainNames(names).visit(tree)
        nodes = list(ast.walk(tree))
        calls = [node for node in nodes if isinstance(node, ast.Call)]
        called = {call.func for call in calls}
        called.update(
            each for call in calls if spelling(call.func).endswith(_EXPECTS_ERROR) for each in call.args[1:]
        )
        of_program = [node for node in nodes if isinstance(node, ast.Name) and node.id in {*names.values()}]
        functions = {node.id for node in of_program if node in called}
        variables = {node.id for node in of_program if isinstance(node.ctx, ast.Store)}
        holders = {"self", "cls", *(each.bound.partition(".")[0] for each in imports)}
        holders |= _own_containers(nodes)
        is_plain = (
            all(node in called or node.id in variables for node in of_program)
            and not any(_reaches_further(node, holders, functions) for node in nodes)
            and self._proxying.carries(tree, functions)
        )
        return functions if is_plain else set()

    def _names_of_program(self, tree: ast.Module) -> dict[str, str]:
        """After `import *`, a built-in name such as `sum` may be one."""
        is_starred = any(each.member == "*" for each in imports_in(tree))
        shadowing = used_names(tree) & self._declared & BUILTINS if is_starred else set()
        return {name: name for name in shadowing} | names_of_program(tree, self._modules)

    def _uses_on_import(self, tree: ast.Module) -> bool:
        names = self._names_of_program(tree)
        return any(spelling(node) in names for node in _run_on_import(tree))


class _WithPlainNames(ast.NodeTransformer):
    """Writes `f` for `module.f` and for whatever `f` was imported as, and "" for the module itself."""

    def __init__(self, names: dict[str, str]) -> None:
        self._names = names

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.Name | ast.Attribute) and spelling(node) in self._names:
            return ast.Name(self._names[spelling(node)], node.ctx)
        return self.generic_visit(node)


def _reaches_further(node: ast.AST, holders: set[str], functions: set[str]) -> bool:
    """Whether it may touch what test and program share, or treat a result as more than data."""
    match node:
        case ast.Name(name) | ast.arg(name) | ast.Attribute(_, name) | ast.Constant(str(name)) if (
            name in _SHARED_STATE
        ):
            return True
        case ast.Compare(left, [ast.Is() | ast.IsNot()], [right]) | ast.Call(
            ast.Attribute(_, "assertIs" | "assertIsNot"), [left, right, *_]
        ):
            return not (_is_universal(left) or _is_universal(right))
        case ast.withitem(manager):
            return spelling(getattr(manager, "func", manager)) in functions
        case ast.Call(ast.Attribute(owner, method), [_, *_]) if not _is_tests_own(owner, holders):
            return not hasattr(str, method) and method not in ("get", "match")
        case ast.Attribute(owner, name):
            return not (_is_tests_own(owner, holders) or name in DATA_ATTRIBUTES or name in _OF_FRAMEWORKS)
    return isinstance(node, ast.Await | ast.AsyncFor | ast.AsyncWith)


def _is_universal(value: ast.expr) -> bool:
    """The same object in every process, as `None` and `int` are."""
    return isinstance(value, ast.Constant) or spelling(value) in BUILTINS


def _own_containers(nodes: list[ast.AST]) -> set[str]:
    """The variables that are given nothing but a list, set or dict which is written out."""
    assignments = (node for node in nodes if isinstance(node, ast.Assign))
    own = {each.targets[0] for each in assignments if isinstance(each.value, ast.List | ast.Set | ast.Dict)}
    stored = (node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    return {*map(spelling, own)} - {"", *(node.id for node in stored if node not in own)}


def _is_tests_own(owner: ast.expr, holders: set[str]) -> bool:
    """A module or a container, or the test case itself but not what it holds."""
    root, _, rest = spelling(owner).partition(".")
    return root in holders and not (rest and root in ("self", "cls"))


def _run_on_import(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    if isinstance(node, Function):
        inner: list[ast.AST] = [*node.decorator_list, *node.args.defaults]
    else:
        inner = [] if isinstance(node, ast.Lambda) else list(ast.iter_child_nodes(node))
    for child in inner:
        yield from _run_on_import(child)
