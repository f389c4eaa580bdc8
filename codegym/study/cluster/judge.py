"""A judge whose sandboxes are on the cluster's nodes."""

from collections.abc import Callable, Sequence
from functools import cache
from operator import methodcaller
from typing import Any

import ray

from codegym.judge import Judge, Outcome, Returned
from codegym.problems import Problem
from codegym.problems.problem import Probe
from codegym.study.cluster.nodes import ClusterError, check_code_version, code_version, explained

PATIENCE_SECONDS = 120


class ClusterJudge(Judge):
    """Each program is a Ray task, which Ray starts again elsewhere if its worker dies."""

    def run(self, problem: Problem, program: str) -> tuple[Outcome, ...]:
        return tuple(self._on_a_node(methodcaller("run", problem, program)))

    def call(
        self, program: str, function: str, calls: Sequence[tuple[str, ...]], time_limit: float | None = None
    ) -> list[Returned | Outcome]:
        return list(self._on_a_node(methodcaller("call", program, function, calls, time_limit)))

    def outputs(self, problem: Problem, program: str, inputs: Sequence[Probe]) -> list[str | None]:
        return list(self._on_a_node(methodcaller("outputs", problem, program, inputs)))

    def _on_a_node(self, job: Callable[[Judge], Any]) -> Any:
        with explained():
            task = _judging.remote(job, self.confined, code_version())
            while not ray.wait([task], timeout=PATIENCE_SECONDS)[0]:
                if not ray.cluster_resources().get("CPU"):
                    raise ClusterError(
                        "The Ray cluster has no CPUs left. Start a node, then run the same command to resume."
                    )
            return ray.get(task)


@ray.remote(num_cpus=1, max_retries=5, scheduling_strategy="SPREAD")
def _judging(job: Callable[[Judge], Any], confined: bool, version: str) -> Any:
    check_code_version(version)
    return job(_warm_judge(confined))


@cache
def _warm_judge(confined: bool) -> Judge:
    return Judge(confined, workers=1)
