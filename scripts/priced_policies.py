"""How learned policies do on problems, tapes and models that they never saw, beside tuned cascades."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from trade_offs import Floats, TradeOffs, interval, percent

from codegym import show
from codegym.cli import run_command
from codegym.env import CodeGymV1Env
from codegym.study import Run, bench, markdown_table
from codegym_agents import PricedPolicy, measure
from codegym_agents.training import ceiling, cross_validate, train

Name = Literal["humaneval", "leetcode", "leetcode-public", "humaneval+-public"]


class Condition(NamedTuple):
    problems: str
    visible: float | str
    prices: tuple[float, ...]


CONDITIONS: dict[Name, Condition] = {
    "humaneval": Condition("humaneval", 1.0, (3, 10, 30, 100, 300)),
    "leetcode": Condition("leetcode", 1.0, (1, 3, 10, 30, 100)),
    "leetcode-public": Condition("leetcode", "public", (1, 3, 10, 30, 100)),
    "humaneval+-public": Condition("humaneval+", "public", (3, 10, 30, 100, 300)),
}
REFERENCE, SLACK = "best-of-n@gpt-4o", 0.01
UNSEEN_MODELS = "qwen2.5-coder-1.5b", "deepseek-coder-v2-lite", "gpt-4o"
"""The cheapest, the best buy and the dearest."""
MEASURED_ON = 20
FOLDS = 4


@dataclass
class PricedPolicies:
    """Hyperparameters were chosen on every other problem, so the lead on the rest is given too."""

    conditions: tuple[Name, ...] = tuple(CONDITIONS)
    transfers: tuple[Name, ...] = ("humaneval", "leetcode")
    """Those on which to play policies that were trained on the other tape, or without three models."""
    seeds: int = 3
    repeats: int = 6
    out: Path = Path("runs/priced")
    """A folder for the policies and the runs. The same command again resumes."""
    ship: Path | None = None
    """Instead, train one policy on all named tapes (of starter, the train split), and write it here."""

    def run(self) -> None:
        if self.ship:
            train(
                self.out / "shipped",
                env=[
                    *map(env_of, CONDITIONS),
                    CodeGymV1Env(tape="livecodebench-repair"),
                    CodeGymV1Env(split="train"),
                ],
            ).save(self.ship)
            return
        results = {name: Results(name, [self._folds(name)]) for name in self.conditions}
        header = ["problems", "gpt-4o", "cascade", "learned", "ceiling"]
        show(markdown_table(header, (each.reach_line() for each in results.values())), "")
        header = ["problems", "mean lead", "on the other half", "least lead"]
        show(markdown_table(header, (each.lead_line() for each in results.values())), "")
        header = ["problems", "dollar price", "best single", "cascade", "learned", "ceiling", "lead"]
        show(markdown_table(header, (line for each in results.values() for line in each.price_lines())), "")
        header = ["played on", "trained", "knowing", "reaches at", "of the saving", "mean lead"]
        lines = (
            line for name in self.transfers if name in results for line in self._transfers(results[name])
        )
        show(markdown_table(header, lines))

    def _folds(self, name: Name) -> Run:
        prices = CONDITIONS[name].prices
        options: dict[str, Any] = {"seeds": self.seeds, "repeats": self.repeats}
        return cross_validate(self.out / name, FOLDS, env=env_of(name), dollar_prices=prices, **options)

    def _transfers(self, at_home: "Results") -> Iterator[list[str]]:
        name, env = at_home.name, env_of(at_home.name)
        ids, runs = env.problem_ids, defaultdict[tuple[str, str], list[Run]](list)
        other: Name = "leetcode" if name.startswith("humaneval") else "humaneval"
        fewer = env_of(name, tuple(model for model in env.models if model not in UNSEEN_MODELS))
        for seed in range(self.seeds):
            elsewhere = self._trained(f"{other}-whole", env_of(other), seed)
            for half, (known, played) in enumerate([(ids[::2], ids[1::2]), (ids[1::2], ids[::2])]):
                sample = np.random.default_rng(seed).choice(known, MEASURED_ON, replace=False)
                profiles = measure(env.on(sample.tolist()))
                without = self._trained(f"{name}-fewer-{half}", fewer.on(known), seed)
                new = {model: profiles[model] for model in UNSEEN_MODELS}
                for kind, policy in {
                    (f"on {other}", "that tape's measures"): elsewhere,
                    (f"on {other}", f"{MEASURED_ON} problems here"): elsewhere.knowing(profiles),
                    ("without three models", "their prices"): without,
                    ("without three models", f"{MEASURED_ON} problems of theirs"): without.knowing(new),
                }.items():
                    agents = {f"learned ${price}": policy.at(price) for price in at_home.prices}
                    runs[kind].append(bench(agents, env=env.on(played), repeats=self.repeats // 2 or 1))
        for kind, played_away in runs.items():
            yield [name, *kind, *at_home.kept_by(Results(name, played_away))]

    def _trained(self, folder: str, env: CodeGymV1Env, seed: int) -> PricedPolicy:
        train(own := self.out / f"{folder}-seed-{seed}", env=env, seed=seed)
        return PricedPolicy.load(own / "policy.npz")


@cache
def env_of(name: Name, models: tuple[str, ...] | None = None) -> CodeGymV1Env:
    problems, visible, *_ = CONDITIONS[name]
    tape = f"adaptivellm-{problems.rstrip('+')}"
    return CodeGymV1Env(problems, models=models, tape=tape, visible=visible, budget=12, all_or_nothing=True)


class Results(TradeOffs):
    def __init__(self, name: Name, runs: Sequence[Run]) -> None:
        self.name, env = name, env_of(name)
        untested = {id for id in env.problem_ids if not _shows_a_test(env, id)}
        episodes = [row for run in runs for row in run.episodes]
        for row in episodes:
            # With no test to pass, Best-of-N submits its first sample, and is not charged for the rest.
            if row["agent"] == REFERENCE and row["problem"] in untested:
                row["dollars"] = row["steps"][0]["dollars"]
        super().__init__(episodes, env.problem_ids, CONDITIONS[name].prices)

    def curve(self, method: str) -> Floats:
        if method == "ceiling":
            return np.array([ceiling(env_of(self.name), price) for price in self.prices])
        return super().curve(method)

    def reach_line(self) -> list[str]:
        shares = [
            self.reach(self.curve(each), REFERENCE, SLACK) for each in ("cascade", "learned", "ceiling")
        ]
        return [self.name, _point(self.means[REFERENCE].mean(0)), *map(percent, shares)]

    def lead_line(self) -> list[str]:
        leads = self.lead_over("cascade")
        return [self.name, interval(leads), interval(leads[:, 1::2]), f"{leads.mean(1).min():+.3f}"]

    def price_lines(self) -> Iterator[list[str]]:
        curves = [self.curve(method) for method in ("best single", "cascade", "learned", "ceiling")]
        for price, lead, *points in zip(self.prices, self.lead_over("cascade"), *curves, strict=True):
            yield [self.name, str(price), *map(_point, points), interval(lead)]

    def kept_by(self, away: TradeOffs) -> list[str]:
        here, there = (self.reach(each.curve("learned"), REFERENCE, SLACK) for each in (self, away))
        kept = max(1 - there, 0) / (1 - here)
        return [percent(there), f"{kept:.0%}", interval(away.returns("learned") - self.returns("cascade"))]


def _shows_a_test(env: CodeGymV1Env, problem: str) -> bool:
    env.reset(options={"problem": problem})
    return bool(env.state.problem.tests)


def _point(solved_and_dollars: Floats) -> str:
    return f"{solved_and_dollars[0]:.3f}, {1000 * solved_and_dollars[1]:.3g}"


if __name__ == "__main__":
    sys.exit(run_command(PricedPolicies))
