"""RLlib's PPO on CodeGymFlat-v0. It needs `pip install "ray[rllib]" torch`."""

from ray.rllib.algorithms.ppo import PPOConfig

config = (
    PPOConfig()
    .environment("codegym:CodeGymFlat-v0", env_config={"split": "train"})
    .env_runners(num_env_runners=1)
    .training(gamma=1, lr=0.001, train_batch_size_per_learner=512, num_epochs=4)
    .debugging(seed=0)
)
algorithm = config.build_algo()
for _ in range(3):
    results = algorithm.train()
    print(f"RLlib's PPO scores {results['env_runners']['episode_return_mean']:.2f}")
algorithm.stop()
