"""A random agent on the native vector env, and on Gymnasium's own two."""

import gymnasium as gym
import numpy as np

if __name__ == "__main__":
    for mode in "vector_entry_point", "sync", "async":
        envs = gym.make_vec("codegym:CodeGym-v1", 2, mode, split="test")
        _, info = envs.reset(seed=0)
        rng, scores = np.random.default_rng(0), []
        while len(scores) < 100:
            # An env that has just ended ignores its action, and resets.
            masks = info["action_mask"]
            _, _, terminated, _, info = envs.step((rng.random(masks.shape) * masks).argmax(axis=1))
            scores += info["score"][terminated].tolist()
        envs.close()
        print(f"A random agent on {type(envs).__name__} scores {np.mean(scores):.2f}")
