"""Stock PPO and DQN, which know no masks, trained on CodeGymFlat-v1 and compared with a search."""

import gymnasium as gym
from stable_baselines3 import DQN, PPO

from codegym.study import bench
from codegym_agents import BestOfN

env = gym.make("CodeGymFlat-v1", split="train")
ppo = PPO("MlpPolicy", env, n_steps=256, n_epochs=4, gamma=1, seed=0).learn(512)
dqn = DQN("MlpPolicy", env, buffer_size=10_000, gamma=1, seed=0).learn(512)

print(bench({"best-of-n": BestOfN, "ppo": ppo, "dqn": dqn}, split="test"))
