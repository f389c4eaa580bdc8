"""Benchmarks and recordings, from Python."""

from codegym.study.api import bench, record
from codegym.study.caps import Caps
from codegym.study.episodes import run_episode
from codegym.study.importing import import_samples
from codegym.study.run import Run, load_run

__all__ = ["Caps", "Run", "bench", "import_samples", "load_run", "record", "run_episode"]
