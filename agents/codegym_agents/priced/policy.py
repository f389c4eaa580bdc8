"""A trained policy as an agent. It needs NumPy alone."""

import os
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from codegym.files import replacing
from codegym.problems import Problem
from codegym.search import ROOT, Action, State, best_visible
from codegym.search.cost import Cost
from codegym.search.moves import SUBMIT
from codegym.tape import digest
from codegym_agents.policy_files import (
    PolicyError,
    Weights,
    check_sound,
    packed,
    read_policy,
)
from codegym_agents.priced.inputs import FEATURES, LEAST_TOLL, Inputs, Scene, inputs
from codegym_agents.priced.market import Market, known_features
from codegym_agents.priced.network import forward, weight_shapes, widened, worth_of
from codegym_agents.priced.profiles import Profile, with_guesses

PACKAGED_POLICY = Path(__file__).with_name("learned.npz")
BENEFIT_OF_DOUBT = np.e
"""How many times more than its profile says a move may be worth."""


@dataclass(frozen=True)
class Origin:
    """What a policy was trained on."""

    operators: list[str]
    practised: list[list[str]]
    """The operators that training allowed on the root, and below it."""
    settings: list[dict[str, Any]]
    """Of each env."""
    problems: list[str]
    """The fingerprint of each one's tests."""
    statements: list[str] = field(default_factory=list)
    """A digest of each one's words, which a set with more tests shares."""
    steps: int = 0
    features: dict[str, list[str]] = field(default_factory=lambda: {k: list(v) for k, v in FEATURES.items()})

    def having_seen(self, problems: Collection[Problem]) -> Self:
        return replace(
            self,
            problems=sorted(
                {*self.problems, *(problem.fingerprint for problem in problems if problem.tests)}
            ),
            statements=sorted({*self.statements, *map(_statement, problems)}),
        )


@dataclass(frozen=True)
class PricedPolicy:
    """Picks the node, the move and the submission, at the env's price of a dollar or at its own."""

    weights: Weights
    profiles: dict[str, Profile]
    origin: Origin
    dollar_price: float | None = None
    _prices_budget: bool = field(default=True, repr=False)
    """False for one that was trained as if the budget had no end."""
    _markets: dict[object, Market] = field(default_factory=dict, init=False, repr=False, compare=False)

    submits: ClassVar[bool] = True

    def at(self, dollar_price: float) -> Self:
        return replace(self, dollar_price=float(dollar_price))

    def knowing(self, profiles: Mapping[str, Profile], measured_on: Collection[Problem] = ()) -> Self:
        """With these profiles as well, which `measure` gives. It needs no more training."""
        origin = self.origin.having_seen(measured_on)
        return replace(self, profiles=self.profiles | dict(profiles), origin=origin)

    def has_seen(self, problem: Problem) -> bool:
        return problem.fingerprint in self.origin.problems or _statement(problem) in self.origin.statements

    def reset(self, rng: np.random.Generator) -> None:
        pass

    def act(self, state: State) -> Action:
        legal, operators = self._legal_moves(state), self.origin.operators
        given = self._inputs(state, legal.sum(0))
        outputs = forward(self.weights, given, np)
        if legal.any():
            logits = np.where(legal, outputs.on_nodes[0, :, None] + outputs.on_models, -np.inf)
            node, model, operator = np.unravel_index(logits.argmax(), logits.shape)
            # It submits if that is likelier than all moves together, among which its chances may be spread.
            goes_on = outputs.stop[0] <= np.logaddexp.reduce((logits - outputs.crowding)[legal])
            odds = (given.move_odds + given.promise)[0, model, operator]
            if goes_on and np.exp(given.log_toll[0, model, operator]) < self._most_gain(state, odds):
                return Action(int(node), f"{operators[operator]}@{state.models[model]}")
        return Action(_best(state, outputs.worth), SUBMIT)

    def choose(self, state: State) -> int:
        """The node that it would submit now."""
        if sum(node.attempt.is_answer for node in state.nodes) < 2:
            return best_visible(state)
        closed = np.zeros((len(state.models), len(self.origin.operators)))
        return _best(state, worth_of(self.weights, self._inputs(state, closed))[0])

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(Path(path)) as file:
            file.write(self.to_bytes())

    def to_bytes(self) -> bytes:
        header = {
            "origin": asdict(self.origin),
            "profiles": self.profiles,
            "prices_budget": self._prices_budget,
        }
        return packed(header, self.weights)

    @classmethod
    def load(cls, path: str | os.PathLike[str] = PACKAGED_POLICY) -> Self:
        return read_policy(path, cls.of)

    @classmethod
    def of(cls, header: dict[str, Any], weights: Weights) -> Self:
        if header["version"] == 1:
            raise ValueError("it has format 1, which knows no models")
        origin = Origin(**header["origin"])
        if header["version"] < 4:
            shapes = weight_shapes(len(origin.operators), len(weights["model_bias"]))
            weights |= {name: np.zeros(shapes[name], np.float32) for name in ("move_out", "curves")}
        weights = widened(weights, origin.features)
        check_sound(weights, weight_shapes(len(origin.operators), len(weights["model_bias"])))
        profiles = {model: Profile.of(each) for model, each in header["profiles"].items()}
        origin = replace(origin, features=Origin([], [], [], []).features)
        return cls(
            weights, profiles, origin, _prices_budget=header.get("prices_budget", header["version"] > 2)
        )

    def _most_gain(self, state: State, odds: float) -> float:
        """Training seldom meets a toll of 1 or a long run of failures, so this bound has the last word."""
        if not self.weights["curves"][0]:
            return 1
        # Any move may lead to partial credit, but all together must not cost more than is left to win.
        partial = min(BENEFIT_OF_DOUBT * self._market(state).partial.max(), 1)
        in_part = partial * (1 - state.value(ROOT)) / len(state.nodes)
        return float(min(max(BENEFIT_OF_DOUBT * np.exp(odds), in_part), 1))

    def _market(self, state: State) -> Market:
        terms = state.features["problem"], state.operators, not state.all_or_nothing
        if (offer := (*state.prices.items(), terms)) not in self._markets:
            profiles = with_guesses(self.profiles, state.prices)
            self._markets[offer] = Market(state.prices, profiles, self.origin.operators, *terms)
        return self._markets[offer]

    def _legal_moves(self, state: State) -> NDArray[np.bool_]:
        """By node, model and operator, those that it has practised. Its other scores mean nothing."""
        operators, (on_root, below) = self.origin.operators, self.origin.practised
        if not set(on_root) & set(state.operators):
            raise PolicyError(f"The policy begins with {on_root}, and the env has {list(state.operators)}.")
        masks = state.masks
        legal = np.zeros((*masks.shape[:2], len(operators)), bool)
        for place, name in enumerate(operators):
            if name in state.operators:
                nodes = slice(name not in on_root, None if name in below else 1)
                legal[nodes, :, place] = masks[nodes, :, state.operators.index(name)]
        return legal

    def _inputs(self, state: State, open_nodes: NDArray[Any]) -> Inputs:
        observation, nodes, models, operators = (
            state.observation,
            state.nodes,
            state.models,
            self.origin.operators,
        )
        market = self._market(state)
        features = known_features(state.problem, state.features["problem"], observation.get("problem"))
        dollar_price = state.price_of(Cost(dollars=1)) if self.dollar_price is None else self.dollar_price
        observation["nodes"] = observation["nodes"][: len(nodes)]
        scene = Scene(
            {part: array[None] for part, array in observation.items()},
            np.array([[models.index(node.model) for node in nodes[1:]]], np.int64),
            np.array(
                [[operators.index(node.operator) if node.operator in operators else 0 for node in nodes[1:]]],
                np.int64,
            ),
            open_nodes[None],
            market.outlook(features[None], market.known[None], np.ones((1, len(models)))),
            np.array([state.tokens]),
            # It was never trained on free samples, and should still prefer the cheaper of two equals.
            np.array([max(dollar_price, market.dearest and LEAST_TOLL / market.dearest)]),
            np.array([state.budget_left if self._prices_budget else np.inf]),
        )
        return inputs(scene, state.features, market, state.price_of)


def _statement(problem: Problem) -> str:
    return digest(problem.id, problem.entry_point, problem.description.strip())[:16]


def _best(state: State, worth: Any) -> int:
    programs = [node.index for node in state.nodes if node.attempt.is_answer]
    return max(programs, key=lambda node: worth[0, node], default=0)
