"""A trained policy as an agent. It needs NumPy alone."""

import os
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from codegym.files import replacing
from codegym.problems import Problem
from codegym.search import Action, State
from codegym.search.cost import Cost
from codegym.search.moves import SUBMIT
from codegym.tape import digest
from codegym_agents.policy_files import (
    FORMAT_VERSION,
    PolicyError,
    Weights,
    check_sound,
    packed,
    read_policy,
)
from codegym_agents.priced.inputs import FEATURES, LEAST_TOLL, Inputs, Market, Scene, inputs
from codegym_agents.priced.network import Outputs, forward, weight_shapes
from codegym_agents.priced.profiles import Profile, with_guesses

PACKAGED_POLICY = Path(__file__).with_name("learned.npz")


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
            problems=sorted({*self.problems, *(problem.fingerprint for problem in problems)}),
            statements=sorted({*self.statements, *map(_statement, problems)}),
        )


@dataclass(frozen=True)
class PricedPolicy:
    """Picks the node, the move and the submission, at the env's price of a dollar or at its own."""

    weights: Weights
    profiles: dict[str, Profile]
    origin: Origin
    dollar_price: float | None = None
    _format: int = field(default=FORMAT_VERSION, repr=False)

    submits: ClassVar[bool] = True

    def at(self, dollar_price: float) -> Self:
        return replace(self, dollar_price=dollar_price)

    def knowing(self, profiles: Mapping[str, Profile], measured_on: Collection[Problem] = ()) -> Self:
        """With these profiles as well, which `measure` gives. It needs no more training."""
        origin = self.origin.having_seen(measured_on)
        return replace(self, profiles=self.profiles | dict(profiles), origin=origin)

    def has_seen(self, problem: Problem) -> bool:
        return problem.fingerprint in self.origin.problems or _statement(problem) in self.origin.statements

    def reset(self, rng: np.random.Generator) -> None:
        pass

    def act(self, state: State) -> Action:
        moves, operators = self._legal_moves(state), self.origin.operators
        given = self._inputs(state, moves)
        outputs = forward(self.weights, given, np)
        logits = np.array(
            [outputs.on_nodes[0, node, op] + outputs.on_models[0, model, op] for node, model, op in moves]
        )
        # It submits if that is likelier than all moves together, among which its chances may be spread.
        if not moves or outputs.stop[0] > np.logaddexp.reduce(logits):
            return Action(_best(state, outputs), SUBMIT)
        node, model, operator = moves[int(logits.argmax())]
        if given.log_toll[0, model] >= 0:  # no program repays a toll of 1, and training seldom meets one
            return Action(_best(state, outputs), SUBMIT)
        return Action(node, f"{operators[operator]}@{state.models[model]}")

    def choose(self, state: State) -> int:
        """The node that it would submit now."""
        return _best(state, forward(self.weights, self._inputs(state, []), np))

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(Path(path)) as file:
            file.write(self.to_bytes())

    def to_bytes(self) -> bytes:
        return packed(self._format, {"origin": asdict(self.origin), "profiles": self.profiles}, self.weights)

    @classmethod
    def load(cls, path: str | os.PathLike[str] = PACKAGED_POLICY) -> Self:
        return read_policy(path, cls.of)

    @classmethod
    def of(cls, header: dict[str, Any], weights: Weights) -> Self:
        if header["version"] == 1:
            raise ValueError("it has format 1, which knows no models")
        origin = Origin(**header["origin"])
        if origin.features != Origin([], [], [], []).features:
            raise ValueError("it was trained on other features than this codegym gives")
        check_sound(weights, weight_shapes(len(origin.operators), len(weights["model_bias"])))
        profiles = {model: Profile(*map(float, each)) for model, each in header["profiles"].items()}
        if not all(min(each) >= 0 and max(each[2:]) < 1 and sum(each) < np.inf for each in profiles.values()):
            raise ValueError("a model's profile is out of range")
        return cls(weights, profiles, origin, _format=header["version"])

    def _legal_moves(self, state: State) -> list[tuple[int, int, int]]:
        """The places of each one's node, model and operator. Its scores for others would mean nothing."""
        operators, (on_root, below) = self.origin.operators, self.origin.practised
        if not set(on_root) & set(state.operators):
            raise PolicyError(f"The policy begins with {on_root}, and the env has {list(state.operators)}.")
        places = [*product([0], on_root), *product(range(1, len(state.nodes)), below)]
        return [
            (node, place, operators.index(operator))
            for place, model in enumerate(state.models)
            for node, operator in places
            if state.allows(node, f"{operator}@{model}")
        ]

    def _inputs(self, state: State, moves: list[tuple[int, int, int]]) -> Inputs:
        observation, nodes, models = state.observation, state.nodes, state.models
        market = Market(state.prices, with_guesses(self.profiles, state.prices))
        dollar_price = state.price_of(Cost(dollars=1)) if self.dollar_price is None else self.dollar_price
        observation["nodes"] = observation["nodes"][: len(nodes)]
        scene = Scene(
            {part: array[None] for part, array in observation.items()},
            np.array([[models.index(node.model) for node in nodes[1:]]], np.int64),
            np.bincount([model for _, model, _ in moves], minlength=len(models))[None] > 0,
            market.known[None],
            np.array([state.tokens]),
            # It was never trained on free samples, and should still prefer the cheaper of two equals.
            np.array([max(dollar_price, market.dearest and LEAST_TOLL / market.dearest)]),
            np.array([state.budget_left if self._format > 2 else np.inf]),
        )
        return inputs(scene, state.features, market, state.price_of)


def _statement(problem: Problem) -> str:
    return digest(problem.id, problem.entry_point, problem.description.strip())[:16]


def _best(state: State, outputs: Outputs) -> int:
    programs = [node.index for node in state.nodes if node.attempt.is_answer]
    return max(programs, key=lambda node: outputs.worth[0, node], default=0)
