"""Gives a program the statements that it needs, and rids it of those that only try it out."""

import ast
import re
import symtable
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from codegym.problems.parsing import FILENAME
from codegym.problems.syntax import AnyImport, Definition, is_main_guard
from codegym.search.extraction.scopes import names_bound, names_needed
from codegym.search.extraction.source import Source

# A function is called by the judge, so a statement that needs one of these is there for someone else.
_OUTSIDE = {"argv", "doctest", "exit", "input", "parse_args", "pytest", "stdin", "unittest"}
_DEMO_NAME = re.compile(r"test|main$|demo|example", re.IGNORECASE)


class Statement:
    """A top-level statement, and what it does with global names."""

    def __init__(self, node: ast.stmt, text: str) -> None:
        self.node, self.text = node, text
        self.declares = isinstance(node, Definition | AnyImport)

    @cached_property
    def _nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.node))

    @cached_property
    def mentions(self) -> set[str]:
        """Every name and attribute in it."""
        names = {node.id for node in self._nodes if isinstance(node, ast.Name)}
        return names | {node.attr for node in self._nodes if isinstance(node, ast.Attribute)}

    @cached_property
    def looks_outside(self) -> bool:
        """Whether it asks how it was started, reads input, exits or runs tests."""
        if self.mentions.isdisjoint({"__name__", *_OUTSIDE}):
            return False
        attributes = (node for node in self._nodes if isinstance(node, ast.Attribute))
        names = self.needs | {node.attr for node in attributes if _root(node) != {"self"}}
        names |= {node.name for node in self._nodes if isinstance(node, ast.alias)}
        return bool(names & _OUTSIDE) or any(map(is_main_guard, self._nodes))

    @cached_property
    def needs(self) -> set[str]:
        """The global names that it reads, or that a function in it assigns."""
        try:
            table = symtable.symtable(self.text, FILENAME, "exec")
        except (SyntaxError, RecursionError, MemoryError):
            return self.mentions
        needs = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_referenced()}
        if not self.declares:
            # A loop binds its own variable first, and `x += 1` does not.
            needs = (needs | self.binds) & names_needed(ast.Module([self.node], []))
        scopes = table.get_children()
        while scopes:
            scope = scopes.pop()
            scopes += scope.get_children()
            needs.update(each.get_name() for each in scope.get_symbols() if _is_global(each))
        return needs

    @cached_property
    def binds(self) -> set[str]:
        if self.declares:
            return names_bound(self.node)
        inner = (node for node in self._nodes if isinstance(node, Definition | AnyImport))
        caught = {node.name for node in self._nodes if isinstance(node, ast.ExceptHandler) and node.name}
        return names_bound(self.node).union(caught, *map(names_bound, inner))

    @cached_property
    def sets(self) -> set[str]:
        """Those that it binds, and those whose items, attributes or methods it uses to change them."""
        if self.declares:
            return self.binds
        parts = [node for node in self._nodes if isinstance(node, ast.Attribute | ast.Subscript)]
        methods = [call.func for call in self._calls if isinstance(call.func, ast.Attribute)]
        owners = [call.args[0] for call in self._calls if call.args and _root(call) == {"setattr"}]
        changed = [*methods, *owners, *(part for part in parts if not isinstance(part.ctx, ast.Load))]
        return self.binds.union(*map(_root, changed))

    @cached_property
    def runs(self) -> set[str]:
        """The names at the root of what it calls for the effect, such as `sieve` or `sys`."""
        return set().union(*map(_root, self._calls))

    @property
    def calls_something(self) -> bool:
        return not self.declares and any(isinstance(node, ast.Call) for node in self._nodes)

    @property
    def _calls(self) -> list[ast.Call]:
        values = (node.value for node in self._nodes if isinstance(node, ast.Expr))
        return [value for value in values if isinstance(value, ast.Call)]


def statements_of(source: Source) -> list[Statement]:
    return list(map(Statement, source.statements, source.passages)) if source.statements else []


def unbound(statements: Sequence[Statement]) -> set[str]:
    """The names that the statements need and none of them binds."""
    needed = {name for statement in statements for name in statement.needs}
    return needed.difference(*(statement.binds for statement in statements))


def with_helpers(own: list[Statement], others: Sequence[Sequence[Statement]]) -> list[Statement]:
    """Each name that the program lacks comes from the last of the other snippets that binds it."""
    homes = {name: snippet for snippet in others for statement in snippet for name in statement.binds}
    for statement in own if homes else ():
        for name in statement.binds:
            homes.pop(name, None)
    borrowed: set[Statement] = set()
    pending = list(own)
    while pending and homes:
        for name in pending.pop().needs & homes.keys():
            found = {statement for statement in homes.pop(name) if name in statement.sets} - borrowed
            borrowed |= found
            pending += found
    return [statement for snippet in others for statement in snippet if statement in borrowed] + own


def without_examples(statements: list[Statement], function: str) -> list[Statement]:
    """Definitions, imports and settings stay, with the variables that they need."""
    if all(each.declares and not _is_named_as_demo(each, function) for each in statements):
        return statements
    examples = _examples(statements, function)
    rest = [each for each in statements if each not in examples]
    variables = {name for each in statements if not each.declares for name in each.binds} - {function}
    users = [each for each in statements if each in examples or not each.declares]
    maybe_for_examples = _OUTSIDE.union(*(each.mentions for each in users))

    def stands_alone(statement: Statement) -> bool:
        if isinstance(statement.node, AnyImport):
            return function in statement.binds or not statement.binds <= maybe_for_examples
        return statement.declares or bool((statement.sets | statement.runs) - variables)

    kept = with_needs(filter(stands_alone, rest), rest)
    return [each for each in rest if each in kept]


def defines(statement: ast.stmt, function: str) -> bool:
    """Whether it binds that name, or is a class with such a method."""
    members = statement.body if isinstance(statement, ast.ClassDef) else []
    return any(function in names_bound(each) for each in [statement, *members])


def _examples(statements: list[Statement], function: str) -> set[Statement]:
    """The statements that try the function out, and those that use their results."""
    needed = with_needs([each for each in statements if defines(each.node, function)], statements)
    spare = [each for each in statements if isinstance(each.node, Definition) and each not in needed]
    callers = [each for each in spare if function in each.mentions or each.looks_outside]
    examples = {each for each in callers if _is_named_as_demo(each, function)}
    demo_names = {function, "print"}.union(*(each.binds for each in callers))
    for each in statements:
        if each.declares:
            continue
        tries_it = each.mentions & demo_names if each not in needed else {function, "print"} <= each.mentions
        if tries_it or each.looks_outside or isinstance(each.node, ast.Assert):
            examples.add(each)
            demo_names |= set() if each in needed else each.sets
    return examples


def with_needs(chosen: Iterable[Statement], statements: list[Statement]) -> set[Statement]:
    """The chosen statements, and all that set a name which one of them needs or defines."""
    setters = defaultdict(list)
    for statement in statements:
        for name in statement.sets:
            setters[name].append(statement)
    found = set(chosen)
    pending = list(found)
    while pending:
        statement = pending.pop()
        for name in statement.needs | (statement.binds if isinstance(statement.node, Definition) else set()):
            pending += (new := set(setters.pop(name, ())) - found)
            found |= new
    return found


def _is_global(symbol: symtable.Symbol) -> bool:
    # Python 3.11 takes a function named `top` for the module, and calls its locals global too.
    return symbol.is_declared_global() or (symbol.is_global() and not symbol.is_local())


def _is_named_as_demo(statement: Statement, function: str) -> bool:
    name = getattr(statement.node, "name", function)
    return name != function and bool(_DEMO_NAME.match(name))


def _root(node: ast.expr) -> set[str]:
    """The name with which `a.b[0].c()` begins, if any. What a class's call gives is not the class."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id[0].isupper():
            return set()
    return {node.id} if isinstance(node, ast.Name) else set()
