"""Lets an episode go on without a model that gives no reply. In a benchmark, that would change results."""

import copy
import logging
from typing import Any, SupportsFloat

import gymnasium

from codegym.env.env import CodeGymV1Env, Info
from codegym.env.features import Observation
from codegym.models import ModelError, PromptTooLongError
from codegym.models.allowance import CapReachedError
from codegym.tape import TapeMissError

log = logging.getLogger(__name__)


class GoingOn(gymnasium.Wrapper[Observation, Any, Observation, Any]):
    """A step that gets no reply spends no budget, and masks the model, or else just that prompt."""

    def __init__(self, env: CodeGymV1Env, *, is_quiet: bool) -> None:
        super().__init__(env)
        self.tree_env, self._is_quiet = env, is_quiet
        self.errors: list[Exception] = []
        self.lost: dict[str, ModelError] = {}
        self._closed: list[int] = []

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        self._last = super().reset(seed=seed, options=options)
        self.tree_env.episode.moves = copy.copy(self.tree_env.episode.moves)  # `withdraw` changes them
        return self._last

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, Info]:
        episode, reward = self.tree_env.episode, 0.0
        try:
            observation, reward, _, _, info = self.tree_env.step(action)
            self._last = observation, info
        except (ModelError, TapeMissError) as error:
            if not self.tree_env.setup.sources.is_live:
                raise
            self._close(episode.moves.checked(action), error)
        if self._closed and not episode.is_over:
            episode.close(self._closed)
        observation, info = self._last
        return observation, reward, episode.is_over, False, info

    def _close(self, action: int, error: Exception) -> None:
        moves = self.tree_env.episode.moves
        model = moves.table[moves.place(action)[1]].model
        self.errors.append(error)
        if isinstance(error, ModelError) and not isinstance(error, PromptTooLongError):
            self.lost[model.label] = error
            self._closed += moves.withdraw(model)
        else:
            self._closed.append(action)
        if not self._is_quiet and len(self.lost) < len(moves.models):
            without = model.label if model.label in self.lost else f"that prompt to {model.label}"
            log.warning("Going on without %s. %s", without, reason(error))


def reason(error: Exception) -> str:
    return "The cap leaves too little for a reply." if isinstance(error, CapReachedError) else str(error)
