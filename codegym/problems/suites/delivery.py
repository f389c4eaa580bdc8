"""Which of a task's files come into the program's folder, and when: not before some code names them."""

import ast
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from codegym.problems.imports import imports_in
from codegym.problems.parsing import try_parse
from codegym.problems.problem import Problem, Suite

MAY_ANSWER = re.compile(
    r"solution|reference|oracle|example|answer|expected|\.(bak|orig|ipynb|pyc)$|~$", re.IGNORECASE
)
_LONGEST_PATH = 200


def words_in(tree: ast.AST) -> set[str]:
    """All by which code may name a file: the parts of its short texts and of its imports."""
    texts = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    paths = (text.split("/") for text in texts if isinstance(text, str) and len(text) < _LONGEST_PATH)
    return set[str]().union(*paths, *(each.dotted.split(".") for each in imports_in(tree)))


class Delivery:
    def __init__(self, problem: Problem, suite: Suite, trees: dict[str, ast.Module]) -> None:
        self._words = {name: words_in(tree) for name, tree in trees.items()}
        own = (try_parse(source) for source in (problem.starter, problem.solution or ""))
        of_program = set[str]().union(*map(words_in, filter(None, own)))
        stated = set(re.findall(r"[\w-]+(?:\.[\w-]+)+", problem.description))
        modules = re.findall(r"(?:`|\bimport )(\w+)|\b(\w+)(?:\.\w| import\b)", problem.description)
        stated |= {f"{first or second}.py" for first, second in modules}
        known = of_program.union(*self._words.values())
        conftests = [name for name in trees if name.endswith("conftest.py")]
        names = [name for name, _ in suite.files if name not in (*suite.test_files, *conftests)]
        self._keys = {name: next((key for key in _keys(name) if key in known), "") for name in names}

        def is_given(path: PurePosixPath) -> bool:
            if path.name == "__init__.py" or self._keys[str(path)] in of_program - {""}:
                return True
            is_unnamed = (
                not self._keys[str(path)] and path.suffix != ".py" and path.parts[0] not in ("test", "tests")
            )
            return (is_unnamed or path.name in stated) and not MAY_ANSWER.search(str(path))

        self.given = self._with_needs(name for name in names if is_given(PurePosixPath(name)))
        """The program always has these."""
        stray = (name for name in names if not self._keys[name] and re.match(r"tests?/.*(?<!\.py)$", name))
        self.for_all_tests = self._with_needs([*conftests, *stray])

    def named_by(self, words: set[str]) -> tuple[str, ...]:
        """Data files alone."""
        return tuple(name for name in self._named(words) if not name.endswith(".py"))

    def needed_by(self, words: set[str]) -> tuple[str, ...]:
        return self._with_needs(self._named(words))

    def _named(self, words: set[str]) -> list[str]:
        return [name for name, key in self._keys.items() if key and key in words]

    def _with_needs(self, names: Iterable[str]) -> tuple[str, ...]:
        found = list(names)
        for name in found:
            found += [other for other in self._named(self._words.get(name, set())) if other not in found]
        return tuple(sorted(found))


def _keys(name: str) -> list[str]:
    """How code may name the file, the most exact way first."""
    path = PurePosixPath(name)
    if path.suffix == ".py":
        return [path.name, path.stem]
    return [path.name, path.stem, *path.parent.parts[::-1], f"*{path.suffix}"]
