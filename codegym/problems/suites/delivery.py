"""Which of a task's files come into the program's folder, and when: not before something names them."""

import ast
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from codegym.problems.imports import imports_in
from codegym.problems.parsing import parse_starter
from codegym.problems.problem import Problem, Suite

MAY_ANSWER = re.compile(
    r"solution|reference|oracle|example|answer|expected|\.(bak|orig|ipynb|pyc)$|~$", re.IGNORECASE
)
_LONGEST_PATH = 200
_BETWEEN_WORDS = re.compile(r"[/*}]|%\d*[sd]")
_FILE_IN_PROSE = re.compile(r"[\w-]+(?:\.[\w-]+)+|(?<=\*)\.\w+|[\w-]+(?=/|`| folder| directory)")
_MODULE_IN_PROSE = re.compile(r"(?<=`)\w+|(?<=\bimport )\w+|\b\w+(?=\.\w| import\b)")


def is_conftest(name: str) -> bool:
    return PurePosixPath(name).name == "conftest.py"


def is_of_tests(name: str) -> bool:
    return is_conftest(name) or name.startswith(("test/", "tests/"))


def words_in(tree: ast.AST) -> set[str]:
    """All by which code may name a file: the parts of its short texts and of its imports."""
    texts = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    paths = (_BETWEEN_WORDS.split(t) for t in texts if isinstance(t, str) and len(t) < _LONGEST_PATH)
    modules = {f"{part}.py" for each in imports_in(tree) for part in each.dotted.split(".")}
    return modules.union(*paths) - {""}


class Delivery:
    def __init__(self, problem: Problem, suite: Suite, trees: dict[str, ast.Module]) -> None:
        self.words = {name: words_in(tree) for name, tree in trees.items()}
        """Of each Python file."""
        of_program = words_in(parse_starter(problem.starter)) | words_in(
            parse_starter(problem.solution or "")
        )
        stated = set(_FILE_IN_PROSE.findall(problem.description))
        stated |= {f"{module}.py" for module in _MODULE_IN_PROSE.findall(problem.description)}
        known = of_program.union(*self.words.values())
        self._for_pytest = [*suite.test_files, *filter(is_conftest, trees)]
        names = [name for name, _ in suite.files if name not in self._for_pytest]
        self._keys = {name: next((key for key in _keys(name) if key in known), "") for name in names}

        def is_given(name: str) -> bool:
            if (last := PurePosixPath(name).name) == "__init__.py" or self._keys[name] in of_program:
                return True
            is_spoken_for = self._keys[name] or is_of_tests(name) or name in trees
            return not (
                stated.isdisjoint([last] if is_spoken_for else _keys(name)) or MAY_ANSWER.search(name)
            )

        self.given = self.with_needs(filter(is_given, names))
        """The program always has these."""

    def for_all_tests(self) -> tuple[str, ...]:
        """With the data in the tests' folder that nothing names, which they may find by listing it."""
        unnamed = (name for name, key in self._keys.items() if not key and name not in self.words)
        stray = (name for name in unnamed if is_of_tests(name) and "/." not in name and name[-1] != "~")
        return self.with_needs([*self._for_pytest, *stray])

    def named_by(self, words: set[str]) -> list[str]:
        return [name for name, key in self._keys.items() if key in words]

    def with_needs(self, names: Iterable[str]) -> tuple[str, ...]:
        found = list(names)
        for name in found:
            found += [other for other in self.named_by(self.words.get(name, set())) if other not in found]
        return tuple(sorted(found))


def _keys(name: str) -> list[str]:
    """How code may name the file, the most exact way first. The last are how a computed name ends."""
    path = PurePosixPath(name)
    if path.suffix == ".py" or path.name.startswith("."):
        return [path.name, path.stem]
    endings = (path.name[start:] for start in range(1, len(path.stem) + 1) if path.suffix)
    return [path.name, path.stem, *path.parent.parts[::-1], *endings]
