"""What code imports: from the program, from its own folder, and from installed packages."""

import ast
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from codegym.problems.parsing import parse_starter
from codegym.problems.syntax import free_names, spelling
from codegym.sandbox.packages import is_installed

LIBRARIES = sys.stdlib_module_names | {"numpy", "pytest", "__main__"}
"""Every sandbox has these."""


class Import(NamedTuple):
    module: str
    """Without the dots of a relative import."""
    member: str | None
    bound: str
    """As the code then spells it."""

    @property
    def top(self) -> str:
        return self.module.partition(".")[0]

    @property
    def dotted(self) -> str:
        """The module that it names, if its member is one."""
        return ".".join(filter(None, (self.module, self.member)))


def imports_in(tree: ast.AST) -> Iterator[Import]:
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (Import(each.name, None, each.asname or each.name) for each in names)
            case ast.ImportFrom(module, names):
                yield from (Import(module or "", each.name, each.asname or each.name) for each in names)
            case ast.Call(ast.Attribute(_, "importorskip" | "import_module"), [ast.Constant(str(name)), *_]):
                yield Import(name, None, name)
            case ast.Assign([ast.Name("pytest_plugins")], plugins):
                texts = (str(each.value) for each in ast.walk(plugins) if isinstance(each, ast.Constant))
                yield from (Import(name, None, name) for name in texts)


def local_names(paths: Iterable[str]) -> set[str]:
    """All by which an import may find these Python files."""
    return {part for path in paths for part in PurePosixPath(path).with_suffix("").parts}


def packages_in(sources: Iterable[str], local: Collection[str] = ()) -> tuple[str, ...]:
    """The packages that the code needs. One that it tries to import, it needs only if it is there."""
    found: set[str] = set()
    for tree in (parse_starter(source) for source in sources if "import" in source):
        guarded = (node for node in ast.walk(tree) if isinstance(node, ast.Try) and _expects_absence(node))
        optional = {each.top for node in guarded for each in imports_in(node)}
        tops = {each.top for each in imports_in(tree)}.difference(LIBRARIES, local, [""])
        found |= {name for name in tops if name not in optional or is_installed(name)}
    return tuple(sorted(found))


def names_of_program(tree: ast.Module, modules: Collection[str]) -> dict[str, str]:
    """What a test takes from the program, by how the test spells it. "" stands for the module itself."""
    names = {name: name for name in free_names(tree) if not name.startswith("__")}
    for each in imports_in(tree):
        if each.member and each.dotted not in modules and _is_among(each.module, modules):
            names[each.bound] = each.member
        elif _is_among(each.dotted, modules):
            names[each.bound] = ""
    names.pop("*", None)
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and names.get(holder := spelling(node.value)) == "":
            names[f"{holder}.{node.attr}"] = node.attr
    return names


def _is_among(name: str, modules: Collection[str]) -> bool:
    """`src/shop/cart.py` may be imported as `shop.cart` or as `.cart`."""
    return any(f".{module}".endswith(f".{name}") or name.endswith(f".{module}") for module in modules)


def _expects_absence(node: ast.Try) -> bool:
    return any(
        each.type is None or "Import" in ast.dump(each.type) or "Module" in ast.dump(each.type)
        for each in node.handlers
    )
