"""`CodeGym-v1`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from codegym.env.env import Info, TreeEnv
from codegym.env.observation import V1Observer
from codegym.env.roster import ModelSpec, ModelSpecs, wanted_models
from codegym.env.setup import ProblemSource, TapeSource, set_up
from codegym.models.prices import PriceSource
from codegym.problems import Problem
from codegym.search import ROOT, Operator
from codegym.search.draws import Draws
from codegym.search.episode import Episode
from codegym.search.rules import ENDINGS
from codegym.search.settings import SettingsError
from codegym.search.submitting import SubmitRule


class CodeGymV1Env(TreeEnv):
    """Spend a budget of calls to several priced models on one programming problem, and submit a program.

    Action: `node * len(moves) + move`, where `moves` are names such as "repair@gpt-4o" and last "submit".
    The very last action is `stop`, which submits by the env's rule. An `Action` will do as well. A masked
    action wastes a unit of budget, or submits by the rule if no move is left.

    Observation: "nodes" has a row of `node_features` for each node that the budget allows, "models" a row of
    `model_features` for each of `models`, and "global" holds `global_features`. The text is in `state`.

    Reward: the submitted program's pass fraction, on the held-out tests if there are any, less
    `dollar_price` for each dollar as it is spent.

    End: `terminated` on a submission, or when a program passes and no test is held out. The env never
    truncates. If a model or the judge fails, `step` raises and can be tried again.

    `info` has the same numeric keys on every step. `settings` are the fields of `Settings`.
    """

    _observer_type = V1Observer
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
        sandbox: bool = True,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        if model is not None and models is not None:
            raise SettingsError("Both `model` and `models` are given. List them all in `models`.")
        server = {"base_url": base_url, "prefill": prefill, "key_variable": key_variable, "fields": fields}
        wanted = wanted_models(models if model is None else [model], **server, timeout=timeout)
        setup = set_up(
            problems,
            split,
            wanted,
            tape,
            prices,
            operators,
            sandbox,
            settings,
            agent_submits=True,
            probes=probes,
        )
        super().__init__(setup, submit, render_mode)
        self.moves, self.model_features = setup.rules.moves.names, setup.features.model

    def _choose(self, problem_id: object, repeat: int | None) -> tuple[Problem, Draws]:
        # Always two numbers, so that the vector env can draw them ahead.
        drawn_id, luck = self._problem_at(self.np_random.random()), self.np_random.random()
        problem = self.setup.problem(drawn_id if problem_id is None else problem_id)
        return problem, self.setup.sources.draws(problem, repeat, luck)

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
