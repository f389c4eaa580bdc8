"""The hand-written rivals of a policy, tuned on the same problems: the best model, a cascade and a plan."""

import copy
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from codegym.env.env import CodeGymV1Env
from codegym.env.vector import catalogue_of
from codegym.search.cost import Cost
from codegym_agents.cascade import Cascade
from codegym_agents.plan import Plan

ORDERS = 16
"""In which each problem's pools are drawn."""
LONGEST_PLAN = 24

Stages = tuple[tuple[int, int], ...]
"""The fresh move of each model, and its tries."""
Path = tuple[tuple[int, int], ...]
"""From the root to a node: each move, and which try of it."""
Candidate = TypeVar("Candidate")


class Column(NamedTuple):
    """The node at the end of a path, by episode."""

    child: Any
    exists: Any
    rank: Any
    """The env's rule submits the first of the highest."""
    worth: Any
    other_prices: Any
    dollars: Any


class Rivals:
    """Tunes on the problems of a complete tape, at a price of a dollar."""

    def __init__(self, env: CodeGymV1Env) -> None:
        self._rules, self._moves, self._catalogue = env.setup.rules, env.setup.rules.moves, catalogue_of(env)
        self._ids, self._columns = env.problem_ids, dict[Path, Column]()
        self._roots = self._catalogue.roots.repeat(ORDERS)
        self._most = (
            self._catalogue.tries[self._catalogue.roots].max(0).clip(max=env.settings.budget).tolist()
        )
        self._fresh = [
            move
            for move, each in enumerate(self._moves.table)
            if each.operator.name == "expand" and self._most[move]
        ]
        self._makers = [move.model for move in self._moves.table]

    def on(self, problem_ids: Collection[str]) -> Self:
        part = copy.copy(self)
        chosen = np.isin(self._ids, list(problem_ids))
        part._roots, part._columns = self._catalogue.roots[chosen].repeat(ORDERS), {}
        return part

    def best_single(self, dollar_price: float) -> Cascade:
        choices = [((move, tries),) for move in self._fresh for tries in range(self._most[move] + 1)]
        return self._cascade(
            max(choices, key=lambda each: self._return(_spelled_out(each), dollar_price), default=())
        )

    def best_cascade(self, dollar_price: float) -> Cascade:
        """Climbs from no tries and from one each, by changing a model's tries or its place in the order."""
        return self._cascade(self._best_stages(dollar_price))

    def best_plan(self, dollar_price: float) -> Plan:
        """Climbs from nothing and from the best cascade, by adding, dropping, changing or moving a move."""
        offered = sorted({*np.nonzero(self._catalogue.tries.any(0))[0].tolist()})
        # A fresh program may pay only together with what builds on it.
        firsts = self._fresh or self._moves.tries(0, None)
        pairs = [(fresh, move) for fresh in firsts for move in self._moves.tries(1, self._makers[fresh])]
        longest = min(self._rules.settings.budget, LONGEST_PLAN)

        def near(plan: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
            for at in range(len(plan) + 1):
                before, after = plan[:at], plan[at + 1 :]
                yield *before, *after
                yield *before, *after[:1], *plan[at : at + 1], *after[1:]
                for move in offered:
                    yield (*before, move, *after)[:longest]
                    yield (*before, move, *plan[at:])[:longest]
                for pair in pairs:
                    yield (*before, *pair, *plan[at:])[:longest]

        starts = (), _spelled_out(self._best_stages(dollar_price))[: self._rules.settings.budget]
        paths = self._paths(_climbed(starts, near, lambda plan: self._return(plan, dollar_price)))
        return Plan([([(), *paths].index(path[:-1]), self._moves.names[path[-1][0]]) for path in paths])

    def ceiling(self, dollar_price: float) -> tuple[float, float]:
        """The mean worth and dollars of an agent that sees each fresh program before it pays."""
        worth, prices, dollars = [np.zeros(len(self._roots))], [0.0 * self._roots], [0.0 * self._roots]
        for move in self._fresh:
            columns = [self._column(((move, turn),)) for turn in range(self._most[move])]
            worth += [each.worth for each in columns]
            prices += list(np.cumsum([each.other_prices for each in columns], 0))
            dollars += list(np.cumsum([each.dollars for each in columns], 0))
        best = (
            (np.array(worth) - prices - dollar_price * np.array(dollars)).argmax(0),
            np.arange(len(self._roots)),
        )
        return float(np.array(worth)[best].mean()), float(np.array(dollars)[best].mean())

    def _best_stages(self, dollar_price: float) -> Stages:
        def near(stages: Stages) -> Iterator[Stages]:
            for place, (move, tries) in enumerate(stages):
                rest = stages[:place] + stages[place + 1 :]
                for other in range(self._most[move] + 1):
                    yield *rest[:place], (move, other), *rest[place:]
                for other in range(len(stages)) if tries else ():
                    yield *rest[:other], (move, tries), *rest[other:]

        cheapest_first = sorted(self._fresh, key=lambda move: self._column(((move, 0),)).dollars.mean())
        starts = [tuple((move, tries) for move in cheapest_first) for tries in (0, 1)]
        by_moves = cache(lambda plan: self._return(plan, dollar_price))
        return _climbed(starts, near, lambda stages: by_moves(_spelled_out(stages)))

    def _paths(self, plan: Iterable[int]) -> list[Path]:
        """Any move but `expand` builds on the newest node on which it is on offer, or else on the root."""
        paths: list[Path] = []
        used: dict[tuple[Path, int], int] = {}
        for move in plan:
            for parent in [()] if move in self._fresh else [*reversed(paths), ()]:
                offer = self._moves.tries(len(parent), self._makers[parent[-1][0]] if parent else None)
                if (turn := used.get((parent, move), 0)) < max(offer.get(move, (0,))):
                    used[parent, move] = turn + 1
                    paths.append((*parent, (move, turn)))
                    break
            if len(paths) == self._rules.settings.budget:
                break
        return paths

    def _return(self, plan: Iterable[int], dollar_price: float) -> float:
        left, best, worth = np.zeros((3, len(self._roots)), np.float32)
        left += self._rules.settings.budget
        paid = 0.0
        for path in self._paths(plan):
            column, units = self._column(path), self._rules.units[path[-1][0]]
            is_drawn = (column.exists & (best < 2) & (left >= units)).astype(np.float32)
            left -= units * is_drawn
            paid += is_drawn @ column.other_prices + dollar_price * (is_drawn @ column.dollars)
            rank = column.rank * is_drawn
            np.copyto(worth, column.worth, where=rank > best)
            np.maximum(best, rank, out=best)
        return round(float(worth.sum() - paid) / len(worth), 6)

    def _column(self, path: Path) -> Column:
        if path not in self._columns:
            catalogue, (move, turn) = self._catalogue, path[-1]
            parents, exists = self._column(path[:-1])[:2] if path[:-1] else (self._roots, True)
            exists = exists & (catalogue.tries[parents, move] > turn)
            sizes = catalogue.size[parents, move]
            lots = np.random.default_rng([*np.ravel(path)[:-1]]).random(
                (len(sizes), max(sizes.max(), turn + 1))
            )
            order = np.where(np.arange(lots.shape[1]) < sizes[:, None], lots, 2).argsort(1)
            child = (catalogue.first[parents, move] + order[:, turn]) * exists
            cost = Cost(*(each[child] for each in catalogue.cost))
            numbers = (
                catalogue.visible_score[child] + catalogue.has_code[child],
                self._rules.worth(catalogue.score[child]),
                self._rules.price_of(cost._replace(dollars=0)) * exists,
                cost.dollars,
            )
            self._columns[path] = Column(child, exists, *(each.astype(np.float32) for each in numbers))
        return self._columns[path]

    def _cascade(self, stages: Stages) -> Cascade:
        return Cascade([(self._makers[move].label, tries) for move, tries in stages if tries])


def _spelled_out(stages: Stages) -> tuple[int, ...]:
    return tuple(move for move, tries in stages for _ in range(tries))


def _climbed(
    starts: Iterable[Candidate],
    near: Callable[[Candidate], Iterable[Candidate]],
    value: Callable[[Candidate], float],
) -> Candidate:
    value, tops = cache(value), []
    for here in starts:
        while (better := max([here, *near(here)], key=value)) != here:
            here = better
        tops.append(here)
    return max(tops, key=value)
