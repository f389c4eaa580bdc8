"""A folder with a statement and pytest files, as an engineer or Exercism lays it out."""

import ast
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from codegym.problems.folders import list_files
from codegym.problems.imports import LIBRARIES, imports_in, local_names, packages_in
from codegym.problems.parsing import parse
from codegym.problems.problem import Problem, ProblemError, Suite, SuiteTest
from codegym.problems.rows import MB, Row, decode_text, located, parse_json
from codegym.problems.suites.delivery import is_conftest, is_of_tests
from codegym.problems.suites.texts import interface
from codegym.problems.syntax import Function, public_names
from codegym.sandbox.packages import PIP_NAMES, is_installed, module_of

MAX_FILES, MAX_BYTES = 1000, 64 * MB

_STATEMENTS = (".docs/introduction.md", ".docs/instructions.md", ".docs/instructions.append.md")
_CONFIG, _REFERENCE = ".meta/config.json", ".meta/example.py"
_TEST_FILE = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test)\.py")
_FILLER = re.compile(r"pass|\.\.\.|return( None)?|raise NotImplementedError.*|['\"].*", re.DOTALL)
_ABSTRACT = re.compile(r"@(\w+\.)?(abstractmethod|overload)\b|^class \w+\(.*\bProtocol\b")

Files = Mapping[str, bytes]


def task_folders(names: list[PurePosixPath]) -> list[PurePosixPath]:
    """The folders that are tasks: the nearest with a statement above each test file."""
    stated = {name.parent for name in names if name.name.lower() == "readme.md"}
    stated = {each for each in stated if each.name not in ("test", "tests")}
    stated |= {name.parents[1] for name in names if name.parent.name == ".docs"}
    tests = [name for name in names if _TEST_FILE.fullmatch(name.name)]
    homes = {name: next((parent for parent in name.parents if parent in stated), None) for name in tests}
    found = set(filter(None, homes.values()))
    for name, home in homes.items():
        if home is None or any(home in other.parents for other in found):  # That README is about the set.
            raise ProblemError(f"{name} belongs to no task: put the statement in a README.md in its folder")
    return sorted(found)


def read(folder: Path) -> Problem:
    files = _files(folder)

    def text(path: str) -> str:
        with located(path):
            return re.sub(r"\r\n?", "\n", decode_text(files.get(path, b"")))

    named = Row(Row(parse_json(text(_CONFIG) or "{}", _CONFIG)).get("files", dict) or {})
    readme = [path for path in files if path.lower() == "readme.md"]
    statement = "\n\n".join(text(path).strip() for path in [p for p in _STATEMENTS if p in files] or readme)
    visible = {path: files[path] for path in sorted(files) if not path.startswith((".meta/", ".docs/"))}
    test_files = [path for path in visible if _TEST_FILE.fullmatch(path) or path in named.texts("test")]
    trees = {}
    for path in filter(lambda path: path.endswith(".py"), visible):
        try:
            trees[path] = parse(text(path))
        except SyntaxError as error:
            if path in test_files:
                raise ProblemError(f"{path} is not valid Python ({error.msg}, line {error.lineno})") from None
    lines = re.findall(r"(?m)^\s*([A-Za-z0-9][\w.-]*)\s*(?:$|[\[<>=~!;#])", text("requirements.txt"))
    required = [module for module in map(module_of, lines) if module not in LIBRARIES]
    layout = _Layout(visible, trees, test_files)
    if len(programs := named.texts("solution") or layout.programs(statement, required)) != 1:
        raise ProblemError(
            f"the program must be the one module that the tests import and that is missing or a stub, but "
            f"there {f'are {len(programs)}: ' + ', '.join(programs) if programs else 'is none'}. "
            'Name it in .meta/config.json: {"files": {"solution": ["NAME.py"]}}'
        )
    [program] = programs
    if PurePosixPath(program).is_absolute() or ".." in PurePosixPath(program).parts:
        raise ProblemError(f"the program must lie in the task's folder, and not at {program}")
    reference = text(next(iter(named.texts("example") + named.texts("exemplar")), _REFERENCE))
    modules = (program.removesuffix(".py").removesuffix("/__init__").replace("/", "."),)
    used = [text(path) for path in layout.imported if path != program]
    needed = packages_in([*used, text(program), reference], local_names([*trees, program, "task"]))
    names = interface([trees[path] for path in test_files], modules, public_names(text(program)))
    others = {path: data for path, data in visible.items() if path not in (program, *named.texts("example"))}
    others |= {path: text(path).encode() for path in trees if path in others}
    return Problem(
        id=folder.resolve().name,
        description=statement,
        tests=tuple(SuiteTest("", path) for path in test_files),
        starter=text(program),
        solution=reference or None,
        packages=tuple(sorted({*needed, *required})),
        interface=names,
        suite=Suite(program, tuple(others.items()), tuple(test_files), modules),
    )


def _files(folder: Path) -> Files:
    names = list_files(folder)
    try:
        if len(names) > MAX_FILES or sum((folder / name).stat().st_size for name in names) > MAX_BYTES:
            raise ProblemError(f"a task may have {MAX_FILES:,} files and {MAX_BYTES // MB} MB in all")
        return {str(name): (folder / name).read_bytes() for name in names}
    except OSError as error:
        raise ProblemError(f"cannot read {error.filename} ({error.strerror})") from None


class _Layout:
    def __init__(self, files: Files, trees: dict[str, ast.Module], test_files: list[str]) -> None:
        self._files, self._trees = files, trees
        self._folders = {parent for name in files for parent in PurePosixPath(name).parents[:-1]}
        self._missing: list[str] = []
        self.imported = [*test_files, *filter(is_conftest, trees)]
        """The tests' files, and all in the folder that those import."""
        self._test_files = test_files
        for path in self.imported:
            for found in self._imports_of(path):
                known = self.imported if found in files else self._missing
                if found not in known:
                    known.append(found)

    def programs(self, statement: str, required: list[str]) -> list[str]:
        """The likeliest candidates."""
        missing = [path for path in self._missing if path.removesuffix(".py").split("/")[0] not in required]
        helpers = (path for path in self.imported if not (path in self._test_files or is_of_tests(path)))
        present = [path for path in helpers if not path.endswith("__init__.py")]
        stubs = [path for path in present if path not in self._trees or _is_stub(self._trees[path])]
        candidates = stubs + missing or present
        tested = {re.sub("^test_|_test$", "", PurePosixPath(path).stem) for path in self._test_files}
        by_tests = [path for path in candidates if PurePosixPath(path).stem in tested]
        by_statement = [path for path in candidates if PurePosixPath(path).name in statement]
        return next((each for each in (by_statement, by_tests, stubs) if len(each) == 1), candidates)

    def _imports_of(self, path: str) -> Iterator[str]:
        """The file of each module that it imports and that is no package, be the file there or not."""
        homes = [*PurePosixPath(path).parents, PurePosixPath("src")]
        for each in imports_in(self._trees.get(path) or ast.Module([], [])):
            module, member = (name.replace(".", "/") for name in (each.module, each.dotted))
            places = [
                str(home / name)
                for home in homes
                for name in (f"{member}.py", f"{module}.py", f"{module}/__init__.py")
            ]
            found = [place for place in places if place in self._files]
            yield from found
            if any(not place.endswith("__init__.py") or self._files[place].strip() for place in found):
                continue
            if home := next((home for home in homes if home / each.top in self._folders), None):
                yield f"{home / (member if home / module in self._folders else module)}.py"
            elif each.top not in (*LIBRARIES, *PIP_NAMES) and not is_installed(each.top):
                # The tests may add its folder to `sys.path`.
                elsewhere = (
                    name for name in self._trees if name.endswith(f"/{module}.py") and name[0] != "."
                )
                yield next(elsewhere, f"{module or member}.py")


def _is_stub(tree: ast.Module) -> bool:
    """Whether it is empty, or has a function with nothing in it."""
    concrete = [each for each in tree.body if not _ABSTRACT.search(ast.unparse(each))]
    functions = [node for each in concrete for node in ast.walk(each) if isinstance(node, Function)]
    bodies = [node.body for node in functions] or [tree.body]
    return any(all(_FILLER.fullmatch(ast.unparse(each)) for each in body) for body in bodies)
