"""Stock PPO and DQN, which know no masks, on CodeGymFlat-v0."""

import gymnasium as gym
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

train = gym.make("codegym:CodeGymFlat-v0", split="train")
test = Monitor(gym.make("codegym:CodeGymFlat-v0", split="test"))

for algorithm, options in (PPO, {"n_steps": 256}), (DQN, {"buffer_size": 10_000}):
    model = algorithm("MlpPolicy", train, gamma=1, seed=0, **options).learn(512)
    print(f"{algorithm.__name__} scores {evaluate_policy(model, test, 30)[0]:.2f}")
