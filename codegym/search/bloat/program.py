"""The bloated program: straight-line code that keeps every line which gave a new value."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from codegym.problems.parsing import parse
from codegym.problems.syntax import loaded_names
from codegym.text import shortened

# Lines may use these without importing them.
MODULES = frozenset(
    {"bisect", "calendar", "cmath", "collections", "datetime", "decimal", "fractions", "functools", "heapq"}
    | {"itertools", "json", "math", "operator", "re", "statistics", "string", "textwrap", "unicodedata"}
)
COMMENT_CHARACTERS = 30


@dataclass(frozen=True)
class Variable:
    name: str
    expression: str
    """For a parameter, its default if it has one."""
    values: tuple[str, ...] = ()
    """On each visible example, as text that is equal only for equal values."""

    @cached_property
    def uses(self) -> set[str]:
        return loaded_names(parse(self.expression))


@dataclass(frozen=True)
class BloatedProgram:
    function: str
    parameters: tuple[Variable, ...]
    lines: tuple[Variable, ...] = ()
    iterations: int = 0
    older_lines: int = 0
    """How many it had before the last iteration."""

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.parameters + self.lines

    @property
    def next_name(self) -> str:
        return f"v{len(self.lines) + 1}"

    def needed_for(self, names: Iterable[str]) -> list[Variable]:
        """The lines that compute these variables, in order."""
        wanted = set(names)
        for line in reversed(self.lines):
            if line.name in wanted:
                wanted |= line.uses
        return [line for line in self.lines if line.name in wanted]

    def imports_for(self, lines: Iterable[Variable]) -> str:
        modules = MODULES.difference(parameter.name for parameter in self.parameters)
        used = {name for line in lines for name in line.uses}
        return "".join(f"import {module}\n" for module in sorted(modules & used))

    def slice(self, name: str) -> str:
        """A program that returns this variable, with only the lines that it needs."""
        lines = self.needed_for([name])
        return f"{self.imports_for(lines)}{self.listing(0, lines)}\n    return {name}"

    def listing(self, examples: int, lines: Iterable[Variable] | None = None) -> str:
        """These lines or all, each with a comment of its values on this many examples."""
        lines = self.lines if lines is None else lines

        def comment(line: Variable) -> str:
            values = [shortened(value, COMMENT_CHARACTERS) for value in line.values[:examples]]
            return f"  # {' | '.join(values)}" if values else ""

        parameters = ", ".join(
            f"{p.name}={p.expression}" if p.expression else p.name for p in self.parameters
        )
        body = (f"    {line.name} = {line.expression}{comment(line)}" for line in lines)
        return "\n".join([f"def {self.function}({parameters}):", *body])
