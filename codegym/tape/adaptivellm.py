"""The replies that were published with AdaptiveLLM: five a problem from each of ten models."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from codegym.models.prices import Price
from codegym.problems import load_problems
from codegym.problems.download import Download
from codegym.problems.formats import leetcode
from codegym.problems.rows import Row, read_rows
from codegym.problems.samples import Sample

PUBLISHER = "https://raw.githubusercontent.com/cjhCoder7/AdaptiveLLM/32dd6cf29b5adb77afb6e752bef82db846c7928c"

Benchmark = Literal["humaneval", "leetcode"]


class Published(NamedTuple):
    stem: str
    price: Price
    humaneval: str
    """The file's checksum."""
    leetcode: str | None


MODELS = {
    "yi-coder-1.5b": Published(
        "Result/Yi-Coder-1.5B-Chat",
        Price(0.14, 0.14),
        "29a7d485c46dca34256b004362996a9fa086fe35d667d3e065b96bd2b8df466d",
        "6277072d7c2b6a825227346d6158dbb8e73cb979be3dfdd9094076f4ddbb320d",
    ),
    "qwen2.5-coder-1.5b": Published(
        "Result/Qwen2.5-Coder-1.5B-Instruct",
        Price(0.14, 0.14),
        "be99282e55be3df0dd4e2bbae18042ff3e3c4c52a5db50c422e44199576deac3",
        "93d7f8fcaa00903ce2662c06a0b5f964089bc26bdf1f7655debd4f4a9b7b6615",
    ),
    "codellama-7b": Published(
        "Result/CodeLlama-7b-Instruct-hf",
        Price(0.42, 0.42),
        "08b81b32345bab85ee06f048169cc78a0d15de399ea8a54b7c7491a3f116d5b5",
        "e2be23e89782dc14c40e8708332eea117d905d5b2e6e46bf34c2c59cf830fbc1",
    ),
    "starcoder2-15b": Published(
        "Result/starcoder2-15b-instruct-v0.1",
        Price(0.72, 0.72),
        "d4a6cc9e8ecdd584cea39f4f937770de3b5312a33967a890b624caf29bce36ac",
        "f762c7edc8f2bec3dc89d4a7833bbcb72f13aaa717628432868f3143da1b8f98",
    ),
    "deepseek-coder-v2-lite": Published(
        "Result/deepseek-coder-v2-lite-instruct",
        Price(0.72, 0.72),
        "fbba2e3940fef80875d8cd465149bf72e5f291847fd5240834b3f48b273965d3",
        "0790fae2d0ae24cf8af0255d59b263c2bf54f43f82a27836e3b128e6adbff54e",
    ),
    "codestral-22b": Published(
        "Result/Codestral-22B-v0.1",
        Price(0.95, 0.95),
        "b5508f7747ffacd4b3cb015f8f0362f9ccdd6e4c5616f900a0aaeaffb5d1477a",
        "5580139b4551ebd54eff7f6553ba2df7da63b163e6f30a5ad62a9d326d6588ad",
    ),
    "deepseek-coder-33b": Published(
        "Result/deepseek-coder-33b-instruct",
        Price(1.26, 1.26),
        "3ae8ca92b02b3a0ab7dcea42bc3517829797290ff6e6e27d749c9c917f1bf919",
        "9f96087149c8ae53a9096c0479514aea2adb58a5eab4ea628c7da5414ad27515",
    ),
    "qwen2.5-coder-32b": Published(
        "Result/Qwen2.5-Coder-32B-Instruct",
        Price(1.26, 1.26),
        "a79fc3627fbb63b67eae88df8515213761da7a75a0e8fdf5bf0a3eb33ccc372b",
        None,
    ),
    "gpt-3.5": Published(
        "Baseline/GPT3.5",
        Price(0.5, 1.5),
        "7f1de5c6a5fd891af0c6c262662f6ecfb490a75219d0d4eec2e6157b2773ef71",
        "26a7018c686673d6f6ee0fdeb4ced034adf4d8956d4c6f635b1a2dcec1946c9c",
    ),
    "gpt-4o": Published(
        "Baseline/GPT4o",
        Price(2.5, 10),
        "8b3e62dcbd50ad2a407a4ca1867c10b5c0183814ff2542b92a12e8209906f973",
        "9bb48456b6f0e41803a5ed72141bd7d70acf54feb006dd501012b446c739b76c",
    ),
}
# The GPT files count no prompt tokens, so this model's count stands in.
PROMPT_COUNTER = "qwen2.5-coder-1.5b"


def samples(benchmark: Benchmark) -> Iterator[Sample]:
    """Those for the problems that the named set has too. A sample's `row` holds the authors' verdict."""
    problems = {problem.id: problem for problem in load_problems(benchmark)}
    ids = leetcode.question_ids() if benchmark == "leetcode" else {}
    files = {
        model: list(read_rows(_file(published, benchmark)))
        for model, published in MODELS.items()
        if getattr(published, benchmark)
    }

    def task(row: Row) -> str:
        return ids.get(row.label("questionId") or "", "") if ids else row.need("id", str)

    prompt_tokens = {task(row): row.need("input_token_count", int) for _, row in files[PROMPT_COUNTER]}
    for model, rows in files.items():
        for place, row in rows:
            if task(row) not in problems:
                continue
            counted = row.get("input_token_count", int)
            replies = row.texts("responses") or row.texts("response")
            written = row.get("output_token_counts", list) or row.need("response_tokens", list)
            for reply, tokens, passed in zip(replies, written, row.need("results", list), strict=True):
                yield Sample(
                    {"passed": passed},
                    problems[task(row)],
                    reply=reply,
                    place=place,
                    model=model,
                    prompt_tokens=counted or prompt_tokens[task(row)],
                    completion_tokens=tokens,
                    estimated=counted is None,
                )


def _file(published: Published, benchmark: Benchmark) -> Path:
    spelled = "LeetCode" if published.stem.startswith("Baseline") else "Leetcode"
    name = f"{published.stem}-output-{'HumanEval' if benchmark == 'humaneval' else spelled}.jsonl"
    return Download(f"{PUBLISHER}/{name}", getattr(published, benchmark)).found(
        f"adaptivellm/{Path(name).parent}"
    )
