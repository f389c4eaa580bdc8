"""Trees of outcomes, from LiveCodeBench's tables: ten programs a model, and a repair of each failure."""

import random
from collections.abc import Iterator
from typing import Any

from codegym.models.prices import Price
from codegym.problems import Problem
from codegym.problems.download import Download
from codegym.problems.rows import read_rows
from codegym.problems.samples import Sample, read_samples

_PUBLISHER = "https://raw.githubusercontent.com/LiveCodeBench"
_SITE = "livecodebench.github.io/8ed5690cdc26265076a803380e84f5c5848a0ce1/src/mocks"
_OUTPUTS = "submissions/4d04b02a01c81b0a7207bafdcda35efad9e39b8c/O1-Preview-2024-09-12%20(N=1)"
GENERATION = Download(
    f"{_PUBLISHER}/{_SITE}/performances_generation.json",
    "1dbbdcf05ae6e0a2d8395281eabfc2b57c5df40a76a3ad3fb36878d95bdb30bf",
)
REPAIR = Download(
    f"{_PUBLISHER}/{_SITE}/performances_repair.json",
    "89208c49a833b63f0102b1688fdaf7335e82e3750f756cc86091ef5207790ae1",
)
STATEMENTS = Download(
    f"{_PUBLISHER}/{_OUTPUTS}/Scenario.codegeneration_1_0.2_eval_all.json",
    "916568014b99be062ca202efb6390fb8cfb8dc750ad4d88611df4cd44c6bc84e",
)

# Their names in the tables, and the list prices of 2024. That of the two open models is assumed.
MODELS = {
    "claude-3-haiku": ("Claude-3-Haiku", Price(0.25, 1.25)),
    "gpt-3.5-turbo-0125": ("GPT-3.5-Turbo-0125", Price(0.5, 1.5)),
    "deepseek-coder-33b": ("DSCoder-33b-Ins", Price(0.8, 0.8)),
    "wizardcoder-33b": ("WCoder-33B-V1.1", Price(0.8, 0.8)),
    "claude-3-sonnet": ("Claude-3-Sonnet", Price(3, 15)),
    "mistral-large-2402": ("Mistral-Large", Price(8, 24)),
    "gpt-4-turbo-1106": ("GPT-4-Turbo-1106", Price(10, 30)),
    "gpt-4-turbo-2024-04-09": ("GPT-4-Turbo-2024-04-09", Price(10, 30)),
    "claude-3-opus": ("Claude-3-Opus", Price(15, 75)),
    "gpt-4-0613": ("GPT-4-0613", Price(30, 60)),
}
PRICES = {name: price for name, (_, price) in MODELS.items()}
SAMPLES = 10
# No tokens were published, so these are assumed.
CHARACTERS_PER_TOKEN, INSTRUCTION_TOKENS, REPLY_TOKENS, FEEDBACK_TOKENS = 4, 100, 400, 500


def passes(table: Download) -> dict[str, dict[str, int]]:
    """By model and problem, how many of the ten."""
    [(_, whole)] = read_rows(table.found("livecodebench"))
    counts: dict[str, dict[str, int]] = {}
    for row in whole.need("performances", list):
        counts.setdefault(row["model"], {})[str(row["question_id"])] = round(row["pass@1"] * SAMPLES / 100)
    return counts


def samples() -> Iterator[Sample]:
    """Without the eight problems on which the tables have fewer passes after the repairs than before."""
    before, after = passes(GENERATION), passes(REPAIR)
    problems = {
        each.problem.id: each.problem for each in read_samples(STATEMENTS.found("livecodebench"), None)
    }
    for id in next(iter(before.values())):
        counts = {model: (before[name][id], after[name][id]) for model, (name, _) in MODELS.items()}
        if all(fresh <= repaired for fresh, repaired in counts.values()):
            for model, (fresh, repaired) in counts.items():
                yield from _tree(problems[id], model, fresh, repaired)


def _tree(problem: Problem, model: str, fresh: int, repaired: int) -> Iterator[Sample]:
    prompt = len(problem.description + problem.starter) // CHARACTERS_PER_TOKEN + INSTRUCTION_TOKENS
    shared: dict[str, Any] = {
        "model": model,
        "completion_tokens": REPLY_TOKENS,
        "estimated": True,
        "place": "the tables",
    }
    # The tables give no order, and with the passes first, repeat 0 would be far too lucky.
    for rank in random.Random(f"{problem.id} {model}").sample(range(SAMPLES), SAMPLES):
        id = f"{model} {rank}"
        yield Sample({}, problem, id=id, score=float(rank < fresh), prompt_tokens=prompt, **shared)
        if rank >= fresh:
            tokens = prompt + FEEDBACK_TOKENS
            yield Sample({}, problem, parent=id, score=float(rank < repaired), prompt_tokens=tokens, **shared)
