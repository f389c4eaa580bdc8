"""Stock MaskablePPO, trained on the native vector env of CodeGym-v1 and compared with a search."""

import gymnasium as gym
from sb3_contrib import MaskablePPO

from codegym.env.sb3 import SB3VecEnv
from codegym.study import bench
from codegym_agents import BestOfN

envs = SB3VecEnv(gym.make_vec("CodeGym-v1", 64, split="train"))
options = {"n_steps": 16, "batch_size": 256, "n_epochs": 2, "learning_rate": 0.003, "gamma": 1, "seed": 0}
model = MaskablePPO("MultiInputPolicy", envs, **options).learn(8192)

print(bench({"best-of-n": BestOfN, "maskable-ppo": model}, split="test"))
