"""What a run keeps of an episode."""

from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any, Literal, Self

from codegym.search import ROOT
from codegym.search.cost import Cost

Unit = Literal["samples", "tokens", "dollars"]

# What format 1 of a run folder lacks.
NEW_IN_A_STEP = "model", "dollars", "choice"
NEW_IN_A_ROW = "dollars", "submitted", "refused"


@dataclass(frozen=True)
class Step:
    """An action that made a node. The n-th step made node n."""

    parent: int
    operator: str
    result: str
    visible_score: float
    score: float
    """What the episode would have scored with this program. No agent saw it."""
    samples: int
    prompt_tokens: int
    completion_tokens: int
    cut_off: bool
    details: str
    """The id under which a run folder keeps the node's prompts, replies, program and verdicts."""
    model: str = ""
    dollars: float | None = None
    """None if the model has no price."""
    choice: int | None = None
    """The node that the episode's own rule would have submitted after this step."""

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    @property
    def cost(self) -> Cost:
        return Cost(self.samples, self.prompt_tokens, self.completion_tokens, self.dollars or 0.0)

    @property
    def counted_as(self) -> str:
        """On the root, `append` asks for a fresh program."""
        return "expand" if self.parent == ROOT and self.operator == "append" else self.operator


@dataclass(frozen=True)
class EpisodeRow:
    """A line of episodes.jsonl."""

    problem: str
    agent: str
    repeat: int
    score: float
    visible_score: float
    best_score: float
    """The best that any program in the tree would have scored."""
    held_out: bool
    ending: str
    rollouts: int
    samples: int
    prompt_tokens: int
    completion_tokens: int
    estimated_tokens: bool
    masked_actions: int
    solution: str
    steps: tuple[Step, ...]
    dollars: float | None = None
    """None if a model has no price."""
    submitted: int | None = None
    """The node."""
    refused: list[str] = field(default_factory=list)
    """Sampling settings that a server did not take, so that they were not in force."""

    @classmethod
    def from_json(cls, fields: dict[str, Any], model: str = "") -> Self:
        """`model` is for format 1, whose runs had one, and always submitted the best visible program."""
        steps = [{"model": model} | step for step in fields["steps"]]
        best = ROOT
        for node, step in enumerate(steps, start=1):
            if step["result"] != "no code" and (
                not best or step["visible_score"] > steps[best - 1]["visible_score"]
            ):
                best = node
            if step.get("choice") is None:
                step["choice"] = best
        whole: dict[str, Any] = {"submitted": best, **fields, "steps": tuple(Step(**step) for step in steps)}
        row = cls(**whole)
        numbers = row.score, row.visible_score, row.repeat, row.samples, row.tokens, row.dollars or 0
        if not all(isinstance(each, int | float) for each in (*numbers, *(step.score for step in row.steps))):
            raise ValueError("a score or a count is no number")
        return row

    def to_json(self, version: int = 2) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        fields["steps"] = [dict(vars(step)) for step in self.steps]
        if version == 1:
            for each, names in (fields, NEW_IN_A_ROW), *((step, NEW_IN_A_STEP) for step in fields["steps"]):
                for name in names:
                    del each[name]
        return fields

    @property
    def key(self) -> tuple[str, str, int]:
        return self.problem, self.agent, self.repeat

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    @cached_property
    def running_costs(self) -> list[Cost]:
        """Before the first step, and after each."""
        return list(accumulate((step.cost for step in self.steps), initial=Cost()))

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
        return self.score_after(self._steps_within(limit, unit))

    def spent_within(self, limit: float, unit: Unit = "tokens") -> float:
        return float(getattr(self.running_costs[self._steps_within(limit, unit)], unit))

    def tokens_under_cap(self, cap: int) -> int:
        """What it would have spent with this `token_cap`, which pays for the step that reaches it."""
        return next((cost.tokens for cost in self.running_costs[1:] if cost.tokens >= cap), self.tokens)

    def _steps_within(self, limit: float, unit: Unit) -> int:
        return max(bisect_right(self.running_costs, limit, key=lambda cost: getattr(cost, unit)) - 1, 0)
