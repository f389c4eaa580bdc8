"""A vector env for Stable-Baselines3. It needs the `train` extra."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

__all__ = ["SB3VecEnv"]

RESULTS = "score", "is_success", "dollars", "samples"


class SB3VecEnv(VecEnv):
    """Makes `gym.make_vec("CodeGym-v1")` a `VecEnv` whose masks MaskablePPO finds, in any autoreset mode.

    An episode's last info has its `RESULTS`. The others are empty, as dictionaries are slow to fill.
    """

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        observation, info = self.envs.reset(seed=self._seeds, options=self._options[0] or None)  # type: ignore[arg-type]
        self._masks = info["action_mask"]
        self._reset_seeds()
        self._reset_options()
        return observation

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observation, rewards, terminated, truncated, info = self.envs.step(self._actions)
        done, self._masks = terminated | truncated, info["action_mask"]
        is_reset = self.envs.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for each in done.nonzero()[0].tolist():
            last = info["final_obs"][each] if is_reset else _part_of(observation, each)
            infos[each] = {name: info.get("final_info", info)[name][each].item() for name in RESULTS}
            infos[each] |= {"terminal_observation": last, "TimeLimit.truncated": not terminated[each]}
        if done.any() and not is_reset:
            observation, begun = self.envs.reset(options={"reset_mask": done})
            self._masks = np.where(done[:, None], begun["action_mask"], self._masks)
        return observation, rewards.astype(np.float32), done, infos

    def action_masks(self) -> NDArray[np.bool_]:
        return np.asarray(self._masks, bool)

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **options: Any
    ) -> list[Any]:
        envs: Any = self.envs.unwrapped
        is_masks = method_name == "action_masks"
        return self._picked(
            self.action_masks() if is_masks else envs.call(method_name, *arguments, **options), indices
        )

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        envs: Any = self.envs.unwrapped
        is_masks = attr_name == "action_masks"
        return self._picked(
            [self.action_masks] * self.num_envs if is_masks else envs.get_attr(attr_name), indices
        )

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"{attr_name} cannot be set for some episodes. Give it to gym.make_vec.")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return self._picked([False] * self.num_envs, indices)

    def close(self) -> None:
        self.envs.close()

    def _picked(self, values: Sequence[Any] | NDArray[Any], indices: VecEnvIndices) -> list[Any]:
        return [values[each] for each in self._get_indices(indices)]


def _part_of(batch: Any, episode: int) -> Any:
    return (
        {name: part[episode] for name, part in batch.items()} if isinstance(batch, dict) else batch[episode]
    )
