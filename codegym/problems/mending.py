"""Rewrites what test code means into what it must say here, where the program is no module."""

import ast

from codegym.problems.imports import LIBRARIES, imports_in

_USUAL_NAMES = ("*", "Solution")


def mend(tree: ast.Module, entry_point: str) -> ast.Module:
    """Drops imports of the program, under any module name, and mends checks that could never fail."""
    mended: ast.Module = _Mender(tree, entry_point).visit(tree)
    mended.body = [each for each in mended.body if not isinstance(each, ast.Pass)]
    return mended


def imported_calls(tree: ast.Module) -> list[str]:
    """The functions that the code calls from modules that may be the program."""
    origins = {each.bound: each.member for each in imports_in(tree) if each.top not in LIBRARIES}
    called = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call)) if origins else ()
    names = []
    for callee in called:
        match callee:
            case ast.Name(name) if member := origins.get(name):
                names.append(member)
            case ast.Attribute(holder, name) if ast.unparse(holder) in origins:
                names.append(name)
    return names


def _is_foreign(module: str | None) -> bool:
    return (module or "").partition(".")[0] not in LIBRARIES


def _bound(alias: ast.alias) -> str:
    return alias.asname or alias.name


class _Mender(ast.NodeTransformer):
    def __init__(self, tree: ast.Module, entry_point: str) -> None:
        self._wanted = {entry_point, *_USUAL_NAMES}
        self._holders = {
            ast.unparse(node.value)
            for node in ast.walk(tree)
            if isinstance(node, ast.Attribute) and node.attr in self._wanted
        }
        self._modules: set[str] = set()
        self._renamed: dict[str, str] = {}

    def visit_Import(self, node: ast.Import) -> ast.stmt:
        self._modules |= {_bound(alias) for alias in node.names if _is_foreign(alias.name)} & self._holders
        node.names = [alias for alias in node.names if _bound(alias) not in self._modules]
        return node if node.names else ast.Pass()

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt:
        if not _is_foreign(node.module):
            return node
        if any(alias.name in self._wanted for alias in node.names):
            self._renamed |= {_bound(alias): alias.name for alias in node.names}
            return ast.Pass()
        self._modules |= set(map(_bound, node.names)) & self._holders
        return ast.Pass() if self._modules.issuperset(map(_bound, node.names)) else node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        node.id = self._renamed.get(node.id, node.id)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if self._modules and ast.unparse(node.value) in self._modules:
            return ast.Name(node.attr, node.ctx)
        return self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        if isinstance(node.test, ast.Tuple) and len(node.test.elts) == 2:  # `assert (condition, message)`
            node.test, node.msg = node.test.elts
        return self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        self.generic_visit(node)
        match node.value:
            case ast.Call(callee, [ast.Call() as status]) if ast.unparse(callee) in ("exit", "sys.exit"):
                return ast.Assert(ast.UnaryOp(ast.Not(), status))
        return ast.Assert(node.value) if isinstance(node.value, ast.Compare) else node
