"""RLlib's PPO with masks on CodeGym-v1. It needs `pip install "ray[rllib]" torch`."""

import gymnasium as gym
from gymnasium.wrappers import FlattenObservation
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
from ray.tune import register_env

from codegym.env import MaskInObservation

# RLlib's module wants one vector under "observations", beside "action_mask".
register_env(
    "masked",
    lambda arguments: MaskInObservation(FlattenObservation(gym.make("codegym:CodeGym-v1", **arguments))),
)
config = (
    PPOConfig()
    .environment("masked", env_config={"split": "train"})
    .env_runners(num_env_runners=1)
    .rl_module(rl_module_spec=RLModuleSpec(ActionMaskingTorchRLModule), model_config={"fcnet_hiddens": [64]})
    .training(gamma=1, lr=0.003, train_batch_size_per_learner=512, num_epochs=4)
    .debugging(seed=0)
)
algorithm = config.build_algo()
for _ in range(3):
    results = algorithm.train()
    print(f"RLlib's PPO scores {results['env_runners']['episode_return_mean']:.2f}")
algorithm.stop()
