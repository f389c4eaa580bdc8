"""Makes the helper's interpreter the same everywhere before any child is forked from it."""

import importlib.util
import os
import resource
import site
import sys
from importlib.machinery import ModuleSpec
from typing import Any

from . import limits

_OFTEN_IMPORTED = ("bisect", "copy", "heapq", "math", "string")


class _Finder:
    """Finds a few packages without opening the rest of site-packages, where problem files may lie."""

    def __init__(self, places: dict[str, str], metadata: list[str]) -> None:
        self._places, self._metadata = places, metadata

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not (place := self._places.get(name)):
            return None
        if first := origin(place):
            return importlib.util.spec_from_file_location(name, first)
        namespace = ModuleSpec(name, None)
        namespace.submodule_search_locations = [place]
        return namespace

    def find_distributions(self, context: Any) -> list[Any]:
        """Some packages ask `importlib.metadata` for a version."""
        at = sys.modules["importlib.metadata"].Distribution.at
        wanted = f"{context.name.lower().replace('-', '_')}-" if context.name else ""
        return [at(path) for path in self._metadata if os.path.basename(path).lower().startswith(wanted)]


def origin(place: str) -> str | None:
    """A module's first file, which a namespace package lacks."""
    return next(filter(os.path.isfile, (place, f"{place}/__init__.py")), None)


def prepare(scratch: str, packages: dict[str, str], metadata: list[str], preloaded: tuple[str, ...]) -> None:
    for name in _OFTEN_IMPORTED:
        importlib.import_module(name)
    _seed_random()
    del sys.path[0]
    sys.argv = ["solution.py"]
    sys.meta_path.append(_Finder(packages, metadata))
    site.setquit()
    sys.set_int_max_str_digits(0)
    sys.setrecursionlimit(limits.RECURSION_DEPTH)
    os.chdir(scratch)
    os.environ.clear()
    os.environ.update(HOME=scratch, TMPDIR=scratch, OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    if metadata:  # With no screen, and no allocator that reserves half of the address space.
        os.environ.update(MPLBACKEND="agg", ARROW_DEFAULT_MEMORY_POOL="system")
    for name in preloaded:
        importlib.import_module(name)
    if "numpy" in sys.modules and "pytest" in preloaded:
        importlib.import_module("numpy.random").seed(0)
    _limit_resources()


def _seed_random() -> None:
    """Once for all children. Left to itself, `random` would draw a new seed after every fork."""
    register = os.register_at_fork
    os.register_at_fork = lambda **_: None
    import random

    os.register_at_fork = register
    random.seed(0)


def _limit_resources() -> None:
    for kind, limit in (
        (resource.RLIMIT_AS, limits.MEMORY_BYTES),
        (resource.RLIMIT_STACK, limits.STACK_BYTES),
        (resource.RLIMIT_FSIZE, limits.OUTPUT_BYTES),
        (resource.RLIMIT_NOFILE, limits.OPEN_FILES),
        (resource.RLIMIT_CORE, 0),
    ):
        _, ceiling = resource.getrlimit(kind)
        soft = limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling)
        try:
            # Contest programs often raise their own stack limit, and the memory limit bounds it anyway.
            resource.setrlimit(kind, (soft, ceiling if kind == resource.RLIMIT_STACK else soft))
        except ValueError:
            if sys.platform == "linux":  # macOS refuses some of these.
                raise
