"""Plays every problem with a policy and with rivals that never saw it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np

from codegym.env.env import CodeGymV1Env
from codegym.search import Action, Agent, State
from codegym.search.settings import SettingsError
from codegym.study import Run, bench
from codegym.study.comparison import solved
from codegym.study.episodes import can_play
from codegym.study.intervals import paired_difference
from codegym.study.sampling import seeded_sample
from codegym.study.tables import Table
from codegym_agents.best_of_n import BestOfN
from codegym_agents.pinned import Pinned
from codegym_agents.priced.policy import PricedPolicy
from codegym_agents.training.baselines import Rivals

LEARNED, PLAN, CASCADE, SINGLE = "learned", "plan", "cascade", "best single"
PRICES = 5
LEAST_TOLL = 0.005
"""What a sample of the dearest model takes from the reward, at the lowest price."""


@dataclass
class Unseen:
    """Hands each problem to an agent that was made without it. If there are several, a repeat draws one."""

    agents: Sequence[Sequence[Agent]]
    _place_of: Mapping[str, int]

    def __post_init__(self) -> None:
        self.submits = getattr(self.agents[0][0], "submits", False)
        if hasattr(self.agents[0][0], "choose"):
            self.choose = lambda state: self._agent(state).choose(state)  # type: ignore[attr-defined]

    def reset(self, rng: np.random.Generator) -> None:
        self._drawn = int(rng.integers(len(self.agents[0])))
        for each in self.agents:
            each[self._drawn].reset(rng)

    def act(self, state: State) -> Action:
        return self._agent(state).act(state)

    def _agent(self, state: State) -> Agent:
        return self.agents[self._place_of[state.problem.id]][self._drawn]


def folds_of(env: CodeGymV1Env, count: int) -> dict[str, int]:
    """By problem. They are the same for every seed, so that runs can be compared."""
    if not 2 <= count <= len(env.problem_ids):
        raise SettingsError(f"folds is {count}; it must be from 2 to {len(env.problem_ids)}, the problems.")
    shuffled = seeded_sample(list(env.setup.problems.values()), None)
    return {problem.id: place % count for place, problem in enumerate(shuffled)}


def without_fold(env: CodeGymV1Env, fold_of: Mapping[str, int], fold: int) -> CodeGymV1Env:
    return env.on(problem for problem in env.problem_ids if fold_of[problem] != fold)


def round_prices(dearest_sample: float) -> list[float]:
    """Of a dollar: from where the dearest model is nearly free to where it seldom pays."""
    if not dearest_sample:
        raise SettingsError("The models have no prices, so there is no trade-off to draw. Give --prices.")
    series = (float(f"{digit}e{power}") for power, digit in product(range(-6, 12), (1, 3)))
    return [price for price in series if price * dearest_sample >= LEAST_TOLL][:PRICES]


def play_unseen(
    env: CodeGymV1Env,
    policies: Sequence[Sequence[PricedPolicy]],
    prices: Sequence[float],
    out: Path | None,
    repeats: int,
) -> Run:
    """`policies` are by fold and seed. Each method is an agent for each price, named as in `learned $10`."""
    fold_of = folds_of(env, len(policies))
    draws, place_of = _draws_to_tune_on(env, fold_of)
    drafters = [model for model in reversed(env.models) if can_play(env, Pinned(BestOfN(), model))]
    agents: dict[str, Callable[[], Agent]] = {
        f"best-of-n@{model}": partial(Pinned, BestOfN(), model) for model in drafters
    }
    rivals: dict[str, Callable[[Rivals, float], Agent]] = {PLAN: Rivals.best_plan}
    if drafters:
        rivals = {SINGLE: Rivals.best_single, CASCADE: Rivals.best_cascade, **rivals}
    for price in prices:
        for method, tuned in rivals.items():
            agents[label(method, price)] = partial(Unseen, [[tuned(each, price)] for each in draws], place_of)
        priced = [[policy.at(price) for policy in each] for each in policies]
        agents[label(LEARNED, price)] = partial(Unseen, priced, fold_of)
    return bench(agents, out, env=env, repeats=repeats, concurrency=1)


def _draws_to_tune_on(env: CodeGymV1Env, fold_of: Mapping[str, int]) -> tuple[list[Rivals], dict[str, int]]:
    """Also gives the place of each problem's.

    Where no test is visible, nothing tells a rival to stop, so such problems get a plan of their own.
    """
    is_tested = {id: env.setup.sources.of(each).visible_tests > 0 for id, each in env.setup.problems.items()}
    groups = sorted({(fold_of[id], is_tested[id]) for id in env.problem_ids})
    rivals, draws = Rivals(env), []
    for fold, tested in groups:
        others = without_fold(env, fold_of, fold).problem_ids
        draws.append(rivals.on([id for id in others if is_tested[id] == tested] or others))
    return draws, {id: groups.index((fold_of[id], is_tested[id])) for id in env.problem_ids}


def label(method: str, price: float) -> str:
    return f"{method} ${price:g}"


def returns(run: Run, method: str, price: float) -> list[float]:
    """By problem, at the agent's own price of a dollar."""
    settings = run.settings
    return run.comparison.values(
        label(method, price),
        lambda row: (
            (solved(row) if settings["all_or_nothing"] else row.score)
            - settings["sample_price"] * row.samples
            - settings["token_price"] * row.tokens
            - price * row.spent("dollars")
        ),
    )


def trade_off_table(run: Run) -> Table:
    """At each price and over all, the share solved and dollars per 1,000 problems, and the policy's leads."""
    agents = run.comparison.agents
    prices = [float(agent.partition("$")[2]) for agent in agents if agent.startswith(f"{LEARNED} $")]
    methods = [each for each in (SINGLE, CASCADE, PLAN, LEARNED) if label(each, prices[0]) in agents]
    rivals = [each for each in methods if each in (CASCADE, PLAN)]

    def spent(method: str, price: float) -> str:
        rows = run.comparison.rows(label(method, price))
        return f"{fmean(map(solved, rows)):.3f}, {1000 * fmean(row.spent('dollars') for row in rows):.3g}"

    def lead(rival: str, at: Sequence[float]) -> str:
        ours, theirs = (np.mean([returns(run, each, price) for price in at], 0) for each in (LEARNED, rival))
        return f"{paired_difference(ours, theirs, bounds=None):+.3f}"

    lines = [
        [f"{price:g}", *(spent(each, price) for each in methods), *(lead(each, [price]) for each in rivals)]
        for price in prices
    ]
    mean = ["mean", *[""] * len(methods), *(lead(each, prices) for each in rivals)]
    headings = [each + ", est. $" * run.comparison.is_estimated for each in methods]
    return Table(["dollar price", *headings, *(f"return vs {each}" for each in rivals)], [*lines, mean])
