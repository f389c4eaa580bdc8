"""Samples per second of `local:`, beside plain CTranslate2 on the same prompts, model and cores."""

import multiprocessing
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass

import ctranslate2
import transformers

from codegym import show
from codegym.cli import run_command
from codegym.models import LocalModel, Request
from codegym.problems import load_problems
from codegym.search import Prompter, Settings
from codegym.study import markdown_table, seeded_sample

Timing = tuple[float, int]
"""Seconds, and the tokens generated."""


@dataclass
class LocalBenchmark:
    """Draws the same number of first programs for some MBPP training problems in each way."""

    model: str = "HuggingFaceTB/SmolLM2-360M-Instruct"
    """A Hugging Face name or a folder."""
    problems: int = 6
    """How many problems."""
    samples: int = 8
    """How many samples for each."""

    def run(self) -> None:
        settings = Settings(max_tokens=160)
        chosen = seeded_sample(load_problems("mbpp", "train"), self.problems)
        requests = [Prompter(problem, settings, prefills=True).fresh() for problem in chosen]
        ways: dict[str, Callable[[LocalModel, list[Request], int], Timing]] = {
            "CTranslate2, a batch per problem": plain,
            "codegym": tuned,
        }
        lines = []
        for name, way in ways.items():
            # A process each, since codegym changes how its process allocates memory.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                seconds, tokens = process.submit(way, LocalModel(self.model), requests, self.samples).result()
            count = len(requests) * self.samples
            lines.append([name, f"{count / seconds:.2f}", f"{tokens / seconds:.0f}", f"{tokens / count:.0f}"])
        show(markdown_table(["way", "samples/s", "generated tokens/s", "tokens a sample"], lines))


def plain(model: LocalModel, requests: list[Request], samples: int) -> Timing:
    """Each prompt is repeated to fill a batch, and each reply runs until the model ends it."""
    generator = ctranslate2.Generator(str(model.folder), compute_type=model.folder.name)
    tokenizer = transformers.AutoTokenizer.from_pretrained(model.folder)
    started, tokens = time.perf_counter(), 0
    for request in requests:
        chat = [message._asdict() for message in request.messages]
        text = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        results = generator.generate_batch(
            [tokenizer.tokenize(f"{text}{request.prefill}")] * samples,
            max_length=request.max_tokens,
            sampling_topk=0,
            sampling_temperature=request.temperature,
            include_prompt_in_result=False,
        )
        tokens += sum(len(result.sequences[0]) for result in results)
    return time.perf_counter() - started, tokens


def tuned(model: LocalModel, requests: list[Request], samples: int) -> Timing:
    model.sample(Request(requests[0].messages, max_tokens=1), 1)  # loads the weights
    started = time.perf_counter()
    with ThreadPoolExecutor(len(requests)) as pool:
        drawn = list(pool.map(model.sample, requests, [samples] * len(requests)))
    return time.perf_counter() - started, sum(
        reply.completion_tokens for replies in drawn for reply in replies
    )


if __name__ == "__main__":
    sys.exit(run_command(LocalBenchmark))
