"""Masked PPO in one file, in the manner of CleanRL, on the native vector env with its default autoreset."""

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

ENVS, STEPS, UPDATES, EPOCHS, MINIBATCHES = 64, 16, 20, 2, 4
LAMBDA, CLIP, ENTROPY = 0.95, 0.2, 0.01  # gamma is 1, as the budget ends every episode


def tensors(observation, info):
    flat = np.concatenate([part.reshape(ENVS, -1) for part in observation.values()], axis=1)
    return torch.from_numpy(flat), torch.from_numpy(info["action_mask"]).bool()


def network(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, outputs))


def policy(seen, mask):
    return Categorical(logits=actor(seen).masked_fill(~mask, -1e8), validate_args=False)


@torch.no_grad()
def evaluate(envs):
    """The mean return of each env's first episodes. Counting all that end would favour the short ones."""
    seen, mask = tensors(*envs.reset(seed=1))
    total, episodes = 0, np.zeros(ENVS)
    while episodes.min() < 8:
        observation, reward, terminated, _, info = envs.step(policy(seen, mask).sample().numpy())
        seen, mask = tensors(observation, info)
        total += reward[episodes < 8].sum()
        episodes += terminated
    return total / (8 * ENVS)


torch.manual_seed(0)
envs = gym.make_vec("codegym:CodeGym-v1", ENVS, split="train")
test = gym.make_vec("codegym:CodeGym-v1", ENVS, split="test")
seen, mask = tensors(*envs.reset(seed=0))
actor, critic = network(seen.shape[1], mask.shape[1]), network(seen.shape[1], 1)
parameters = [*actor.parameters(), *critic.parameters()]
optimizer = torch.optim.Adam(parameters, lr=0.003)
print(f"Untrained, it scores {evaluate(test):.2f}")

# After an episode's last step comes one that only resets: it ignores the action and pays 0.
is_resetting = torch.zeros(ENVS, dtype=torch.bool)
for _ in range(UPDATES):
    with torch.no_grad():
        rollout = []
        for _ in range(STEPS):
            choices = policy(seen, mask)
            action = choices.sample()
            observation, reward, terminated, _, info = envs.step(action.numpy())
            reward, ended = torch.from_numpy(reward).float(), torch.from_numpy(terminated)
            rollout.append((seen, mask, action, choices.log_prob(action), reward, ended, is_resetting))
            (seen, mask), is_resetting = tensors(observation, info), ended
        states, masks, actions, log_probs, rewards, ends, resets = map(
            torch.stack, zip(*rollout, strict=True)
        )

        values = critic(torch.cat([states, seen[None]])).squeeze(-1)
        advantages = torch.zeros(STEPS + 1, ENVS)
        for t in reversed(range(STEPS)):
            future = ~ends[t] * (values[t + 1] + LAMBDA * advantages[t + 1])
            advantages[t] = rewards[t] + future - values[t]
        # The resetting steps are no experience, so they are left out.
        columns = states, masks, actions, log_probs, advantages[:-1], (advantages + values)[:-1]
        batch = [column[~resets] for column in columns]

    for _ in range(EPOCHS):
        for rows in torch.randperm(len(batch[0])).chunk(MINIBATCHES):
            state, legal, action, old_log_prob, advantage, target = (column[rows] for column in batch)
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            choices = policy(state, legal)
            ratio = (choices.log_prob(action) - old_log_prob).exp()
            gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage).mean()
            value_loss = (critic(state).squeeze(-1) - target).square().mean()
            optimizer.zero_grad()
            (0.5 * value_loss - gain - ENTROPY * choices.entropy().mean()).backward()
            nn.utils.clip_grad_norm_(parameters, 0.5)
            optimizer.step()

print(f"Trained, it scores {evaluate(test):.2f}")
