"""Which installed packages a sandbox offers. The rest stay closed, as some ship a benchmark's answers."""

import functools
import importlib.metadata
import importlib.util
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PIP_NAMES = {
    **{name: name for name in ("matplotlib", "nltk", "pandas", "pytz", "requests", "scipy", "seaborn")},
    **{name: name for name in ("flask", "hypothesis", "networkx", "pydantic", "sympy", "torch")},
    "bs4": "beautifulsoup4",
    "Crypto": "pycryptodome",
    "cv2": "opencv-python",
    "docx": "python-docx",
    "dateutil": "python-dateutil",
    "mpl_toolkits": "matplotlib",
    "PIL": "pillow",
    "yaml": "pyyaml",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
}
"""Well-known packages, by the name that imports them."""

_BENCHMARKS = ("bigcodebench", "evalplus", "human_eval", "lcb_runner", "mxeval")
_WITH_ANSWERS = {"codegym", "codegym_agents", *_BENCHMARKS}
_PYTEST = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")
_SLOW_PARTS = {"matplotlib": ("matplotlib.pyplot",), "numpy": ("numpy.testing",), "scipy": ("scipy.stats",)}
_FOR_DEVELOPERS = re.compile("all|dev|doc|lint|test|typ")


class Kit(NamedTuple):
    """What a sandbox has besides the standard library and NumPy."""

    packages: tuple[str, ...] = ()
    """With all that they depend on."""
    preloaded: tuple[str, ...] = ()
    """Imported by the helper, so that no child has to. Only thus is pytest to be had."""
    runs_suites: bool = False
    """Children then start inside a pytest session, and may make folders."""


def kit_with(packages: tuple[str, ...], modules: Iterable[str] = (), runs_suites: bool = False) -> Kit:
    wanted = [*modules, *filter(is_installed, packages), *(["pytest", "unittest.mock"] * runs_suites)]
    preloaded = [part for name in wanted for part in (name, *_SLOW_PARTS.get(name, ()))]
    return Kit(packages, tuple(dict.fromkeys(preloaded)), runs_suites)


@functools.cache
def is_installed(name: str) -> bool:
    """By pip or the like: a module that merely lies in the current folder is not."""
    if name in _WITH_ANSWERS or not (path := _location(name)):
        return False
    return path.parent.name.endswith("-packages") or any(path.parent.glob("*.dist-info"))


def unavailable(packages: Iterable[str]) -> str:
    """Why a task that needs these cannot run, if it cannot."""
    missing = [name for name in packages if not is_installed(name)]
    if closed := sorted(_WITH_ANSWERS.intersection(missing)):
        return f"it imports {closed[0]}, which holds answers and is never offered to a program"
    names = " ".join(sorted({PIP_NAMES.get(name, name) for name in missing}))
    return names and f"it needs packages that are not installed: pip install {names}"


def module_of(project: str) -> str:
    """The name that imports what `pip install` knows by this one."""
    wanted = canonicalize_name(project)
    known = [module for module, name in PIP_NAMES.items() if name == wanted]
    return next(iter(known or _modules(wanted)), wanted.replace("-", "_"))


@functools.cache
def offered(kit: Kit) -> dict[str, Path]:
    """The file or folder of each module that can be imported."""
    names = ["numpy", *(_PYTEST if "pytest" in kit.preloaded else ())]
    names += (module for project in _projects(kit.packages) for module in _modules(project))
    return {name: path for name in names if name not in _WITH_ANSWERS and (path := _location(name))}


@functools.cache
def metadata(kit: Kit) -> list[Path]:
    """The folders in which packages look up their own version, and the libraries that they bring."""
    entries = (path for project in _projects(kit.packages) for path in _installed()[project])
    return sorted(path for path in entries if path.suffix in (".dist-info", ".libs"))


def _location(name: str) -> Path | None:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None
    place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(place) if place else None


@functools.cache
def _installed() -> dict[str, set[Path]]:
    """What each project has put at the top of its site-packages."""
    found: dict[str, set[Path]] = {}
    for each in importlib.metadata.distributions():
        listing = each.read_text("RECORD") or each.read_text("top_level.txt") or ""
        tops = {Path(str(each.locate_file(top))) for top in set(re.findall(r"(?m)^\w[^/,\n]*", listing))}
        found.setdefault(canonicalize_name(each.name or ""), tops)
    return found


@functools.cache
def _modules(project: str) -> list[str]:
    paths = (path for path in _installed().get(project, ()) if path.suffix in ("", ".py", ".so"))
    return sorted({path.name.partition(".")[0] for path in paths} - {"__pycache__"}, key=str.swapcase)


@functools.cache
def _projects(packages: tuple[str, ...]) -> list[str]:
    """Those of the packages, with what they can use if it is there, as pandas does Matplotlib."""
    names = set(filter(is_installed, packages))
    direct = (
        {project for project in _installed() if names.intersection(_modules(project))} if names else set()
    )
    found: set[str] = set()
    pending = list(direct)
    while pending:
        modules = _modules(project := pending.pop())
        if project not in found and modules and _WITH_ANSWERS.isdisjoint(modules):
            found.add(project)
            pending += _requirements(project, with_extras=project in direct)
    return sorted(found)


def _requirements(project: str, with_extras: bool) -> Iterator[str]:
    about = importlib.metadata.metadata(project)
    extras = [each for each in about.get_all("Provides-Extra") or () if not _FOR_DEVELOPERS.match(each)]
    for needed in map(Requirement, about.get_all("Requires-Dist") or ()):
        choices = ({"extra": extra} for extra in ["", *(extras if with_extras else ())])
        if not needed.marker or any(map(needed.marker.evaluate, choices)):
            yield canonicalize_name(needed.name)
