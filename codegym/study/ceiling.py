"""The best that any policy could do on a tape: that of one who sees every reply before paying for it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

import numpy as np

from codegym.env.env import CodeGymV1Env
from codegym.search import STOP, Action, State
from codegym.search.moves import SUBMIT
from codegym.study.episodes import play
from codegym.study.run import Run
from codegym.terminal import progress

LABEL = "ceiling"

Plan = tuple[Action, ...]


@dataclass
class Scripted:
    plan: Plan
    submits = True

    def reset(self, rng: np.random.Generator) -> None:
        pass

    def act(self, state: State) -> Action:
        done = len(state.nodes) - 1
        return self.plan[done] if done < len(self.plan) else Action(done, SUBMIT)


def bench_ceiling(env: CodeGymV1Env, repeats: int = 1) -> Run:
    """The episodes of "ceiling", who sees each reply before paying. The env needs a shape and a price."""
    rows = []
    with progress(LABEL, len(env.problem_ids)) as advance:
        for problem in env.problem_ids:
            rows += [play(env, clairvoyant(env, problem, n), LABEL, problem, n) for n in range(repeats)]
            advance()
    return Run(rows, asdict(env.settings), env=env)


def clairvoyant(env: CodeGymV1Env, problem: str, repeat: int) -> Scripted:
    """An agent with the highest return in this one episode. The env needs a shape, and a price to stop at."""

    def outcome(plan: Plan) -> tuple[float, list[Action]]:
        """The return for submitting the plan's last node, and the ways to go on from it."""
        env.reset(options={"problem": problem, "repeat": repeat})
        earned = sum(env.step(action)[1] for action in plan)
        # Only the node that is submitted counts, so a best plan draws again as it just did, or goes deeper.
        moves = (action for action in env.state.legal_actions if "@" in action.operator)
        ways = [move for move in moves if move.node == len(plan) or move == plan[-1]]
        return earned + (env.step(Action(len(plan), SUBMIT))[1] if env.state.allows(*STOP) else 0), ways

    def plans_from(plan: Plan) -> Iterator[tuple[float, Plan]]:
        earned, ways = outcome(plan)
        yield earned, plan
        for action in ways:
            yield from plans_from((*plan, action))

    return Scripted(max(plans_from(()))[1])
