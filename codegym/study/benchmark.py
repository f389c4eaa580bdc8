"""Runs every agent on every problem."""

import logging
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import as_completed
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from itertools import product
from typing import Any

from codegym.env import CodeGymEnv
from codegym.models import PromptTooLongError
from codegym.search import Agent
from codegym.search.settings import SettingsError
from codegym.study.concurrency import concurrency_for, threads
from codegym.study.episodes import EpisodeRow, Match, Played
from codegym.study.run_folder import RunFolder
from codegym.tape import digest

log = logging.getLogger(__name__)

MAX_REPEATS = 1000

Key = tuple[str, str, int]


@dataclass(frozen=True)
class Benchmark:
    """Agents share their draws on a problem, and results depend on neither order nor concurrency."""

    env: CodeGymEnv
    agents: Mapping[str, Callable[[], Agent]]
    repeats: int = 1
    seed: int = 0
    play: Callable[[Match, Callable[[], None]], Played] = Match.play
    """Plays a match, and calls its second argument now and then."""

    def __post_init__(self) -> None:
        if not 1 <= self.repeats <= MAX_REPEATS:
            raise SettingsError(f"repeats is {self.repeats}; it must be from 1 to {MAX_REPEATS}.")

    @property
    def episodes(self) -> list[Key]:
        return list(product(self.env.problem_ids, self.agents, range(self.repeats)))

    @property
    def settings(self) -> dict[str, Any]:
        """All that results depend on, besides the tape and the agents' code."""
        setup = self.env.setup
        contents = [
            (p.id, p.description, p.starter, p.public, p.hidden, p.fingerprint)
            for p in setup.problems.values()
        ]
        return {
            "model": setup.recorder.model_name,
            "prefill": setup.recorder.prefills,
            "agents": list(self.agents),
            "repeats": self.repeats,
            "seed": self.seed,
            "problems": f"{len(contents)} with the digest {digest(contents)}",
            "operators": self.env.operators,
            "judge_version": setup.recorder.judge.version,
            **asdict(setup.settings),
        }

    def run(
        self,
        folder: RunFolder | None = None,
        concurrency: int | None = None,
        on_episode: Callable[[], None] = lambda: None,
    ) -> list[EpisodeRow]:
        """Returns the episodes in a fixed order. Those that the folder holds are not played again."""
        in_flight = concurrency_for(self.env.setup.recorder.model, concurrency)
        with ExitStack() as stack:
            earlier = stack.enter_context(folder.resumed(self.settings)) if folder else []
            done = {row.key: row for row in earlier}
            for _ in done:
                on_episode()
            playing = self._play([key for key in self.episodes if key not in done], in_flight)
            for row, details in stack.enter_context(closing(playing)):
                done[row.key] = row
                if folder:
                    folder.append(row, details)
                on_episode()
            rows = [done[key] for key in self.episodes if key in done]
            if folder:
                folder.rewrite(rows)
        return rows

    def _play(self, episodes: list[Key], in_flight: int) -> Generator[Played, None, None]:
        with threads(in_flight) as pool:
            matches = (
                Match(self.env, self.agents[agent], problem, agent, repeat, self.seed)
                for problem, agent, repeat in episodes
            )
            # No name holds the jobs, so each result is freed once it is written.
            for job in as_completed(
                pool.submit(self.play, match, pool.raise_if_stopping) for match in matches
            ):
                try:
                    yield job.result()
                except PromptTooLongError as error:
                    log.warning("%s The problem is left out.", error)
