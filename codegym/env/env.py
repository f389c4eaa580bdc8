"""The one episode loop, behind Gymnasium's interface. The env ids are presets of it."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Literal, Self

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from codegym.env.features import Observation
from codegym.env.observation import Observer
from codegym.env.rendering import draw_episode, picture
from codegym.env.setup import Setup
from codegym.env.spaces import Actions
from codegym.env.specs import EnvWithPlainSpec
from codegym.env.state import EpisodeState
from codegym.problems import Problem
from codegym.search import ROOT, Action
from codegym.search.cost import Cost
from codegym.search.draws import Draws
from codegym.search.episode import Episode
from codegym.search.settings import Settings, SettingsError
from codegym.search.submitting import SubmitRule, submit_rule
from codegym.search.walk import walk

Info = dict[str, Any]
AnyAction = int | np.integer[Any] | Action


class TreeEnv(EnvWithPlainSpec[Observation, AnyAction], ABC):
    """What `CodeGym-v0` and `CodeGym-v1` have in common."""

    metadata = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 4}  # noqa: RUF012
    _observer_type: ClassVar[type[Observer]]

    def __init__(self, setup: Setup, submit: str | SubmitRule, render_mode: str | None) -> None:
        self.setup, self.submit_rule, self.render_mode = setup, submit_rule(submit), render_mode
        self._moves = setup.rules.moves
        self.problem_ids, self.operators = tuple(setup.problems), self._moves.operators
        self.models = tuple(card.label for card in setup.models)
        self.node_features, self.global_features = setup.features.node, setup.features.whole
        self.action_space, self.observation_space = Actions(self._moves.count), setup.features.space
        self._episode: Episode | None = None

    @property
    def problems(self) -> Mapping[str, Problem]:
        """By id, with their held-out tests. What an agent may see is in `state`."""
        return self.setup.problems

    @property
    def settings(self) -> Settings:
        """Those that it was given, and otherwise the tape's."""
        return self.setup.settings

    @property
    def paid(self) -> Cost:
        """For the replies that were not on the tape."""
        return self.setup.sources.paid

    @property
    def episode(self) -> Episode:
        if self._episode is None:
            raise ResetNeeded("No episode has begun. Call reset() first.")
        return self._episode

    @property
    def state(self) -> EpisodeState:
        return EpisodeState(self.episode, self._observer)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        """Makes no call. `options` may name the "problem", and the "repeat" whose draws it gets."""
        super().reset(seed=seed)
        problem, draws = self._choose(*(read_options(options) if options else (None, None)))
        episode = Episode(self.setup.sources.of(problem), self.setup.rules, draws)
        if not episode.has_move:
            raise no_move_at_the_start(problem)
        self._episode, self._observer = episode, self._observer_type(episode, self.setup.features)
        self._paid = 0.0
        return self._observe(), self._info(episode, masked=False)

    def step(self, action: AnyAction) -> tuple[Observation, float, bool, bool, Info]:
        episode = self.episode
        if episode.is_over:
            raise ResetNeeded("The episode is over. Call reset() to begin another.")
        is_pair = isinstance(action, tuple) and len(action) == 2
        number = self._moves.find(*action) if is_pair else self._moves.checked(action)  # type: ignore[misc]
        if number is None or not episode.legal[number]:
            episode.waste()
            return self._outcome(episode, masked=True)
        if node := episode.take(number):
            self._observer.add(node)
        return self._outcome(episode, masked=False)

    def finish(self) -> tuple[Observation, float, bool, bool, Info]:
        """Like a step of `stop`, even where that is masked."""
        self.episode.end()
        return self._outcome(self.episode, masked=False)

    def on(self, problem_ids: Iterable[str]) -> Self:
        """An env on some of the problems, which shares this one's tape and all that it has read."""
        part = copy.copy(self)
        part.setup = replace(self.setup, problems={each: self.setup.problem(each) for each in problem_ids})
        part.problem_ids, part._episode, part._np_random = tuple(part.setup.problems), None, None
        return part

    def is_complete(self, problem_id: str) -> bool:
        """Whether the tape holds all that any agent can ask for on this problem."""
        return self.setup.sources.is_complete(self.setup.problem(problem_id))

    def preload(self) -> None:
        """Reads every node of the problems that the tape is complete for, so that no step waits for one."""
        for problem in filter(self.setup.sources.is_complete, self.problems.values()):
            for _ in walk(self.setup.sources.of(problem), distinct=False):
                pass

    def action_masks(self) -> NDArray[np.bool_]:
        return np.frombuffer(self.episode.legal.copy(), bool)

    def encode(self, action: Action) -> int:
        return self._moves.encode(action)

    def decode(self, action: object) -> Action:
        return self._moves.decode(action)

    def choice(self) -> int:
        """The node that was submitted, or that the env's rule would submit now."""
        episode = self.episode
        chosen = self.submit_rule(self.state) if episode.submitted is None else episode.submitted
        if chosen not in range(count := len(episode.tree.contents)):
            raise SettingsError(f"`submit` returned {chosen!r}; it must be a node's index, below {count}.")
        return int(chosen)

    def render(self) -> Any:
        text = draw_episode(self.state, self.choice())
        if self.render_mode == "human":
            return print(text)
        return picture(text) if self.render_mode == "rgb_array" else text

    def close(self) -> None:
        self.setup.sources.close()

    def __exit__(self, *exception: object) -> Literal[False]:
        """Tells type checkers that `with` lets errors through."""
        self.close()
        return False

    @abstractmethod
    def _choose(self, problem_id: object, repeat: int | None) -> tuple[Problem, Draws]:
        """Draws whichever of the two is None."""

    @abstractmethod
    def _info(self, episode: Episode, masked: bool) -> Info: ...

    def _outcome(self, episode: Episode, masked: bool) -> tuple[Observation, float, bool, bool, Info]:
        score = 0.0
        if is_over := episode.is_over:
            episode.submitted = self.choice()
            score = episode.tree.contents[episode.submitted].score
        total = episode.rules.earned(is_over, score, episode.tree.values[ROOT], episode.spent)
        reward, self._paid = total - self._paid, total
        return self._observe(), reward, is_over, False, self._info(episode, masked)

    def _observe(self) -> Observation:
        if self.render_mode == "human":
            self.render()
        return self._observer.observation()

    def _problem_at(self, luck: float) -> str:
        return self.problem_ids[int(luck * len(self.problem_ids))]  # `integers` is slow for a single number


def no_move_at_the_start(problem: Problem) -> SettingsError:
    return SettingsError(
        f"No action is legal at the start of problem {problem.id}. Allow an operator that applies to "
        "the root, such as expand, in the operators and the shape, and a budget that pays for it."
    )


def read_options(options: Mapping[str, Any]) -> tuple[object, int | None]:
    if unknown := options.keys() - {"problem", "repeat", "minari_autoseed"}:  # Minari passes its own on
        raise SettingsError(
            f"Unknown option {min(unknown)!r} to reset. The options are 'problem' and 'repeat'."
        )
    repeat = options.get("repeat")
    if repeat is not None and not (isinstance(repeat, Integral) and int(repeat) >= 0):
        raise SettingsError(f"repeat is {repeat!r}; it must be an integer from 0.")
    return options.get("problem"), None if repeat is None else int(repeat)
