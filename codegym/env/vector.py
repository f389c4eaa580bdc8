"""`gym.make_vec("CodeGym-v1")`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import flatdim
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from codegym.env.batch_observation import BatchObserver
from codegym.env.env import CodeGymV1Env, Info, no_move_at_the_start, read_options
from codegym.env.features import Observation
from codegym.search import ROOT
from codegym.search.batch import AS_RECORDED, Batch, Flags
from codegym.search.catalogue import Catalogue, Ints
from codegym.search.draws import PRIME
from codegym.search.settings import SettingsError
from codegym.search.submitting import SUBMIT_RULES, vote
from codegym.terminal import progress

EPISODES_DRAWN_AHEAD = 64
MAX_ENVS = 100_000
MAX_NUMBERS = 200_000_000
"""In the masks and observations of all episodes together. They take about 3 GB."""


def make_vector_env(
    num_envs: int = 1, autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP, **arguments: Any
) -> VectorEnv[Any, Any, Any]:
    """Native on a complete tape, and otherwise one env after another. `arguments` are the env's."""
    if not isinstance(num_envs, int | np.integer) or num_envs < 1:
        raise SettingsError(f"num_envs is {num_envs!r}; it must be an integer from 1.")
    env, mode = CodeGymV1Env(**arguments), AutoresetMode(autoreset_mode)
    most = min(
        MAX_ENVS, max(MAX_NUMBERS // (env.setup.rules.moves.count + flatdim(env.observation_space)), 1)
    )
    if num_envs > most:
        raise SettingsError(
            f"num_envs is {num_envs:,}; at this budget and these models the most is {most:,}."
        )
    is_replay = not env.setup.sources.is_live and all(map(env.is_complete, env.problem_ids))
    if is_replay and env.submit_rule in SUBMIT_RULES.values() and env.render_mode is None:
        return CodeGymVectorEnv(env, num_envs, mode)
    return SyncVectorEnv([partial(env.on, env.problem_ids)] * num_envs, autoreset_mode=mode)


def catalogue_of(env: CodeGymV1Env) -> Catalogue:
    problems = list(env.setup.problems.values())
    with progress("Reading the tape", len(problems)) as advance:
        catalogue = Catalogue(env.setup.sources, problems, advance)
    rules = env.setup.rules
    can_begin = (catalogue.tries[catalogue.roots] > 0) & rules.budget.affords(np.array(rules.units))
    if not can_begin.any(1).all():
        raise no_move_at_the_start(problems[int(can_begin.any(1).argmin())])
    return catalogue


class CodeGymVectorEnv(VectorEnv[Observation, Ints, NDArray[Any]]):
    """Steps all its episodes as array operations, and gives what a `SyncVectorEnv` of `single_env` would."""

    def __init__(self, env: CodeGymV1Env, num_envs: int, autoreset_mode: AutoresetMode) -> None:
        self.single_env, self.num_envs, self.autoreset_mode = env, num_envs, autoreset_mode
        self.metadata = {"autoreset_mode": autoreset_mode, "render_modes": []}
        self.single_action_space, self.single_observation_space = env.action_space, env.observation_space
        self.action_space = batch_space(env.action_space, num_envs)
        self.observation_space = batch_space(env.observation_space, num_envs)
        self._batch = Batch(catalogue_of(env), env.setup.rules, num_envs, votes=env.submit_rule is vote)
        self._observer = BatchObserver(self._batch, env.setup.features)
        self._generators: dict[int, np.random.Generator] = {}
        self._luck = np.zeros((num_envs, EPISODES_DRAWN_AHEAD, 2))
        self._luck_used = np.full(num_envs, EPISODES_DRAWN_AHEAD)
        self._paid = np.zeros(num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        """`options` may have a "reset_mask", and the single env's "problem" and "repeat"."""
        options = dict(options or {})
        chosen = np.asarray(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        if chosen.shape != (self.num_envs,) or chosen.dtype != bool:
            raise SettingsError(f"reset_mask must be an array of {self.num_envs} bools.")
        problem_id, repeat = read_options(options)
        setup = self.single_env.setup
        place = None if problem_id is None else setup.places[setup.problem(problem_id).id]
        self._seed(seed, chosen)
        self._begin(chosen.nonzero()[0], place, repeat)
        return self._observer.observation(), self._info(np.zeros(self.num_envs, bool), chosen)

    def step(self, actions: Ints) -> tuple[Observation, NDArray[np.float64], Flags, Flags, Info]:
        batch, actions = self._batch, self._checked(actions)
        was_over = batch.is_over.copy()
        if not batch.size.all() or (self.autoreset_mode is AutoresetMode.DISABLED and was_over.any()):
            raise ResetNeeded("An episode is over or has not begun. Call reset() first.")
        grown, masked = batch.step(actions)
        self._observer.add(grown)
        total = batch.earned()
        rewards, self._paid = total - self._paid, total
        terminated, final = batch.is_over & ~was_over, {}
        if self.autoreset_mode is AutoresetMode.NEXT_STEP:
            self._begin(was_over.nonzero()[0])
        elif self.autoreset_mode is AutoresetMode.SAME_STEP and terminated.any():
            final = self._final(masked, terminated)
            masked = masked & ~terminated
            self._begin(terminated.nonzero()[0])
        info = self._info(masked, np.ones(self.num_envs, bool)) | final
        return self._observer.observation(), rewards, terminated, np.zeros(self.num_envs, bool), info

    def action_masks(self) -> Flags:
        return self._batch.legal.copy()

    def call(self, name: str, *arguments: Any, **options: Any) -> tuple[Any, ...]:
        """As in Gymnasium's own vector envs, to look at the episodes. `state` is as it was at the call."""

        def called(env: CodeGymV1Env) -> Any:
            member = getattr(env, name)
            return member(*arguments, **options) if callable(member) else member

        if name in ("reset", "step", "close"):
            raise SettingsError(f"`{name}` is for all the episodes at once. Call it on the vector env.")
        if name == "action_masks":
            return tuple(self.action_masks())
        try:
            return (called(self.single_env),) * self.num_envs
        except ResetNeeded:  # it is of an episode, and `single_env` has none
            if not self._batch.size.all():
                raise
        episodes = map(self._batch.episode, range(self.num_envs))
        return tuple(called(self.single_env.within(episode)) for episode in episodes)

    get_attr = call

    def close_extras(self, **options: Any) -> None:
        self.single_env.close()

    def _checked(self, given: object) -> Ints:
        actions, stop = np.asarray(given), self._batch.moves.stop
        is_sound = actions.size == self.num_envs and actions.dtype.kind in "iu"
        if not is_sound or actions.min() < 0 or actions.max() > stop:
            raise SettingsError(
                f"The actions are {given!r}; they must be {self.num_envs} integers up to {stop}."
            )
        return actions.reshape(-1).astype(np.int64, copy=False)

    def _seed(self, seed: int | Sequence[int | None] | None, chosen: Flags) -> None:
        if seed is None:
            return
        seeds = range(int(seed), int(seed) + self.num_envs) if isinstance(seed, int | np.integer) else seed
        if len(seeds) != self.num_envs:
            raise SettingsError(f"There are {len(seeds)} seeds for {self.num_envs} envs. Give one for each.")
        for episode, each in enumerate(seeds):
            if each is not None and chosen[episode]:
                self._generators[episode], _ = seeding.np_random(each)
                self._luck_used[episode] = EPISODES_DRAWN_AHEAD

    def _begin(self, episodes: Ints, problem: int | None = None, repeat: int | None = None) -> None:
        for episode in episodes[self._luck_used[episodes] == EPISODES_DRAWN_AHEAD].tolist():
            generator = self._generators.get(episode) or np.random.default_rng()
            self._generators[episode], self._luck_used[episode] = generator, 0
            generator.random(out=self._luck[episode])
        used = self._luck_used[episodes]
        self._luck_used[episodes] = used + 1
        for_problem, for_order = self._luck.reshape(-1, 2).take(episodes * EPISODES_DRAWN_AHEAD + used, 0).T
        problems = (for_problem * len(self.single_env.problem_ids)).astype(np.int64)
        orders = (for_order * PRIME).astype(np.int64)
        if problem is not None:
            problems[:] = problem
        if repeat is not None:
            orders[:] = repeat % PRIME if repeat else AS_RECORDED
        self._batch.begin(episodes, problems, orders)
        self._observer.begin(episodes)
        self._paid[episodes] = 0

    def _info(self, masked: Flags, has_info: Flags) -> Info:
        batch, catalogue, is_over = self._batch, self._batch.catalogue, self._batch.is_over
        submissions = batch.submissions()
        score, visible = catalogue.score[submissions], catalogue.visible_score[submissions]
        info = {
            "action_mask": batch.legal.view(np.int8).copy(),
            "problem": batch.problem.copy(),
            "held_out": catalogue.holds_out[batch.problem],
            "masked": masked,
            "rollouts": batch.size - 1,
            **{name: column.copy() for name, column in batch.spent._asdict().items()},
            "visible_score": np.where(is_over, visible, batch.values[ROOT]),
            "submitted": batch.submitted.copy(),
            "ending": is_over * batch.rules.ending(batch.reason),
            "score": score,
            "best_score": is_over * batch.best_score,
            "is_success": score == 1,
        }
        return info | {f"_{name}": has_info.copy() for name in info}

    def _final(self, masked: Flags, terminated: Flags) -> Info:
        last, observations = self._observer.observation(), np.full(self.num_envs, None)
        for episode in terminated.nonzero()[0].tolist():
            observations[episode] = {name: part[episode] for name, part in last.items()}
        final = {"final_obs": observations, "final_info": self._info(masked, terminated)}
        return final | {f"_{name}": terminated.copy() for name in final}
