"""`CodeGym-v0`."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from codegym.env import observation
from codegym.env.observation import Observation, Observer
from codegym.env.rendering import draw_episode
from codegym.env.rewards import SubmitRule, best_visible, earned
from codegym.env.setup import ProblemSource, Setup, TapeSource
from codegym.env.state import EpisodeState
from codegym.models import Model, open_model
from codegym.search import OPERATORS, ROOT, STOP, Action, Operator, State
from codegym.search.episode import Episode
from codegym.search.settings import SettingsError

Info = dict[str, Any]
_NUMPY_TYPES = (np.ndarray, np.generic)


class CodeGymEnv(gymnasium.Env[Observation, int | np.integer[Any] | Action]):
    """Spend a budget of model calls on one programming problem.

    Action: `node * len(operators) + operator`, and last of all `stop`; an `Action` will do as well.
    `action_masks()` is true for the legal ones. Any other makes no call and wastes a unit of budget.

    Observation: "nodes" has a row of `node_features` for each node that the budget allows, and "global"
    holds `global_features`. `state` has the same tree with its programs and verdicts.

    Reward: the submitted program's pass fraction, on the last step, on the held-out tests if there are any.

    End: `terminated` when all visible tests pass, on `stop`, or when the budget or the legal actions run
    out. The env never truncates. If the model or the judge fails, `step` raises and can be tried again.

    `settings` are the fields of `codegym.search.settings.Settings`.
    """

    metadata = {"render_modes": ["ansi", "human"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        problems: ProblemSource = "starter",
        split: str | None = None,
        model: str | Model | None = None,
        tape: TapeSource = None,
        *,
        base_url: str | None = None,
        prefill: bool = False,
        operators: Sequence[str | Operator] = OPERATORS,
        submit: SubmitRule = best_visible,
        sandbox: bool = True,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self.render_mode = render_mode
        self.setup = Setup(
            problems, split, open_model(model, base_url, prefill), tape, operators, sandbox, settings
        )
        self.problem_ids = tuple(self.setup.problems)
        self.operators = tuple(operator.name for operator in self.setup.operators)
        self.node_features = observation.node_features(self.operators)
        self.global_features = observation.global_features(self.operators)

        budget = self.setup.settings.budget
        self._stop = (budget + 1) * len(self.operators)
        self.action_space = gymnasium.spaces.Discrete(self._stop + 1)
        self.observation_space = observation.observation_space(budget, self.operators)
        self._submit = submit
        self._episode: Episode | None = None

    @property
    def state(self) -> State:
        return EpisodeState(self._begun(), self._observer)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        """Makes no call. `options` may name the "problem", and the "repeat" whose draws it gets.

        With no repeat named, a complete tape is drawn in a random order, as training needs.
        """
        super().reset(seed=seed)
        problem_id, repeat = _read_options(options) if options else (None, None)
        if problem_id is None:
            problem_id = self.problem_ids[self._random_below(len(self.problem_ids))]
        problem = self.setup.problem(problem_id)
        stream, shuffle = repeat or 0, None
        if self.setup.is_complete(problem):
            if repeat is None:
                shuffle = self._random_below(2**53)
            elif repeat and not self.setup.recorder.is_live:
                stream, shuffle = 0, repeat
        self._episode = Episode(self.setup.workbench(problem), stream, shuffle)
        if self._episode.ending:
            raise SettingsError(
                f"No action is legal at the start of problem {problem.id}. Allow an operator that applies to "
                "the root, such as expand, in the operators and the shape, and a budget that pays for it."
            )
        self._observer, self._paid = Observer(self._episode), 0.0
        return self._observe(), self._info(self._episode, masked=False)

    def step(self, action: int | np.integer[Any] | Action) -> tuple[Observation, float, bool, bool, Info]:
        episode = self._begun()
        if episode.ending:
            raise ResetNeeded("The episode is over. Call reset() to begin another.")
        node, operator = action if isinstance(action, tuple) and len(action) == 2 else self.decode(action)
        masked = not episode.allows(node, operator)
        if masked:
            episode.waste()
        elif operator == STOP.operator:
            episode.stop()
        else:
            self._observer.add(episode.grow(node, operator))
        info = self._info(episode, masked)
        if episode.ending:
            info |= self._result(episode)
        total = earned(episode, info.get("score"))
        reward, self._paid = total - self._paid, total
        return self._observe(), reward, bool(episode.ending), False, info

    def action_masks(self) -> NDArray[np.bool_]:
        episode = self._begun()
        return np.frombuffer(episode.moves + (b"\1" if episode.can_stop else b"\0"), bool)

    def encode(self, action: Action) -> int:
        if action == STOP:
            return self._stop
        if action.operator not in self.operators or not 0 <= action.node <= self.setup.settings.budget:
            raise SettingsError(
                f"{action} is outside the action space, whose operators are {self.operators}."
            )
        return action.node * len(self.operators) + self.operators.index(action.operator)

    def decode(self, action: object) -> Action:
        number = action.item() if isinstance(action, _NUMPY_TYPES) and action.size == 1 else action
        if not isinstance(number, int) or not 0 <= number <= self._stop:
            raise SettingsError(
                f"The action is {action!r}; it must be an Action or an integer up to {self._stop}."
            )
        node, column = divmod(number, len(self.operators))
        return STOP if number == self._stop else Action(node, self.operators[column])

    def render(self) -> str | None:
        text = draw_episode(self.state, self._submit(self.state))
        if self.render_mode != "human":
            return text
        print(text)
        return None

    def close(self) -> None:
        self.setup.recorder.close()

    def _random_below(self, bound: int) -> int:
        return int(self.np_random.random() * bound)  # `integers` is slow for a single number

    def _begun(self) -> Episode:
        if self._episode is None:
            raise ResetNeeded("No episode has begun. Call reset() first.")
        return self._episode

    def _observe(self) -> Observation:
        if self.render_mode == "human":
            self.render()
        return self._observer.observation()

    def _info(self, episode: Episode, masked: bool) -> Info:
        return {
            "problem": episode.workbench.problem.id,
            "masked": masked,
            "visible_score": episode.tree.values[ROOT],
            "rollouts": episode.tree.visits[ROOT],
            "samples": episode.samples,
            "prompt_tokens": episode.prompt_tokens,
            "completion_tokens": episode.completion_tokens,
        }

    def _result(self, episode: Episode) -> Info:
        nodes, workbench = episode.tree.nodes, episode.workbench
        chosen = self._submit(self.state)
        if chosen not in range(len(nodes)):
            raise SettingsError(
                f"`submit` returned {chosen!r}; it must be a node's index, below {len(nodes)}."
            )
        submitted = nodes[chosen]
        score = workbench.final_score(submitted.program)
        return {
            "score": score,
            "is_success": score == 1,
            "visible_score": submitted.score,
            "best_score": max([workbench.final_score(node.attempt.draft.program) for node in nodes]),
            "held_out": workbench.holds_out,
            "solution": submitted.program,
            "ending": episode.ending,
        }


def _read_options(options: Mapping[str, Any]) -> tuple[object, int | None]:
    if unknown := options.keys() - {"problem", "repeat"}:
        raise SettingsError(
            f"Unknown option {min(unknown)!r} to reset. The options are 'problem' and 'repeat'."
        )
    repeat = options.get("repeat")
    if repeat is not None and not (isinstance(repeat, Integral) and int(repeat) >= 0):
        raise SettingsError(f"repeat is {repeat!r}; it must be an integer from 0.")
    return options.get("problem"), None if repeat is None else int(repeat)
