"""Trains policies over several seeds, and compares them with hand-written agents on unseen problems."""

import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cache, cached_property, partial
from itertools import accumulate, product
from pathlib import Path
from statistics import fmean, median

import tyro

from codegym import CodegymError, show
from codegym.cli import run_command
from codegym.env import CodeGymEnv
from codegym.problems import load_problems
from codegym.report import report
from codegym.search import ROOT, Agent
from codegym.study import (
    Comparison,
    EpisodeRow,
    Run,
    bench,
    bench_ceiling,
    markdown_table,
    paired_difference,
    run_episode,
)
from codegym.tape import import_tape, tape_info
from codegym_agents import BestOfN, GiveUp, agent_factory
from codegym_agents.training import Hyperparameters, train

BASELINE = "best-of-n"
# The others need bloat, or expand below the root. Without those they are Best-of-N.
HAND_WRITTEN = (BASELINE, "mcts-append", "mcts-modify", "tot", "rex", "ab-mcts", "random")
FREE, PRICED, GIVE_UP, CEILING = "learned, no price", "learned, priced", "give-up", "ceiling"
FITTED_TO = "train", "validation"
VERSUS = f"vs {BASELINE}"
TARGET_SHARE_OF_TOKENS = 0.75
# Few checkpoints, since the more there are to choose from, the more a small validation split picks by luck.
TRAINING = Hyperparameters(steps=122_880, round_steps=30_720)


@dataclass(kw_only=True)
class LearnedPolicies:
    """Trains on the train split and chooses checkpoints on validation, with and without a token price.

    Each seed's policy plays repeats of its own, and every other agent plays them all. The ceiling is the best
    return, at the price, of an agent that sees each reply before it pays.
    """

    problems: str = "mbpp"
    tape: Path = Path("recordings/mbpp.jsonl.gz")
    """A complete tape."""
    split: str = "test"
    """Where to compare. Keep to `validation` while you tune."""
    token_price: float = 0.00015
    visible: float = 1.0
    seeds: int = 5
    repeats: int = 4
    """For each seed and problem."""
    out: Path = Path("runs/learned")
    """A folder for the policies and the curves. The same command again resumes it."""
    training: tyro.conf.OmitArgPrefixes[Hyperparameters] = TRAINING

    def run(self) -> None:
        if not self.token_price > 0:
            raise CodegymError(
                f"--token-price is {self.token_price}; it must be above 0, or no agent can stop."
            )
        free, priced = self._env(self.split, 0), self._env(self.split, self.token_price)
        rule, thrifty = self._tuned_rule(), self._trained(self.token_price)
        rows = [
            *(row for name in HAND_WRITTEN for row in self._play(free, name, [agent_factory(name)()])),
            *self._play(priced, GIVE_UP, [rule]),
            *self._play(free, FREE, self._trained(0)),
            *self._play(priced, PRICED, thrifty),
            *bench_ceiling(priced, len(self._repeats)).rows,
        ]
        comparison = Comparison(rows)
        report(Run([row for row in rows if row.agent != CEILING], {}), out=self.out)
        if self.split in FITTED_TO:
            show("The policies and the rule were fitted to these problems, so their scores flatter them.")
        show(
            f"{len(comparison.problems)} of {len(load_problems(self.problems, self.split))} {self.split} "
            f"problems, {tape_info(self._working_tape).models[0].name}, {rule}."
        )
        show(comparison.scored_on(), "", scores(comparison), "", equal_tokens(comparison))
        show("", self._seeds(comparison))
        show("", self._returns({BASELINE: [BestOfN()], GIVE_UP: [rule], PRICED: thrifty}))
        show("", habits(comparison), "", operator_yields(comparison.rows("random")))

    @property
    def _repeats(self) -> range:
        return range(self.seeds * self.repeats)

    @cached_property
    def _working_tape(self) -> Path:
        """A copy that keeps its verdicts, so that all agents get the same and a second run judges nothing."""
        import_tape(self.tape, path := self.out / "tape")
        return path

    def _env(self, split: str, price: float) -> CodeGymEnv:
        """On the problems that the tape is complete for."""
        whole = CodeGymEnv(
            self.problems, split, tape=self._working_tape, visible=self.visible, token_price=price
        )
        if not (ids := list(filter(whole.is_complete, whole.problem_ids))):
            raise CodegymError(f"{self.tape} is complete for no {split} problem. Run `codegym record` first.")
        return whole.on(ids)

    def _tuned_rule(self) -> GiveUp:
        """The limits with the best return on the problems that the policies learn from."""
        envs = [self._env(split, self.token_price) for split in FITTED_TO]
        limits = range(1, envs[0].settings.budget + 1)
        return max(
            (GiveUp(*each) for each in product(limits, limits)),
            key=lambda rule: sum(
                run_episode(env, rule, options={"problem": problem, "repeat": repeat})
                for env in envs
                for problem, repeat in product(env.problem_ids, self._repeats)
            ),
        )

    def _trained(self, price: float) -> Sequence[Agent]:
        problems = [each for split in FITTED_TO for each in self._env(split, price).problems.values()]
        return [
            train(
                self.out / f"price-{price}-seed-{seed}",
                env="CodeGym-v0",
                seed=seed,
                problems=problems,
                tape=self._working_tape,
                visible=self.visible,
                token_price=price,
                **asdict(self.training),
            )
            for seed in range(self.seeds)
        ]

    def _play(self, env: CodeGymEnv, name: str, agents: Sequence[Agent]) -> Iterator[EpisodeRow]:
        """The agents share out the repeats."""
        each = len(self._repeats) // len(agents)
        for place, agent in enumerate(agents):
            run = bench({name: agent}, env=env, repeats=(place + 1) * each)
            yield from (row for row in run.rows if row.repeat >= place * each)

    def _seeds(self, comparison: Comparison) -> str:
        def against_baseline(agent: str, seed: int) -> str:
            ours, theirs = (
                [row for row in comparison.rows(name) if row.repeat // self.repeats == seed]
                for name in (agent, BASELINE)
            )
            lead = fmean(row.score for row in ours) - fmean(row.score for row in theirs)
            return (
                f"{lead:+.3f}, {sum(row.tokens for row in ours) / sum(row.tokens for row in theirs) - 1:+.0%}"
            )

        seeds = range(self.seeds)
        lines = [[agent, *(against_baseline(agent, seed) for seed in seeds)] for agent in (FREE, PRICED)]
        return markdown_table([f"score and tokens {VERSUS}", *(f"seed {seed}" for seed in seeds)], lines)

    def _returns(self, agents: dict[str, Sequence[Agent]]) -> str:
        """At the price. A lead that shrinks from split to split is overfitting."""

        def earned(row: EpisodeRow) -> float:
            return row.score - self.token_price * row.tokens

        def line(split: str) -> list[str]:
            env = self._env(split, self.token_price)
            played = Comparison(row for each in agents.items() for row in self._play(env, *each))
            leads = (played.lead(PRICED, earned, over) for over in (BASELINE, GIVE_UP))
            return [f"{len(env.problem_ids)} {split}", *(f"{lead:+.3f}" for lead in leads)]

        splits = dict.fromkeys([*FITTED_TO, self.split])
        return markdown_table(["priced policy's return on", VERSUS, f"vs {GIVE_UP}"], map(line, splits))


def scores(comparison: Comparison) -> str:
    def line(agent: str) -> list[str]:
        return [
            agent,
            f"{comparison.mean(agent, lambda row: row.score):.3f}",
            "" if agent == BASELINE else f"{comparison.lead(agent, lambda row: row.score):+.3f}",
            f"{comparison.spent(agent, 'tokens'):.0f}",
            "" if agent == BASELINE else f"{comparison.change(agent, lambda row: row.tokens):+.0%}",
        ]

    return markdown_table(["agent", "pass fraction", VERSUS, "tokens", VERSUS], map(line, comparison.agents))


def equal_tokens(comparison: Comparison) -> str:
    """Where two agents are compared, the one that spends more is held to the other's mean tokens."""
    spent = {agent: fmean(row.tokens for row in comparison.rows(agent)) for agent in comparison.agents}
    held_to = cache(partial(scores_held_to, comparison))

    def line(agent: str) -> list[str]:
        level = min(spent[PRICED], spent[agent])
        lead = paired_difference(held_to(PRICED, level), held_to(agent, level))
        at_target = paired_difference(held_to(agent, target), held_to(BASELINE, spent[BASELINE]))
        return [
            agent,
            f"{at_target:+.3f}",
            *(["", ""] if agent == PRICED else [f"{lead:+.3f}", f"{level:.0f}"]),
        ]

    target = TARGET_SHARE_OF_TOKENS * spent[BASELINE]
    header = [
        "agent",
        f"{VERSUS}, on {TARGET_SHARE_OF_TOKENS:.0%} of its tokens",
        "priced policy's lead",
        "both at tokens",
    ]
    return markdown_table(header, (line(agent) for agent in comparison.agents if agent != CEILING))


def scores_held_to(comparison: Comparison, agent: str, mean_tokens: float) -> list[float]:
    """By problem, under the lowest `token_cap` that lets the agent spend so much, or all that it did."""
    rows = comparison.rows(agent)
    caps = range(max(row.tokens for row in rows) + 1)
    cap = bisect_left(caps, mean_tokens, key=lambda each: fmean(row.tokens_under_cap(each) for row in rows))
    return comparison.values(agent, lambda row: row.score_within(row.tokens_under_cap(cap)))


def move_name(parent: int, operator: str) -> str:
    if parent != ROOT:
        return f"{operator} on a node"
    return "fresh program" if operator in ("expand", "append") else f"{operator} on the root"


def habits(comparison: Comparison) -> str:
    def line(agent: str) -> list[str]:
        rows = comparison.rows(agent)
        moves = Counter(move_name(step.parent, step.operator) for row in rows for step in row.steps)
        stuck = [
            [row.samples for row in rows if row.ending != "solved" and bool(row.visible_score) == passes]
            for passes in (False, True)
        ]
        shares = ", ".join(f"{move} {count / moves.total():.0%}" for move, count in moves.most_common(3))
        stops = [row.tokens for row in rows if row.ending == "stopped"]
        stopping = f"{len(stops) / len(rows):.0%}, at {median(stops):.0f} tokens" if stops else ""
        return [agent, shares, *(f"{fmean(samples):.1f}" if samples else "" for samples in stuck), stopping]

    header = ["agent", "commonest moves", "samples, if no test passes", "if some do", "stops early"]
    return markdown_table(header, map(line, (BASELINE, GIVE_UP, FREE, PRICED)))


def operator_yields(rows: list[EpisodeRow]) -> str:
    """What each move added to the best visible score, once there was a program that failed."""
    tries: dict[str, list[tuple[float, int]]] = {}
    for row in rows:
        best = accumulate((step.visible_score for step in row.steps), max)
        for before, step in zip(best, row.steps[1:], strict=False):
            gain = max(step.visible_score - before, 0)
            tries.setdefault(move_name(step.parent, step.operator), []).append((gain, step.tokens))

    def line(move: str) -> list[str]:
        gain, tokens = map(fmean, zip(*tries[move], strict=True))
        return [move, f"{gain:.3f}", f"{tokens:.0f}", f"{1000 * gain / tokens:.3f}"]

    return markdown_table(
        ["the random agent's move", "gain", "tokens", "gain per 1,000"], map(line, sorted(tries))
    )


if __name__ == "__main__":
    sys.exit(run_command(LearnedPolicies))
