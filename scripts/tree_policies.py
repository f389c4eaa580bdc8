"""How the learned policy does on trees of strong models, and on models that it never saw."""

import gzip
import json
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from trade_offs import TradeOffs, interval, percent

from codegym import show
from codegym.cli import run_command
from codegym.env import CodeGymV1Env
from codegym.study import bench, import_samples, markdown_table
from codegym_agents import BestOfN, PricedPolicy, measure
from codegym_agents.training import Rivals, cross_validate

TAPE, FOLDS, PRICES, REPEATS = "livecodebench-repair", 4, (0.3, 1, 3, 10, 30), 5
REFERENCE = "best-of-n@gpt-4-turbo-2024-04-09"
MEASURED_ON, NEW_MODELS = 40, 8
# Of the table's other models, those that are no edition of the tape's, and have ten samples.
RELATED = "GPT-4-", "Turbo-0125", "Claude-3", "Mistral-Large", "DSCoder-33b-Ins", "WCoder-33B", "(n=1)"

Part = Literal["leads", "no-features", "one-model", "new-models"]


@dataclass
class TreePolicies:
    """Reads the folds of `codegym train --tape livecodebench-repair --folds 4`, or trains them."""

    parts: tuple[Part, ...] = get_args(Part)
    out: Path = Path("runs/trees")
    markets: int = 6
    """Sets of eight new models, each with prices of its own."""
    seed: int = 0
    """Fixes those."""

    def run(self) -> None:
        env = CodeGymV1Env(tape=TAPE)
        tables = {
            "leads": self._leads,
            "no-features": self._without_features,
            "one-model": self._one_model,
            "new-models": self._new_models,
        }
        for part in self.parts:
            header, *lines = tables[part](env)
            show(markdown_table(header, lines), "")
        show("The tokens are assumed, so dollars are estimates.")

    def _folds(self, env: CodeGymV1Env) -> Iterator[tuple[PricedPolicy, list[str]]]:
        """Each policy, with the problems that it never saw."""
        for fold in range(FOLDS):
            policy = PricedPolicy.load(self.out / f"fold-{fold}" / "policy.npz")
            yield policy, [id for id, problem in env.problems.items() if not policy.has_seen(problem)]

    def _leads(self, env: CodeGymV1Env) -> Iterator[list[str]]:
        episodes = cross_validate(self.out, FOLDS, env=env, dollar_prices=PRICES).episodes
        rivals, kinds = Rivals(env), defaultdict(set)
        for id, problem in env.problems.items():
            kinds[tuple(problem.features.values())].add(id)
        for _, unseen in self._folds(env):
            for kind in filter(set(unseen).intersection, kinds.values()):
                tuner = rivals.on(kind - set(unseen))
                plans = {f"plan for each kind ${price:g}": tuner.best_plan(price) for price in PRICES}
                episodes += bench(plans, env=env.on(sorted(kind & set(unseen))), repeats=REPEATS).episodes
        results = TradeOffs(episodes, env.problem_ids, PRICES)
        return _table(
            "the policy's mean return over", results, "best single", "cascade", "plan", "plan for each kind"
        )

    def _without_features(self, env: CodeGymV1Env) -> Iterator[list[str]]:
        folder = self.out.with_name(f"{self.out.name}-no-features")
        episodes = cross_validate(folder, FOLDS, tape=TAPE, features="none", dollar_prices=PRICES).episodes
        results = TradeOffs(episodes, env.problem_ids, PRICES)
        return _table("without features, its mean return over", results, "cascade", "plan")

    def _one_model(self, env: CodeGymV1Env) -> Iterator[list[str]]:
        yield ["one model, all ten samples free", "Best-of-10", "learned", "difference"]
        solved = {}
        for model in env.models:
            alone, episodes = CodeGymV1Env(tape=TAPE, models=[model]), []
            for policy, unseen in self._folds(env):
                episodes += bench(
                    {"wide": BestOfN, "learned": policy}, env=alone.on(unseen), repeats=2
                ).episodes
            means = TradeOffs(episodes, env.problem_ids).means
            solved[model] = np.array([means["wide"][:, 0], means["learned"][:, 0]])
        solved["the six dearest"] = np.mean([solved[model] for model in env.models[-6:]], 0)
        for model, (wide, learned) in solved.items():
            yield [model, f"{wide.mean():.3f}", f"{learned.mean():.3f}", interval(learned - wide)]

    def _new_models(self, env: CodeGymV1Env) -> Iterator[list[str]]:
        """The shipped policy has seen these problems, but none of these models. No feature is given."""
        rng, passes, leads = np.random.default_rng(self.seed), _other_models(), defaultdict(list)
        self.out.mkdir(parents=True, exist_ok=True)
        for market in range(self.markets):
            models = rng.choice(sorted(passes), NEW_MODELS, replace=False).tolist()
            prices = dict(
                zip(models, np.exp(rng.uniform(np.log(0.5), np.log(40), NEW_MODELS)).round(2), strict=True)
            )
            rows = (
                {
                    "task_id": id,
                    "model": model,
                    "passed": bool(rank < passes[model][id]),
                    "prompt_tokens": 500,
                    "completion_tokens": 400,
                }
                for id in env.problem_ids
                for model in models
                for rank in rng.permutation(10)
            )
            import_samples(rows, tape := self.out / f"market-{self.seed}-{market}.tape", prices=prices)
            new, ids = CodeGymV1Env(tape=tape, budget=10), rng.permutation(env.problem_ids).tolist()
            known, unseen = new.on(ids[:MEASURED_ON]), ids[MEASURED_ON:]
            policy, rivals = PricedPolicy.load().knowing(measure(known)), Rivals(known)
            makers = {"learned": policy.at, "cascade": rivals.best_cascade, "best single": rivals.best_single}
            agents = {f"{name} ${price:g}": make(price) for name, make in makers.items() for price in PRICES}
            results = TradeOffs(bench(agents, env=new.on(unseen)).episodes, unseen, PRICES)
            for rival in "cascade", "best single":
                leads[rival].append(dict(zip(unseen, results.lead_over(rival).mean(0), strict=True)))
        yield [f"after `measure` on {MEASURED_ON} problems, over", "mean return", "least in a market"]
        for rival, found in leads.items():
            by_problem = [
                np.mean(own) for id in env.problem_ids if (own := [each[id] for each in found if id in each])
            ]
            least = min(np.mean(list(each.values())) for each in found)
            yield [f"{rival}, tuned on those", interval(np.array(by_problem)), f"{least:+.3f}"]


def _other_models() -> dict[str, dict[str, int]]:
    """By model and problem, how many of ten programs pass."""
    with gzip.open(Path(os.environ["CODEGYM_DATA"], "livecodebench/performances_generation.json.gz")) as file:
        rows = json.load(file)["performances"]
    passes: dict[str, dict[str, int]] = defaultdict(dict)
    for row in rows:
        if not any(name in row["model"] for name in RELATED):
            passes[row["model"]][str(row["question_id"])] = round(row["pass@1"] / 10)
    return passes


def _table(title: str, results: TradeOffs, *rivals: str) -> Iterator[list[str]]:
    yield [title, "all problems", "every other one"]
    for rival in rivals:
        yield [rival, interval(leads := results.lead_over(rival)), interval(leads[:, 1::2])]
    reach = results.reach(results.curve("learned"), REFERENCE)
    yield ["its dollars at Best-of-10's share solved", percent(reach), ""]


if __name__ == "__main__":
    sys.exit(run_command(TreePolicies))
