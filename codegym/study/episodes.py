"""Plays one episode, and writes down what happened."""

import copy
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import accumulate, product
from typing import Any, NamedTuple, Self

import numpy as np

from codegym.env import CodeGymEnv
from codegym.search import Agent, Node
from codegym.search.bloat.operator import SHOWN_EXAMPLES
from codegym.search.workbench import Workbench
from codegym.tape import digest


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

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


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

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        row = cls(**fields)
        return replace(row, steps=tuple(Step(**step) for step in fields["steps"]))

    @property
    def key(self) -> tuple[str, str, int]:
        return self.problem, self.agent, self.repeat

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def score_within(self, limit: float) -> float:
        """The score, had the episode ended after its last step that fits in this many tokens."""
        if limit >= self.tokens:
            return self.score
        programs = [step for step in self._steps_within(limit) if step.result != "no code"]
        return max(programs, key=lambda step: step.visible_score).score if programs else 0.0

    def tokens_within(self, limit: float) -> int:
        return sum(step.tokens for step in self._steps_within(limit))

    def tokens_under_cap(self, cap: int) -> int:
        """What it would have spent with this `token_cap`, which pays for the step that reaches it."""
        totals = accumulate(step.tokens for step in self.steps)
        return next((total for total in totals if total >= cap), self.tokens)

    def _steps_within(self, limit: float) -> tuple[Step, ...]:
        return self.steps[: bisect_right(list(accumulate(step.tokens for step in self.steps)), limit)]


class Played(NamedTuple):
    row: EpisodeRow
    details: list[dict[str, Any]]
    """For each of its steps."""


@dataclass(frozen=True)
class Match:
    """An episode that is yet to be played, on any thread or machine."""

    env: CodeGymEnv
    make_agent: Callable[[], Agent]
    problem: str
    agent: str
    repeat: int
    seed: int

    def play(self, on_step: Callable[[], None] = lambda: None) -> Played:
        env = copy.copy(self.env)  # it shares the tape and the judge, and has an episode of its own
        row = play(env, self.make_agent(), self.agent, self.problem, self.repeat, self.seed, on_step)
        return Played(row, [details(node) for node in env.state.nodes[1:]])


def play(
    env: CodeGymEnv,
    agent: Agent,
    name: str,
    problem: str,
    repeat: int = 0,
    seed: int = 0,
    on_step: Callable[[], None] = lambda: None,
) -> EpisodeRow:
    """The agent's randomness depends on the arguments alone, and not on what ran before."""
    env.reset(options={"problem": problem, "repeat": repeat})
    agent.reset(np.random.default_rng(int(digest(seed, problem, repeat), 16)))
    terminated, masked_actions = False, 0
    while not terminated:
        _, _, terminated, _, info = env.step(agent.act(env.state))
        masked_actions += info["masked"]
        on_step()

    workbench = env.setup.workbench(env.setup.problem(problem))
    nodes = env.state.nodes[1:]
    return EpisodeRow(
        agent=name,
        repeat=repeat,
        estimated_tokens=any(reply.estimated for node in nodes for _, reply in node.attempt.exchanges),
        masked_actions=masked_actions,
        steps=tuple(_step(node, workbench) for node in nodes),
        **{key: value for key, value in info.items() if key not in ("masked", "is_success")},
    )


def mean_return(env: CodeGymEnv, agent: Agent, repeats: int) -> float:
    """Over all the env's problems. Quicker than `play`, since it writes nothing down."""
    total, rng = 0.0, np.random.default_rng(0)
    for problem, repeat in product(env.problem_ids, range(repeats)):
        env.reset(options={"problem": problem, "repeat": repeat})
        agent.reset(rng)
        terminated = False
        while not terminated:
            _, reward, terminated, _, _ = env.step(agent.act(env.state))
            total += reward
    return total / (len(env.problem_ids) * repeats)


def _step(node: Node, workbench: Workbench) -> Step:
    attempt = node.attempt
    return Step(
        parent=node.parent,
        operator=node.operator,
        result=attempt.result,
        visible_score=attempt.score,
        score=workbench.final_score(node.program),
        samples=len(attempt.exchanges),
        prompt_tokens=attempt.prompt_tokens,
        completion_tokens=attempt.completion_tokens,
        cut_off=attempt.cut_off,
        details=digest(details(node)),
    )


def details(node: Node) -> dict[str, Any]:
    bloated = node.attempt.draft.bloated
    return {
        "exchanges": [
            {
                "prompt": request.messages[-1].content if request.messages else "",
                "reply": request.prefill + reply.text,
            }
            for request, reply in node.attempt.exchanges
        ],
        "program": node.program,
        "bloated": bloated.listing(SHOWN_EXAMPLES) if bloated else "",
        "outcomes": [[outcome.verdict.value, outcome.output] for outcome in node.outcomes],
    }
