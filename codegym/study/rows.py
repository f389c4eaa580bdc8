"""What a run keeps of an episode."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from operator import attrgetter
from typing import Annotated, Any, Literal, Self

import msgspec

from codegym.search import ROOT

Unit = Literal["samples", "tokens", "dollars"]
UNITS: tuple[Unit, ...] = ("samples", "tokens", "dollars")
PRICES = ("sample_price", "token_price", "dollar_price")

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
Dollars = Annotated[float, msgspec.Meta(ge=0, le=2**53)]


@dataclass(frozen=True, slots=True)
class Step:
    """An action that made a node. The n-th step made node n."""

    parent: Count
    operator: str
    result: str
    visible_score: Share
    score: Share
    """What the episode would have scored with this program. No agent saw it."""
    samples: Count
    prompt_tokens: Count
    completion_tokens: Count
    cut_off: bool
    details: str
    """The id under which a run folder keeps the node's prompts, replies, program and verdicts."""
    model: str = ""
    dollars: Dollars | None = None
    """None if the model has no price."""
    choice: Count | None = None
    """The node that the episode's own rule would have submitted after this step."""
    refused: tuple[str, ...] = ()
    """Sampling settings that its model's server did not take."""

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    @property
    def counted_as(self) -> str:
        """On the root, `append` asks for a fresh program."""
        return "expand" if self.parent == ROOT and self.operator == "append" else self.operator


@dataclass(frozen=True, slots=True)
class EpisodeRow:
    """A line of episodes.jsonl."""

    problem: str
    agent: str
    repeat: Count
    score: Share
    visible_score: Share
    best_score: Share
    """The best that any program in the tree would have scored."""
    held_out: bool
    ending: str
    rollouts: Count
    samples: Count
    prompt_tokens: Count
    completion_tokens: Count
    estimated_tokens: bool
    masked_actions: Count
    solution: str
    steps: tuple[Step, ...]
    dollars: Dollars | None = None
    """None if a model has no price."""
    submitted: Count | None = None
    """The node."""
    refused: list[str] = field(default_factory=list)
    """Sampling settings that a server did not take, so that they were not in force."""
    filtered: Count = 0
    """How many of its samples a server's content filter ended or withheld."""
    reasoned: bool = False
    """Whether a model reasoned before it answered."""

    earned: float | None = field(default=None, kw_only=True)
    """The return: the score less the prices. Its key is `return`."""

    @classmethod
    def from_json(cls, fields: dict[str, Any], model: str = "", settings: Mapping[str, Any] = {}) -> Self:
        """`model` is for format 1, whose runs had one. The run's `settings` give an older row its return."""
        fields = dict(fields)
        fields["earned"] = fields.pop("return") if "return" in fields else _return_of(fields, settings)
        row = msgspec.convert(fields if "submitted" in fields else _from_format_1(fields, model), cls)
        if not fields.keys() <= (known := cls.__dataclass_fields__.keys()):  # resuming would drop the rest
            raise ValueError(f"an episode has no {min(fields.keys() - known)!r}")
        if (row.submitted or ROOT) > len(row.steps) or any(
            step.parent >= node or (step.choice or ROOT) > node
            for node, step in enumerate(row.steps, start=1)
        ):
            raise ValueError("it names a node that was not made yet")
        return row

    def to_json(self) -> dict[str, Any]:
        fields = _fields_of(self)
        fields["return"] = fields.pop("earned")
        fields["steps"] = [_fields_of(step) | {"refused": list(step.refused)} for step in self.steps]
        return fields

    @property
    def key(self) -> tuple[str, str, int]:
        return self.problem, self.agent, self.repeat

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def running(self, unit: Unit) -> list[float]:
        """What it had spent after each step. Only a priced episode knows its dollars."""
        return list(accumulate(map(attrgetter(unit), self.steps)))

    def spent(self, unit: Unit) -> float:
        return float(getattr(self, unit) or 0)

    def score_after(self, steps: int) -> float:
        """The score, had the episode ended after so many steps."""
        if steps >= len(self.steps):
            return self.score
        choice = self.steps[steps - 1].choice if steps else ROOT
        return self.steps[choice - 1].score if choice else 0.0

    def score_within(self, limit: float, unit: Unit = "tokens") -> float:
        """The score, had the episode ended after its last step that fits in the limit."""
        return self.score_after(bisect_right(self.running(unit), limit))


def _fields_of(record: Step | EpisodeRow) -> dict[str, Any]:
    return {name: getattr(record, name) for name in record.__dataclass_fields__}


def _return_of(fields: dict[str, Any], settings: Mapping[str, Any]) -> float:
    spent = (
        fields["samples"],
        fields["prompt_tokens"] + fields["completion_tokens"],
        fields.get("dollars") or 0,
    )
    paid = sum(
        settings[name] * amount for name, amount in zip(PRICES, spent, strict=True) if settings.get(name)
    )
    return float((fields["score"] == 1 if settings.get("all_or_nothing") else fields["score"]) - paid)


def _from_format_1(fields: dict[str, Any], model: str) -> dict[str, Any]:
    """Its episodes always submitted the best visible program."""
    best = ROOT
    steps: list[dict[str, Any]] = []
    for node, step in enumerate(fields["steps"], start=1):
        if step["result"] != "no code" and (
            not best or step["visible_score"] > steps[best - 1]["visible_score"]
        ):
            best = node
        steps.append({"model": model, "choice": best} | step)
    return fields | {"submitted": best, "steps": steps}
