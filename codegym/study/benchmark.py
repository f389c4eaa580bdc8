"""Runs every agent on every problem."""

import json
import logging
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import as_completed
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any

from codegym.env.env import CodeGymV1Env
from codegym.judge import JUDGE_STAMP
from codegym.models import PromptTooLongError
from codegym.search import OPERATORS, Agent, Attempt
from codegym.search.extraction import EXTRACTION_STAMP
from codegym.search.operators import Imported
from codegym.search.settings import SettingsError
from codegym.search.submitting import SUBMIT_RULES
from codegym.study.concurrency import concurrency_for, episodes_for
from codegym.study.episodes import Match, Played, Wrapper, problems_seen
from codegym.study.fingerprints import fingerprint
from codegym.study.passes import pass_rates_on
from codegym.study.rows import EpisodeRow
from codegym.study.run_folder import RunFolder
from codegym.study.same_draws import origins, other_draws
from codegym.study.shown_tests import HeldOut, held_out, shown_problem
from codegym.tape import digest
from codegym.threads import threads

log = logging.getLogger(__name__)

MAX_REPEATS = 1000

Key = tuple[str, str, int]


@dataclass(frozen=True)
class Benchmark:
    """Agents share their draws on a problem, and results depend on neither order nor concurrency."""

    env: CodeGymV1Env
    agents: Mapping[str, Callable[[], Agent]]
    repeats: int = 1
    seed: int = 0
    play: Callable[[Match, Callable[[], None]], Played] = Match.play
    """Plays a match, and calls its second argument now and then."""
    wrappers: Sequence[Wrapper] = ()
    baseline: str | None = None
    afresh: bool = False
    """Whether these agents play again the episodes that the folder holds."""

    def __post_init__(self) -> None:
        if not 1 <= self.repeats <= MAX_REPEATS:
            raise SettingsError(f"repeats is {self.repeats}; it must be from 1 to {MAX_REPEATS}.")

    @property
    def episodes(self) -> list[Key]:
        return list(product(self.env.problem_ids, self.agents, range(self.repeats)))

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All that results depend on."""
        setup, rule, moves = self.env.setup, self.env.submit_rule, self.env.setup.rules.moves
        contents = [
            (p.id, p.description, p.starter, p.public, p.hidden, p.fingerprint, *p.probes)
            for p in setup.problems.values()
        ]
        agents = {label: make() for label, make in self.agents.items()}
        settings = {
            "stamps": {"judge": JUDGE_STAMP, "extraction": EXTRACTION_STAMP},
            "model": ", ".join(card.name for card in setup.models),
            "prefill": any(card.prefills for card in setup.models),
            "models": {
                card.label: {
                    name: getattr(card, name) for name in ("fields", "price", "prompted", "max_tokens")
                }
                for card in setup.models
            },
            "agents": list(self.agents),
            "agent_digests": {label: fingerprint(agent) for label, agent in agents.items()},
            "problems_seen": {label: problems_seen(agent, self.env) for label, agent in agents.items()},
            "baseline": self.baseline,
            "origins": origins(self.env),
            "repeats": self.repeats,
            "seed": self.seed,
            "problems": f"{len(contents)} with the digest {digest(contents)}",
            "features": self.env.problem_features,
            "operators": self.env.operators,
            "bare_operators": [moves.names[moves.column(name) or 0] for name in moves.operators],
            "own_operators": {
                move.operator.name: fingerprint(move.operator)
                for move in moves.table
                if type(move.operator) not in (Imported, *map(type, OPERATORS))
            },
            "submit": next((name for name in SUBMIT_RULES if SUBMIT_RULES[name] is rule), None)
            or fingerprint(rule),
            "wrappers": [fingerprint(wrapper) for wrapper in self.wrappers],
            **asdict(setup.settings),
            "problem_ids": self.env.problem_ids,
        }
        return dict(json.loads(json.dumps(settings)))

    def run(
        self,
        folder: RunFolder | None = None,
        concurrency: int | None = None,
        on_episode: Callable[[], None] = lambda: None,
    ) -> tuple[list[EpisodeRow], int]:
        """Returns the episodes in a fixed order, with all that the folder holds, and how many it held."""
        sources = self.env.setup.sources
        # Imported samples may still need their verdicts.
        has_tests = any(problem.tests for problem in self.env.problems.values())
        is_judged = sources.is_prompted or sources.executions.shipped or not has_tests
        judges = 1 if is_judged else sources.executions.judge.workers
        in_flight = concurrency_for(sources.live_models, concurrency, judges)
        with ExitStack() as stack:
            earlier: list[EpisodeRow] = []
            if folder:
                earlier = stack.enter_context(folder.resumed(self.settings, partial(other_draws, self.env)))
                problems = self.env.problems.items()
                folder.keep_problems(
                    {id: shown_problem(each, sources.visible_count(each)) for id, each in problems}
                )
            done = {row.key: row for row in earlier if not (self.afresh and row.agent in self.agents)}
            kept = len(done)
            to_play = [key for key in self.episodes if key not in done]
            for _ in range(len(self.episodes) - len(to_play)):
                on_episode()
            for row, attempts in stack.enter_context(closing(self._play(to_play, in_flight))):
                done[row.key] = row
                if folder:
                    folder.append(row, attempts, partial(self._held_out, row.problem))
                on_episode()
            agents = folder.settings()["agents"] if folder else self.agents
            order = product(self.env.problem_ids, agents, range(self.repeats))
            rows = [done[key] for key in order if key in done]
            if folder:
                folder.rewrite(rows)
                folder.keep_pass_rates(pass_rates_on(self.env))
        return rows, kept

    def _held_out(self, problem_id: str, attempt: Attempt) -> HeldOut | None:
        sources, problem = self.env.setup.sources, self.env.problems[problem_id]
        judged = sources.executions.known(problem, attempt.draft.program) if attempt.draft.program else None
        return judged and held_out(problem, sources.visible_count(problem), judged)

    def _play(self, episodes: list[Key], in_flight: int) -> Generator[Played, None, None]:
        matches = (
            Match(self.env, self.agents[agent], problem, agent, repeat, self.seed, self.wrappers)
            for problem, agent, repeat in episodes
        )
        if not (is_live := self.env.setup.sources.is_live) and in_flight == 1:
            yield from (self.play(match, lambda: None) for match in matches)  # a thread would only slow it
            return
        tape, count = self.env.setup.sources.tape, episodes_for(in_flight) if is_live else in_flight
        with tape.batching(), threads(count, slots=in_flight) as pool:
            # No name holds the jobs, so each result is freed once it is written.
            for job in as_completed(
                pool.submit(self.play, match, pool.raise_if_stopping) for match in matches
            ):
                if is_live:  # a reply is stored as it comes, and its node before the episode is
                    tape.flush()
                try:
                    yield job.result()
                except PromptTooLongError as error:
                    log.warning("%s The problem is left out.", error)
