"""The command's side of an episode that a node plays."""

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import ray
from ray.exceptions import RayActorError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from codegym.errors import CodegymError
from codegym.study.cluster.judge import ClusterJudge
from codegym.study.cluster.nodes import code_version, connect, explained
from codegym.study.cluster.worker import Player, Question, Relay
from codegym.study.episodes import Match, Played
from codegym.tape import Executions

RESTARTS = 5


class Cluster:
    """Joins the cluster until the process ends. From then on, the env's programs run there."""

    def __init__(self, address: str, executions: Executions) -> None:
        self.cpus = connect(address)
        executions.judge.close()
        executions.judge = ClusterJudge(executions.judge.confined)
        self._players: dict[int, Any] = {}
        self._tickets = itertools.count()
        self._lock = threading.Lock()

    def play(self, match: Match, on_step: Callable[[], None]) -> Played:
        """If its player dies, an episode starts over, and the tape gives it the same replies."""
        with explained():
            for _ in range(RESTARTS):
                try:
                    return self._play_once(match, on_step)
                except RayActorError:
                    continue
            return self._play_once(match, on_step)

    def _play_once(self, match: Match, on_step: Callable[[], None]) -> Played:
        setup, env = match.env.setup, match.env.on([match.problem])
        problem = setup.problem(match.problem)
        source = setup.sources.of(problem)
        relay: Any = Relay(
            source.problem,
            source.holds_out,
            source.visible_tests,
            source.root,
            setup.sources.draws(problem, match.repeat),
        )
        env.setup = replace(setup, problems={problem.id: source.problem}, sources=relay)

        with self._seat() as (player, ticket):
            message: Question | Played = ray.get(
                player.begin.remote(ticket, replace(match, env=env), code_version())
            )
            while isinstance(message, Question):
                on_step()
                try:
                    answer: object = source.child(*message)
                except CodegymError as error:
                    answer = error  # the episode meets it where a local one would
                message = ray.get(player.resume.remote(ticket, answer))
            return message

    @contextmanager
    def _seat(self) -> Iterator[tuple[Any, int]]:
        """The next player in turn, and a new episode's ticket. A player that dies is replaced."""
        with self._lock:
            ticket = next(self._tickets)
            cpu = ticket % len(self.cpus)
            if cpu not in self._players:
                self._players[cpu] = player_on(self.cpus[cpu])
            player = self._players[cpu]
        try:
            yield player, ticket
        except RayActorError:
            with self._lock:
                if self._players.get(cpu) is player:
                    del self._players[cpu]
            raise


def player_on(node: str) -> Any:
    """Elsewhere, if that node is gone. Players mostly wait, so the CPUs are left to the judge."""
    place = NodeAffinitySchedulingStrategy(node, soft=True)
    # Ray puts an actor that asks for nothing on a random node, whatever its soft affinity.
    return ray.remote(Player).options(num_cpus=0, memory=1, scheduling_strategy=place).remote()
