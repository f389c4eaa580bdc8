"""A loaded CTranslate2 model, decoding batches of jobs."""

import ctypes
import json
import platform
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import cast

import ctranslate2
import transformers

from codegym.cores import usable_cores
from codegym.models.batching import Batcher, Job
from codegym.models.conversion import generation_config
from codegym.models.protocol import PromptTooLongError, Reply, Request
from codegym.models.sampling import Sampling

# Every worker streams the same weights and its own cache, so memory bandwidth limits their number.
MAX_WORKERS = 4
# Enough trailing tokens to hold any stop string.
STOP_WINDOW = 12


@dataclass
class _Sample:
    token_ids: list[int] = field(default_factory=list)
    reply: Reply | None = None


class Decoder:
    def __init__(self, source: str, folder: Path, threads: int | None) -> None:
        _keep_freed_memory()
        threads = threads or usable_cores()
        workers = min(threads, MAX_WORKERS)
        # No seed is set: CTranslate2 would give it to every worker, and they would draw the same samples.
        self._generator = ctranslate2.Generator(
            str(folder), compute_type=folder.name, inter_threads=workers, intra_threads=threads // workers
        )
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        config = json.loads((folder / "source_config.json").read_text())
        self._context = config.get("max_position_embeddings") or self._tokenizer.model_max_length
        # Folders that earlier versions converted have no generation config of their own.
        generation = generation_config(str(folder)) or generation_config(source)
        converters_end = json.loads((folder / "config.json").read_text()).get("eos_token")
        self._end_ids = _ids(
            self._tokenizer.eos_token_id,
            self._tokenizer.get_vocab().get(converters_end),
            config.get("eos_token_id"),
            generation.get("eos_token_id"),
        )
        self._batcher = Batcher(self._decode, workers)

    def sample(self, request: Request, n: int, sampling: Sampling) -> list[Reply]:
        request = request.encodable()
        chat = [message._asdict() for message in request.messages]
        text = self._tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        prompt = self._tokenizer.tokenize(f"{text}{request.prefill}")
        if len(prompt) >= self._context:
            raise PromptTooLongError(
                f"The prompt has {len(prompt)} tokens and the model reads {self._context}. "
                "Use a model with a longer context."
            )
        if sampling.is_greedy:
            return self._batcher.run(Job(request, prompt, 1, sampling)) * n
        return self._batcher.run(Job(request, prompt, n, sampling))

    def _decode(self, batch: list[Job]) -> None:
        n, sampling = batch[0].settings
        samples = [[_Sample() for _ in range(n)] for _ in batch]

        def on_token(step: ctranslate2.GenerationStepResult) -> bool:
            job, siblings = batch[step.batch_id], samples[step.batch_id]
            sample = siblings[step.hypothesis_id]
            sample.token_ids.append(step.token_id)
            sample.reply = self._reply_if_finished(job, sample.token_ids)
            replies = [sibling.reply for sibling in siblings if sibling.reply]
            if len(replies) == n:
                job.replies.set_result(replies)  # its caller need not wait for the rest of the batch
            return sample.reply is not None or self._batcher.is_closed

        # The batch's common prefix is read once, and each prompt once for all its samples.
        shared = _common_length([job.prompt[:-2] for job in batch]) if len(batch) > 1 else 0
        self._generator.generate_batch(
            [job.prompt[shared:] for job in batch],
            static_prompt=batch[0].prompt[:shared] or None,
            cache_static_prompt=False,
            include_prompt_in_result=False,
            num_hypotheses=n,
            sampling_topk=1 if sampling.is_greedy else min(max(sampling.top_k, 0), len(self._tokenizer)),
            sampling_topp=sampling.top_p,
            sampling_temperature=sampling.temperature or 1,
            repetition_penalty=sampling.repetition_penalty,
            max_length=max(job.request.max_tokens for job in batch) + 1,
            end_token=sorted(self._end_ids),
            callback=on_token,
        )
        _return_freed_memory()
        if not all(job.replies.done() for job in batch):
            raise RuntimeError("CTranslate2 ended a batch before all its samples had finished.")

    def _reply_if_finished(self, job: Job, token_ids: list[int]) -> Reply | None:
        tail = self._text(token_ids[-STOP_WINDOW:])
        stopped = token_ids[-1] in self._end_ids or any(stop in tail for stop in job.request.stop)
        if not stopped and len(token_ids) < min(job.request.max_tokens, self._context - len(job.prompt)):
            return None
        # Decoded after the prompt's last token, since some tokenizers drop a leading space.
        last = cast(list[int], self._tokenizer.convert_tokens_to_ids(job.prompt[-1:]))
        text = self._text(last + token_ids).removeprefix(self._text(last))
        for stop in job.request.stop:
            text = text.partition(stop)[0]
        return Reply(text, len(job.prompt), len(token_ids), cut_off=not stopped)

    def _text(self, token_ids: list[int]) -> str:
        return str(self._tokenizer.decode(token_ids, skip_special_tokens=True))


def _ids(*given: int | list[int] | None) -> set[int]:
    return {one for each in given if each is not None for one in (each if isinstance(each, list) else [each])}


def _common_length(prompts: list[list[str]]) -> int:
    return sum(1 for _ in takewhile(lambda tokens: len(set(tokens)) == 1, zip(*prompts, strict=False)))


def _keep_freed_memory() -> None:
    """CTranslate2 reallocates its cache at every token, and by default glibc faults each page in anew."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(top_pad, 64 << 20)
        mallopt(mmap_threshold, 32 << 20)


def _return_freed_memory() -> None:
    """Between batches, or each model's workers would hold on to the most that they ever used."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
