"""Episodes of the v0 envs on the packaged tape, as plain data. The fixture has the first release's."""

import random

import gymnasium as gym

CASES = {
    "plain": {},
    "priced": {"sample_price": 0.01, "token_price": 0.0001},
    "dense": {"dense": True, "all_or_nothing": True},
    "held out": {"visible": 0.5, "dense": True},
    "capped": {"token_cap": 600, "budget": 20, "visible": 0},
    "rollouts": {"budget_unit": "rollouts", "budget": 30, "operators": ["repair", "expand", "bloat"]},
}
IDS = "CodeGym-v0", "CodeGymFlat-v0"
EPISODES = 8


def trajectories(env_id, case):
    env, dice = gym.make(f"codegym:{env_id}", **CASES[case]), random.Random(0)
    tree_env = getattr(env, "tree_env", env)
    env.reset(seed=0)

    def seen(observation, *rest):
        parts = observation.values() if isinstance(observation, dict) else [observation]
        return [[part.tolist() for part in parts], tree_env.action_masks().nonzero()[0].tolist(), *rest]

    def choose():
        if env is tree_env and dice.random() < 0.9:
            return dice.choice(env.action_masks().nonzero()[0])
        return dice.randrange(env.action_space.n)

    episodes = []
    for number in range(EPISODES):
        steps, terminated = [seen(*env.reset(options=[None, {"repeat": number // 2}][number % 2]))], False
        while not terminated:
            steps.append(seen(*env.step(choose())))
            terminated = steps[-1][3]
        episodes.append(steps)
    return episodes
