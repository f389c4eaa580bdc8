"""Replaces the free names of an expression, and leaves its value as it was."""

import ast
import copy
from collections.abc import Mapping

from codegym.problems.parsing import parse
from codegym.problems.syntax import loaded_names

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
UNWRITABLE = (RecursionError, SyntaxError, ValueError)
"""What renaming or writing out raises for a tree too deep, an integer too long, or a bare `*a`."""


def variable(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def expression_of(source: str) -> ast.expr:
    match parse(f"({source})").body:
        case [ast.Expr(expression)]:
            return expression
    raise SyntaxError(f"{source} is no expression")


def written(expression: ast.expr) -> str:
    """Its source, which is sure to parse again."""
    source = ast.unparse(expression)
    expression_of(source)
    return source


def renamed(expression: ast.expr, replacements: Mapping[str, ast.expr]) -> ast.expr:
    result: ast.expr = _Renamer(replacements).visit(copy.deepcopy(expression))
    return result


class _Renamer(ast.NodeTransformer):
    def __init__(self, replacements: Mapping[str, ast.expr]) -> None:
        self.replacements = replacements

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return copy.deepcopy(self.replacements.get(node.id, node))

    def visit_Lambda(self, node: ast.Lambda) -> ast.expr:
        parameters = {each.arg for each in ast.iter_child_nodes(node.args) if isinstance(each, ast.arg)}
        self.generic_visit(node.args)  # defaults belong to the enclosing scope
        inside, aliases = self._enter(node, loaded_names(node.body), parameters)
        node.body = inside.visit(node.body)
        return _with_aliases(node, aliases)

    def _visit_comprehension(self, node: Comprehension) -> ast.expr:
        targets = (part for generator in node.generators for part in ast.walk(generator.target))
        bound = {target.id for target in targets if isinstance(target, ast.Name)}
        first = node.generators[0]
        iterable = first.iter = self.visit(first.iter)  # it belongs to the enclosing scope
        whole, first.iter = copy.deepcopy(node), ast.Constant(None)
        inside, aliases = self._enter(whole, loaded_names(node), bound)
        inside.generic_visit(node)
        first.iter = iterable
        return _with_aliases(node, aliases)

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = _visit_comprehension  # noqa: N815

    def _enter(self, scope: ast.expr, used: set[str], bound: set[str]) -> tuple["_Renamer", dict[str, str]]:
        """The renamer for inside a scope, and an alias for each outer name that the scope would hide."""
        free = {name: self.replacements[name] for name in (used - bound) & self.replacements.keys()}
        incoming = {name for replacement in free.values() for name in loaded_names(replacement)}
        taken = incoming | bound | loaded_names(scope)
        aliases = {}
        for hidden in sorted(incoming & bound):
            alias = hidden
            while alias in taken:
                alias += "_"
            taken.add(alias)
            aliases[hidden] = alias
        through_aliases = {hidden: variable(alias) for hidden, alias in aliases.items()}
        return _Renamer({name: renamed(each, through_aliases) for name, each in free.items()}), aliases


def _with_aliases(scope: ast.expr, aliases: dict[str, str]) -> ast.expr:
    """Renaming the scope's own names instead would break a call that passes one by keyword."""
    if not aliases:
        return scope
    source = f"(lambda {', '.join(aliases.values())}: {ast.unparse(scope)})({', '.join(aliases)})"
    return expression_of(source)
