"""The text env as an OpenEnv server: `python examples/codegym_openenv.py [PORT]`.

with GenericEnvClient(base_url="http://127.0.0.1:8000").sync() as client:
    print(client.reset(seed=0).observation["text"], client.step({"message": "expand 0"}).reward)
"""

import sys

import uvicorn
from openenv.core.env_server import Action, Environment, Observation, State, create_app

from codegym.env import CodeGymTextEnv

SHARED = CodeGymTextEnv(visible=0.5)


class CodeGymAction(Action):
    message: str
    """All that the model wrote."""


class CodeGymObservation(Observation):
    text: str
    legal_actions: list[str]


class CodeGymEnvironment(Environment):
    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self):
        super().__init__()
        self._env, self._state = SHARED.on(SHARED.tree_env.problem_ids), State()

    def reset(self, seed=None, episode_id=None, **options):
        """The options are "problem" and "repeat"."""
        text, _ = self._env.reset(seed=seed, options=options)
        self._state = State(episode_id=episode_id)
        return CodeGymObservation(text=text, legal_actions=self._env.legal_actions)

    def step(self, action, timeout_s=None):
        text, reward, ended, _, _ = self._env.step(action.message)
        self._state.step_count += 1
        return CodeGymObservation(text=text, legal_actions=self._env.legal_actions, reward=reward, done=ended)

    @property
    def state(self):
        return self._state


app = create_app(CodeGymEnvironment, CodeGymAction, CodeGymObservation, "codegym", max_concurrent_envs=64)

if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]) if sys.argv[1:] else 8000)
