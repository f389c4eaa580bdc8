"""The hand-written rivals of a policy, tuned on the same problems: a cascade, and the best single model."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from codegym.env.env import CodeGymV1Env
from codegym.search.cost import Cost
from codegym_agents.cascade import Cascade

ORDERS = 16
"""In which each problem's pools are drawn."""

Plan = tuple[tuple[int, int], ...]
"""The place of each model, and its tries."""


class FreshDraws:
    """The fresh programs of a complete tape, by episode, model and turn."""

    def __init__(self, env: CodeGymV1Env) -> None:
        self._rules, self._models, rng = env.setup.rules, env.models, np.random.default_rng(0)
        self._budget, moves = env.setup.settings.budget, self._rules.moves
        sources = [env.setup.sources.of(problem) for problem in env.setup.problems.values()]
        columns = [moves.column(f"expand@{model}") for model in self._models]
        openings = [
            sources[0].root.openings.get(column or 0) if column is not None else None for column in columns
        ]
        self._most = [min(opening.tries, self._budget) if opening else 0 for opening in openings]
        table = np.zeros((7, len(sources), ORDERS, len(columns), max(self._most)))
        for row, source in enumerate(sources):
            for model, (column, opening) in enumerate(zip(columns, openings, strict=True)):
                if column is not None and opening:
                    children = (source.child(source.root, column, 0, index) for index in range(opening.size))
                    pool = [
                        (c.score, c.attempt.score, c.attempt.is_answer, *c.attempt.cost) for c in children
                    ]
                    orders = rng.random((ORDERS, opening.size)).argsort(1)[:, : self._most[model]]
                    table[:, row, :, model, : self._most[model]] = np.array(pool).T[:, orders]
        score, self._visible, self._has_code, *cost = table.reshape(7, -1, *table.shape[3:])
        self._worth, self._cost = self._rules.worth(score), Cost(*cost)

    def best_single(self, dollar_price: float) -> Cascade:
        plans = [((model, tries),) for model, most in enumerate(self._most) for tries in range(most + 1)]
        return self._cascade(max(plans, key=lambda plan: self._mean_return(plan, dollar_price)))

    def best_cascade(self, dollar_price: float) -> Cascade:
        """Climbs from no tries and from one each, by changing a model's tries or its place in the order."""
        cheapest_first = self._cost.dollars[:, :, 0].mean(0).argsort(kind="stable").tolist()
        tops = []
        for tries in 0, 1:
            plan = tuple((model, min(tries, self._most[model])) for model in cheapest_first)
            while (
                better := max(
                    [plan, *self._near(plan)], key=lambda each: self._mean_return(each, dollar_price)
                )
            ) != plan:
                plan = better
            tops.append(plan)
        return self._cascade(max(tops, key=lambda plan: self._mean_return(plan, dollar_price)))

    def ceiling(self, dollar_price: float) -> tuple[float, float]:
        """The mean worth and dollars of an agent that sees each fresh program before it pays."""
        costs = Cost(*(column.cumsum(2).reshape(len(column), -1) for column in self._cost))
        returns = self._worth.reshape(costs.dollars.shape) - self._price(costs, dollar_price)
        best, pays = (np.arange(len(returns)), returns.argmax(1)), returns.max(1) > 0
        return float((self._worth.reshape(returns.shape)[best] * pays).mean()), float(
            (costs.dollars[best] * pays).mean()
        )

    def _near(self, plan: Plan) -> Iterator[Plan]:
        for place, (model, tries) in enumerate(plan):
            rest = plan[:place] + plan[place + 1 :]
            for other in range(self._most[model] + 1):
                yield *rest[:place], (model, other), *rest[place:]
            for other in range(len(plan)) if tries else ():
                yield *rest[:other], (model, tries), *rest[other:]

    def _mean_return(self, plan: Plan, dollar_price: float) -> float:
        turns = [(model, turn) for model, tries in plan for turn in range(tries)][: self._budget]
        if not turns:
            return 0.0
        at: Any = (slice(None), *map(list, zip(*turns, strict=True)))
        passes = self._visible[at] == 1
        is_drawn = passes.cumsum(1) - passes == 0
        submitted = np.where(is_drawn, self._visible[at] + self._has_code[at], -1).argmax(1)
        spent = Cost(*((column[at] * is_drawn).sum(1) for column in self._cost))
        worth = self._worth[at][np.arange(len(submitted)), submitted]
        return float((worth - self._price(spent, dollar_price)).mean())

    def _price(self, cost: Cost, dollar_price: float) -> Any:
        return self._rules.price_of(cost._replace(dollars=0)) + dollar_price * cost.dollars

    def _cascade(self, plan: Plan) -> Cascade:
        return Cascade([(self._models[model], tries) for model, tries in plan if tries])
