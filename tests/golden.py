"""Episodes as plain data. `draw` was run by the release that wrote each fixture, and `replay` by today's."""

import hashlib
import random


def draw(env, problem, repeat):
    dice = random.Random(f"{problem} {repeat}")
    env.reset(options={"problem": problem, "repeat": repeat})
    steps = []
    while legal := env.state.legal_actions:
        moves = [action for action in legal if "@" in action.operator]
        deeper = [action for action in moves if action.node and dice.random() < 0.5]
        steps.append(_step(env, dice.choice(deeper or moves or legal)))
    return {"problem": problem, "repeat": repeat, "steps": steps}


def replay(env, episode):
    env.reset(options={"problem": episode["problem"], "repeat": episode["repeat"]})
    steps = [_step(env, tuple(action)) for action, *_ in episode["steps"] if env.state.legal_actions]
    return episode | {"steps": steps}


def _step(env, action):
    observation, reward, _, _, info = env.step(action)
    newest = env.state.nodes[-1]
    seen = [newest.program, [each.verdict.value for each in newest.outcomes]]
    arrays = [
        (observation[part].astype(float).round(4) + 0).tolist() for part in ("global", "models", "nodes")
    ]
    spent = [info[name] for name in ("samples", "prompt_tokens", "completion_tokens")]
    return [list(action), reward, spent, *map(_digest, (seen, info["action_mask"].tolist(), arrays))]


def _digest(value):
    return hashlib.sha256(repr(value).encode()).hexdigest()[:8]
