"""Gymnasium's vector envs, with the mask in the observation, and a random agent on them."""

import gymnasium as gym
import numpy as np

from codegym.env import MaskInObservation

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for mode in "sync", "async":
        envs = gym.make_vec("CodeGym-v0", 2, mode, wrappers=[MaskInObservation])
        observation, _ = envs.reset(seed=0)
        scores = []
        while len(scores) < 30:
            # An env that has just ended has no legal action. It ignores this one, and resets.
            masks = observation["action_mask"]
            observation, reward, terminated, _, _ = envs.step(
                (rng.random(masks.shape) * masks).argmax(axis=1)
            )
            scores += reward[terminated].tolist()
        envs.close()
        print(f"A random agent on {mode} envs scores {np.mean(scores):.2f}")
