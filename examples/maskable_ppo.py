"""Stock MaskablePPO on CodeGym-v0, with a process for each env."""

import gymnasium as gym
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import SubprocVecEnv

if __name__ == "__main__":
    arguments = {"split": "train", "render_mode": None}  # or Stable-Baselines3 asks for images
    envs = make_vec_env("codegym:CodeGym-v0", 2, env_kwargs=arguments, vec_env_cls=SubprocVecEnv)
    model = MaskablePPO("MultiInputPolicy", envs, n_steps=128, gamma=1, seed=0).learn(512)
    envs.close()

    score, _ = evaluate_policy(model, Monitor(gym.make("codegym:CodeGym-v0", split="test")), 30)
    print(f"MaskablePPO scores {score:.2f}")
