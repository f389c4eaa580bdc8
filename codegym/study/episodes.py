"""Plays one episode, and writes down what happened."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, SupportsFloat, cast
from weakref import WeakKeyDictionary

import gymnasium
import numpy as np

from codegym.env.env import CodeGymV1Env, Info
from codegym.search import STOP, Agent, Attempt
from codegym.search.settings import SettingsError
from codegym.search.source import Child
from codegym.study.details import details_id
from codegym.study.rows import EpisodeRow, Step
from codegym.study.stock_policy import StockPolicy
from codegym.tape import digest

Wrapper = Callable[[gymnasium.Env[Any, Any]], gymnasium.Env[Any, Any]]
# A match names its problem and its draws, and seeding a generator for each would take a tenth of a replay.
_UNUSED_DICE = np.random.default_rng(0)


class Played(NamedTuple):
    row: EpisodeRow
    attempts: list[Attempt]
    """For each of its steps."""


@dataclass(frozen=True)
class Match:
    """An episode that is yet to be played, on any thread or machine."""

    env: CodeGymV1Env
    make_agent: Callable[[], Agent]
    problem: str
    agent: str
    repeat: int
    seed: int
    wrappers: Sequence[Wrapper] = ()

    def play(self, on_step: Callable[[], None] = lambda: None) -> Played:
        env = copy.copy(self.env)  # it shares the tape and the judge, and has an episode of its own
        env.np_random = _UNUSED_DICE
        row = play(
            env, self.make_agent(), self.agent, self.problem, self.repeat, self.seed, on_step, self.wrappers
        )
        return Played(row, [child.attempt for child in env.episode.tree.contents[1:]])


def play(
    env: CodeGymV1Env,
    agent: Agent,
    name: str,
    problem: str,
    repeat: int = 0,
    seed: int = 0,
    on_step: Callable[[], None] = lambda: None,
    wrappers: Sequence[Wrapper] = (),
) -> EpisodeRow:
    """The agent's randomness depends on the arguments alone, and not on what ran before."""
    rng = np.random.default_rng(int(digest(seed, problem, repeat), 16))
    choose = getattr(agent, "choose", None)
    choices: list[int] = []
    masked_actions, outer = 0, wrapped(env, wrappers)
    options = {"problem": problem, "repeat": repeat}
    is_watched = wrappers or env.render_mode or hasattr(agent, "observe")
    steps = (info["masked"] for _, info in _steps(outer, agent, rng, options))
    for masked in steps if is_watched else _unobserved_steps(env, agent, rng, options):
        masked_actions += masked
        if len(choices) < len(env.episode.tree.contents) - 1:
            choices.append(int(choose(env.state)) if choose and not env.episode.is_over else env.choice())
        on_step()

    episode, is_priced = env.episode, all(model.price for model in env.setup.models)
    tree, spent, submitted = episode.tree, episode.spent, episode.tree.contents[env.choice()]
    replies = [reply for child in tree.contents for _, reply in child.attempt.exchanges]
    return EpisodeRow(
        problem=problem,
        agent=name,
        repeat=repeat,
        score=submitted.score,
        visible_score=submitted.attempt.score,
        best_score=max(child.score for child in tree.contents),
        earned=episode.rules.worth(submitted.score) - episode.rules.price_of(spent),
        held_out=episode.source.holds_out,
        ending=env.state.ending,
        rollouts=len(choices),
        samples=spent.samples,
        prompt_tokens=spent.prompt_tokens,
        completion_tokens=spent.completion_tokens,
        estimated_tokens=any(reply.estimated for reply in replies),
        masked_actions=masked_actions,
        solution=submitted.attempt.draft.program,
        steps=tuple(
            _step(*each, is_priced)
            for each in zip(tree.contents[1:], tree.parents[1:], choices, strict=False)
        ),
        dollars=spent.dollars if is_priced else None,
        submitted=env.choice(),
        refused=sorted({name for reply in replies for name in reply.refused}),
        filtered=sum(reply.filtered for reply in replies),
        reasoned=any(reply.reasoned for reply in replies),
    )


def check_agent(env: CodeGymV1Env, agent: Agent, name: str) -> None:
    """Lets it refuse an env on which it would not be itself. No call is made."""
    if check := getattr(agent, "check", None):
        (env := env.on(env.problem_ids[:1])).reset()
        try:
            check(env.state)
        except SettingsError as error:
            raise SettingsError(f"{name} cannot play here. {error}") from None


def can_play(env: CodeGymV1Env, agent: Agent) -> bool:
    with suppress(SettingsError):
        check_agent(env, agent, "It")
        return True
    return False


def problems_seen(agent: Agent, env: CodeGymV1Env) -> int:
    """How many of the env's problems the agent was trained on, if it has a `has_seen` to tell."""
    return sum(map(agent.has_seen, env.problems.values())) if hasattr(agent, "has_seen") else 0


def run_episode(
    env: gymnasium.Env[Any, Any], agent: Agent, *, seed: int | None = None, options: Info | None = None
) -> float:
    """Lets any agent play `CodeGym-v1`, through all its wrappers, and gives the return.

    `seed` and `options` go to `reset`, and the seed fixes the agent's random choices too.
    """
    if not isinstance(env.unwrapped, CodeGymV1Env):
        raise SettingsError(f"Agents play CodeGym-v1, and not {env.unwrapped}.")
    check_agent(env.unwrapped, agent, type(agent).__name__)
    [rng] = np.random.default_rng(seed).spawn(1)  # the env draws from the seed itself
    return sum(reward for reward, _ in _steps(env, agent, rng, options, seed))


def wrapped(env: gymnasium.Env[Any, Any], wrappers: Sequence[Wrapper]) -> gymnasium.Env[Any, Any]:
    for wrap in wrappers:
        env = wrap(env)
    return env


def _steps(
    outer: gymnasium.Env[Any, Any],
    agent: Agent,
    rng: np.random.Generator,
    options: Info | None,
    seed: int | None = None,
) -> Iterator[tuple[float, Info]]:
    """The reward and the info of each."""
    env = cast(CodeGymV1Env, outer.unwrapped)
    if isinstance(agent, StockPolicy):
        agent.fit_to(outer, env)
    observation, _ = outer.reset(seed=seed, options=options)
    agent.reset(rng)
    submits, observe = getattr(agent, "submits", False), getattr(agent, "observe", None)
    episode, view = env.episode, env.state.for_agent(submits)
    is_cut_short = False
    reward: SupportsFloat
    while not episode.is_over:
        if observe:
            observe(observation)
        action = STOP if is_cut_short or (episode.reason and not submits) else agent.act(view)
        if is_cut_short:
            _, reward, _, _, info = env.step(STOP)
        else:
            number = episode.moves.find(*action) if outer is not env and isinstance(action, tuple) else None
            observation, reward, ended, truncated, info = outer.step(action if number is None else number)
            is_cut_short = ended or truncated
        yield float(reward), info


def _unobserved_steps(
    env: CodeGymV1Env, agent: Agent, rng: np.random.Generator, options: Info
) -> Iterator[bool]:
    """Whether each was masked. Observations would take half of a replay's time."""
    env.begin(options)
    agent.reset(rng)
    submits = getattr(agent, "submits", False)
    episode, view = env.episode, env.state.for_agent(submits)
    while not episode.is_over:
        yield env.advance(STOP if episode.reason and not submits else agent.act(view))


_alike: WeakKeyDictionary[Attempt, tuple[Any, ...]] = WeakKeyDictionary()
"""The fields of a step that are the same in every episode."""


def _step(child: Child, parent: int, choice: int, is_priced: bool) -> Step:
    attempt = child.attempt
    if not (alike := _alike.get(attempt)):
        alike = _alike[attempt] = (
            *(child.operator, attempt.result, attempt.score, child.score, *attempt.cost[:3], attempt.cut_off),
            *(details_id(attempt), child.model, attempt.dollars if is_priced else None),
        )
    refused = {name for _, reply in attempt.exchanges for name in reply.refused}
    return Step(int(parent), *alike, choice, tuple(sorted(refused)))  # type: ignore[call-arg]
