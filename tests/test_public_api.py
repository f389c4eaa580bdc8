"""The half of the layer check that import-linter cannot see: names and attributes."""

import ast
import re
from importlib import import_module
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
CLIENTS = [
    path for folder in ("codegym/cli", "scripts", "examples") for path in (CHECKOUT / folder).glob("*.py")
]
PACKAGES = [
    "codegym",
    *(f"codegym.{name}" for name in ("cli", "env", "judge", "models", "problems", "report", "search")),
    *(f"codegym.{name}" for name in ("stability", "study", "tape", "env.sb3")),
    "codegym_agents",
    "codegym_agents.training",
]
INTERNAL_ATTRIBUTES = {"setup", "episode", "enforce"}
"""Those of public objects that lead to internal ones."""
PUBLIC_DESPITE_THE_UNDERSCORE = {"_asdict", "_fields", "_replace", "_exit"}


def trespasses(source, own_package=None):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.ImportFrom(module, names, level) if level or module.startswith("codegym"):
                if level or not (own_package and module.startswith(own_package)):
                    public = import_module(module).__all__ if module in PACKAGES and not level else ()
                    yield from (f"{module}.{each.name}" for each in names if each.name not in public)
            case ast.alias(name) if name.startswith(("codegym.", "codegym_agents.")):
                yield name
            case ast.Attribute(ast.Name(package), name) if package in PACKAGES:
                yield from [name] * (name not in import_module(package).__all__)
            case ast.Attribute(owner, name) if ast.unparse(owner) != "self":
                is_private = re.match("_[^_]", name) and name not in PUBLIC_DESPITE_THE_UNDERSCORE
                yield from [name] * bool(is_private or name in INTERNAL_ATTRIBUTES)
            case ast.Constant(str(text)) if re.fullmatch(r"codegym(_agents)?(\.\w+)+", text):
                yield from [text] * (text not in PACKAGES)  # for `mock.patch` or `import_module`


def test_commands_scripts_and_examples_use_only_exported_names():
    assert {path.parent.name for path in CLIENTS} == {"cli", "scripts", "examples"}
    found = {
        str(path): list(trespasses(path.read_text(), "codegym.cli" if path.parent.name == "cli" else None))
        for path in CLIENTS
    }
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "source",
    [
        "from codegym.tape import Tape",
        "from codegym.study import api",
        "from codegym.study.api import bench",
        "from codegym.cli.options import EnvOptions",
        "def later():\n    from codegym_agents.names import AGENTS",
        "import codegym.tape.store",
        "import codegym; codegym.tape",
        "env.setup.sources",
        "self.env._moves",
        "mock.patch('codegym.tape.named.Tape')",
    ],
)
def test_each_way_around_is_noticed(source):
    assert len(list(trespasses(source))) == 1


@pytest.mark.parametrize("package", PACKAGES)
def test_every_exported_name_exists(package):
    module = import_module(package)
    assert [name for name in module.__all__ if not hasattr(module, name)] == []
