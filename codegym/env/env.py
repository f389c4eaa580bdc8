"""`CodeGym-v1`: the episode loop, behind Gymnasium's interface."""

import copy
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from codegym.env.features import Observation
from codegym.env.observation import Observer
from codegym.env.problem_features import FeatureChoice
from codegym.env.rendering import draw_episode, picture
from codegym.env.roster import ModelSpec, ModelSpecs, wanted_models
from codegym.env.setup import ProblemSource, TapeSource, set_up
from codegym.env.spaces import Actions
from codegym.env.specs import EnvWithPlainSpec
from codegym.models.prices import PriceSource
from codegym.problems import Problem
from codegym.search import ROOT, Action, Operator, State
from codegym.search.cost import Cost
from codegym.search.episode import Episode
from codegym.search.rules import ENDINGS
from codegym.search.settings import Settings, SettingsError
from codegym.search.submitting import SubmitRule, submit_rule
from codegym.search.walk import walk

Info = dict[str, Any]
AnyAction = int | np.integer[Any] | Action


class CodeGymV1Env(EnvWithPlainSpec[Observation, AnyAction]):
    """Spend a budget of calls to several priced models on one programming problem, and submit a program.

    Action: `node * len(moves) + move`, where `moves` are names such as "repair@gpt-4o" and last "submit".
    The very last action is `stop`, which submits by the env's rule. An `Action` will do as well. A masked
    action wastes a unit of budget, or submits by the rule if no move is left.

    Observation: "nodes" has a row of `node_features` for each node that the budget allows, "models" a row of
    `model_features` for each of `models`, and "global" holds `global_features`. Where problems have
    features, "problem" holds `problem_features`. The text is in `state`.

    Reward: the submitted program's pass fraction, on the held-out tests if there are any, less
    `dollar_price` for each dollar as it is spent.

    End: `terminated` on a submission, or when a program passes and no test is held out. The env never
    truncates. If a model or the judge fails, `step` raises and can be tried again.

    `info` has the same numeric keys on every step. `settings` are the fields of `Settings`.
    """

    metadata = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 4}  # noqa: RUF012
    endings = ENDINGS

    def __init__(
        self,
        problems: ProblemSource | None = None,
        split: str | None = None,
        models: ModelSpecs = None,
        tape: TapeSource = None,
        *,
        model: ModelSpec | None = None,
        prices: PriceSource = None,
        base_url: str | None = None,
        prefill: bool = False,
        key_variable: str | None = None,
        fields: Mapping[str, Any] | None = None,
        timeout: float | None = None,
        operators: Sequence[str | Operator] | None = None,
        submit: str | SubmitRule = "best",
        probes: str | os.PathLike[str] | None = None,
        features: FeatureChoice = None,
        sandbox: bool = True,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        server = {"base_url": base_url, "prefill": prefill, "key_variable": key_variable, "fields": fields}
        wanted = wanted_models(models, model, **server, timeout=timeout)
        self.setup = setup = set_up(
            problems, split, wanted, tape, prices, operators, probes, features, sandbox, settings
        )
        self.submit_rule, self.render_mode, self._moves = submit_rule(submit), render_mode, setup.rules.moves
        self.problem_ids, self.models = tuple(setup.problems), tuple(card.label for card in setup.models)
        self.operators, self.moves = self._moves.operators, self._moves.names
        self.global_features, self.model_features, self.node_features, self.problem_features = (
            setup.features.names.values()
        )
        self.action_space, self.observation_space = (
            Actions(self._moves.count, self.moves),
            setup.features.space,
        )
        self.names_its_models = bool(wanted)
        self._episode: Episode | None = None

    @property
    def problems(self) -> Mapping[str, Problem]:
        """By id, with their held-out tests. What an agent may see is in `state`."""
        return self.setup.problems

    @property
    def settings(self) -> Settings:
        """Those that it was given, and otherwise the tape's."""
        return self.setup.settings

    @property
    def paid(self) -> Cost:
        """For the replies that were not on the tape."""
        return self.setup.sources.paid

    @property
    def episode(self) -> Episode:
        if self._episode is None:
            raise ResetNeeded("No episode has begun. Call reset() first.")
        return self._episode

    @property
    def state(self) -> State:
        return State(self.episode, self._observer)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        """Makes no call. `options` may name the "problem", and the "repeat" whose draws it gets."""
        super().reset(seed=seed)
        self.begin(options)
        self.episode.is_observed = True
        return self._observe(), self._info(self.episode, masked=False)

    def begin(self, options: Info | None) -> None:
        """`reset`, for a caller that reads only the state."""
        named, repeat = read_options(options) if options else (None, None)
        # Always two numbers, so that the vector env can draw them ahead. `integers` is slow for one.
        place, luck = int(self.np_random.random() * len(self.problem_ids)), self.np_random.random()
        problem = self.setup.problem(self.problem_ids[place] if named is None else named)
        draws = self.setup.sources.draws(problem, repeat, luck)
        episode = Episode(self.setup.sources.of(problem), self.setup.rules, draws)
        if not episode.has_move:
            raise no_move_at_the_start(problem)
        self._enter(episode)

    def within(self, episode: Episode) -> Self:
        """A copy to look at that episode through."""
        (viewer := copy.copy(self))._enter(episode)
        return viewer

    def _enter(self, episode: Episode) -> None:
        self._episode, self._observer = episode, Observer(episode, self.setup.features)
        self._paid = 0.0

    def step(self, action: AnyAction) -> tuple[Observation, float, bool, bool, Info]:
        masked, episode = self.advance(action), self.episode
        score = 0.0 if episode.submitted is None else episode.tree.contents[episode.submitted].score
        total = episode.rules.earned(episode.is_over, score, episode.tree.values[ROOT], episode.spent)
        reward, self._paid = total - self._paid, total
        return self._observe(), reward, episode.is_over, False, self._info(episode, masked)

    def advance(self, action: AnyAction) -> bool:
        """`step`, for a caller that reads only the state. It says whether the action was masked."""
        episode = self.episode
        if episode.is_over:
            raise ResetNeeded("The episode is over. Call reset() to begin another.")
        is_pair = isinstance(action, tuple) and len(action) == 2
        number = self._moves.find(*action) if is_pair else self._moves.checked(action)  # type: ignore[misc]
        masked = True
        if number is not None and episode.legal[number]:
            episode.take(number)
            masked = False
        else:
            episode.waste()
        if episode.is_over:
            episode.submitted = self.choice()
        return masked

    def on(self, problem_ids: Iterable[str]) -> Self:
        """An env on some of the problems, which shares this one's tape and all that it has read."""
        part = copy.copy(self)
        part.setup = replace(self.setup, problems={each: self.setup.problem(each) for each in problem_ids})
        part.problem_ids, part._episode, part._np_random = tuple(part.setup.problems), None, None
        return part

    def is_complete(self, problem_id: str) -> bool:
        """Whether the tape holds all that any agent can ask for on this problem."""
        return self.setup.sources.is_complete(self.setup.problem(problem_id))

    def preload(self) -> None:
        """Reads every node of the problems that the tape is complete for, so that no step waits for one."""
        for problem in filter(self.setup.sources.is_complete, self.problems.values()):
            for _ in walk(self.setup.sources.of(problem)):
                pass

    def action_masks(self) -> NDArray[np.bool_]:
        return np.frombuffer(self.episode.legal.copy(), bool)

    def encode(self, action: Action) -> int:
        return self._moves.encode(action)

    def decode(self, action: object) -> Action:
        return self._moves.decode(action)

    def choice(self) -> int:
        """The node that was submitted, or that the env's rule would submit now."""
        episode = self.episode
        chosen = self.submit_rule(self.state) if episode.submitted is None else episode.submitted
        if chosen not in range(count := len(episode.tree.contents)):
            raise SettingsError(f"`submit` returned {chosen!r}; it must be a node's index, below {count}.")
        return int(chosen)

    def render(self) -> Any:
        text = draw_episode(self.state, self.choice())
        if self.render_mode == "human":
            return print(text)
        return picture(text) if self.render_mode == "rgb_array" else text

    def close(self) -> None:
        self.setup.sources.close()

    def __exit__(self, *exception: object) -> Literal[False]:
        """Tells type checkers that `with` lets errors through."""
        self.close()
        return False

    def _info(self, episode: Episode, masked: bool) -> Info:
        tree, spent = episode.tree, episode.spent
        info = {
            "action_mask": np.frombuffer(episode.legal.copy(), np.int8),
            "problem": self.setup.places[episode.source.problem.id],
            "held_out": episode.source.holds_out,
            "masked": masked,
            "rollouts": tree.visits[ROOT],
            "samples": spent.samples,
            "prompt_tokens": spent.prompt_tokens,
            "completion_tokens": spent.completion_tokens,
            "dollars": spent.dollars,
            "visible_score": tree.values[ROOT],
            "submitted": -1,
            "ending": 0,
            "score": 0.0,
            "best_score": 0.0,
            "is_success": False,
        }
        if episode.submitted is not None:
            submitted = tree.contents[episode.submitted]
            info["visible_score"], info["submitted"] = submitted.attempt.score, episode.submitted
            info["ending"] = episode.rules.ending(episode.reason)
            info["score"], info["is_success"] = submitted.score, submitted.score == 1
            info["best_score"] = max([child.score for child in tree.contents])
        return info

    def _observe(self) -> Observation:
        if self.render_mode == "human":
            self.render()
        return self._observer.observation()


def no_move_at_the_start(problem: Problem) -> SettingsError:
    return SettingsError(
        f"No action is legal at the start of problem {problem.id}. Allow an operator that applies to "
        "the root, such as expand, in the operators and the shape, and a budget that pays for it."
    )


def read_options(options: Mapping[str, Any]) -> tuple[object, int | None]:
    if unknown := options.keys() - {"problem", "repeat", "minari_autoseed"}:  # Minari passes its own on
        raise SettingsError(
            f"Unknown option {min(unknown)!r} to reset. The options are 'problem' and 'repeat'."
        )
    repeat = options.get("repeat")
    if repeat is not None and not (isinstance(repeat, Integral) and int(repeat) >= 0):
        raise SettingsError(f"repeat is {repeat!r}; it must be an integer from 0.")
    return options.get("problem"), None if repeat is None else int(repeat)
