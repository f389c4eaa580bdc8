"""Benchmarks and recordings, from Python."""

from codegym.study.api import bench, record
from codegym.study.caps import Caps
from codegym.study.run import Run, load_run

__all__ = ["Caps", "Run", "bench", "load_run", "record"]
