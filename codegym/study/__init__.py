"""Benchmarks and recordings, from Python."""

from codegym.study.api import bench, record, rejudge_tape
from codegym.study.caps import Caps
from codegym.study.ceiling import bench_ceiling
from codegym.study.comparison import Comparison
from codegym.study.envs import make_env
from codegym.study.episodes import run_episode
from codegym.study.importing import import_samples
from codegym.study.intervals import paired_difference
from codegym.study.passes import pass_rates
from codegym.study.probing import write_probes
from codegym.study.rows import EpisodeRow
from codegym.study.run import Run, load_run
from codegym.study.sampling import choose_problems, seeded_sample
from codegym.study.solving import solve
from codegym.study.tables import columns, markdown_table

__all__ = [
    "Caps",
    "Comparison",
    "EpisodeRow",
    "Run",
    "bench",
    "bench_ceiling",
    "choose_problems",
    "columns",
    "import_samples",
    "load_run",
    "make_env",
    "markdown_table",
    "paired_difference",
    "pass_rates",
    "record",
    "rejudge_tape",
    "run_episode",
    "seeded_sample",
    "solve",
    "write_probes",
]
