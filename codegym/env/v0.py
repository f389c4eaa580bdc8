"""`CodeGym-v0`."""

from collections.abc import Mapping, Sequence
from typing import Any

from codegym.env.env import Info, TreeEnv
from codegym.env.observation import Observer
from codegym.env.roster import wanted_models
from codegym.env.setup import ProblemSource, TapeSource, set_up
from codegym.models import Model
from codegym.models.prices import PriceSource
from codegym.problems import Problem
from codegym.search import OPERATORS, ROOT, Operator
from codegym.search.draws import Draws
from codegym.search.episode import Episode
from codegym.search.rules import ENDINGS
from codegym.search.submitting import SubmitRule


class CodeGymEnv(TreeEnv):
    """Spend a budget of calls to one model on one programming problem.

    Action: `node * len(operators) + operator`, and last of all `stop`; an `Action` will do as well.
    `action_masks()` is true for the legal ones. Any other makes no call and wastes a unit of budget.

    Observation: "nodes" has a row of `node_features` for each node that the budget allows, and "global"
    holds `global_features`. `state` has the same tree with its programs and verdicts.

    Reward: the submitted program's pass fraction, on the last step, on the held-out tests if there are any.

    End: `terminated` when all visible tests pass, on `stop`, or when the budget or the legal actions run
    out. The env never truncates. If the model or the judge fails, `step` raises and can be tried again.

    `settings` are the fields of `codegym.search.settings.Settings`.
    """

    _observer_type = Observer

    def __init__(
        self,
        problems: ProblemSource | None = None,
        split: str | None = None,
        model: str | Model | None = None,
        tape: TapeSource = None,
        *,
        base_url: str | None = None,
        prefill: bool = False,
        key_variable: str | None = None,
        fields: Mapping[str, Any] | None = None,
        timeout: float | None = None,
        prices: PriceSource = None,
        operators: Sequence[str | Operator] = OPERATORS,
        submit: str | SubmitRule = "best",
        sandbox: bool = True,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        server = {"base_url": base_url, "prefill": prefill, "key_variable": key_variable, "fields": fields}
        wanted = wanted_models([] if model is None else [model], **server, timeout=timeout)
        setup = set_up(
            problems, split, wanted, tape, prices, operators, sandbox, settings, agent_submits=False
        )
        super().__init__(setup, submit, render_mode)

    def _choose(self, problem_id: object, repeat: int | None) -> tuple[Problem, Draws]:
        """With no repeat named, a complete tape is drawn in a random order, and any other as repeat 0."""
        sources, random = self.setup.sources, self.np_random.random
        problem = self.setup.problem(self._problem_at(random()) if problem_id is None else problem_id)
        if repeat is None and sources.is_complete(problem):
            return problem, sources.draws(problem, None, random())
        return problem, sources.draws(problem, repeat or 0)

    def _info(self, episode: Episode, masked: bool) -> Info:
        tree, spent = episode.tree, episode.spent
        info = {
            "problem": episode.source.problem.id,
            "masked": masked,
            "visible_score": tree.values[ROOT],
            "rollouts": tree.visits[ROOT],
            "samples": spent.samples,
            "prompt_tokens": spent.prompt_tokens,
            "completion_tokens": spent.completion_tokens,
        }
        if episode.submitted is None:
            return info
        submitted = tree.contents[episode.submitted]
        return info | {
            "score": submitted.score,
            "is_success": submitted.score == 1,
            "visible_score": submitted.attempt.score,
            "best_score": max([child.score for child in tree.contents]),
            "held_out": episode.source.holds_out,
            "solution": submitted.attempt.draft.program,
            "ending": ENDINGS[episode.rules.ending(episode.reason)],
        }
