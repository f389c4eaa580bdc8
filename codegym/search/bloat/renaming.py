"""Replaces the free names of an expression, and leaves its value as it was."""

import ast
import copy
from collections.abc import Iterable, Mapping

from codegym.search.syntax import names_used

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def variable(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def renamed(expression: ast.expr, replacements: Mapping[str, ast.expr]) -> ast.expr:
    used = {name: replacements[name] for name in names_used(expression) if name in replacements}
    result: ast.expr = _Renamer(used).visit(copy.deepcopy(expression))
    return result


class _Renamer(ast.NodeTransformer):
    def __init__(self, replacements: Mapping[str, ast.expr]) -> None:
        self.replacements = replacements

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return copy.deepcopy(self.replacements.get(node.id, node))

    def visit_Lambda(self, node: ast.Lambda) -> ast.Lambda:
        signature = node.args
        everything = [*signature.posonlyargs, *signature.args, signature.vararg, *signature.kwonlyargs]
        parameters = [parameter for parameter in [*everything, signature.kwarg] if parameter]
        inside, new_names = self._enter(node, [parameter.arg for parameter in parameters])
        self.generic_visit(signature)  # defaults belong to the enclosing scope
        for parameter in parameters:
            parameter.arg = new_names[parameter.arg]
        node.body = inside.visit(node.body)
        return node

    def _visit_comprehension(self, node: Comprehension) -> Comprehension:
        targets = [target for generator in node.generators for target in ast.walk(generator.target)]
        inside, _ = self._enter(node, [target.id for target in targets if isinstance(target, ast.Name)])
        first = node.generators[0]
        iterable, first.iter = first.iter, ast.Constant(None)  # it belongs to the enclosing scope
        inside.generic_visit(node)
        first.iter = self.visit(iterable)
        return node

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = _visit_comprehension  # noqa: N815

    def _enter(self, scope: ast.expr, bound: Iterable[str]) -> tuple["_Renamer", dict[str, str]]:
        """The renamer for inside a scope, and new names for bound ones that would capture a replacement."""
        new_names = {name: name for name in bound}
        outer = {name: self.replacements[name] for name in names_used(scope) & self.replacements.keys()}
        free = {name: replacement for name, replacement in outer.items() if name not in new_names}
        incoming = {name for replacement in free.values() for name in names_used(replacement)}
        for name in sorted(incoming & new_names.keys()):
            taken = incoming | names_used(scope) | set(new_names.values())
            while new_names[name] in taken:
                new_names[name] += "_"
        return _Renamer(free | {name: variable(new) for name, new in new_names.items()}), new_names
