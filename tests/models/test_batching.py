import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from codegym.models import Request
from codegym.models.batching import BATCH_TOKENS, Batcher, Job, next_batch
from codegym.models.sampling import Sampling


def job(length, n=1, **sampling):
    return Job(Request(()), ["token"] * length, n, Sampling(**sampling))


def test_a_batch_is_the_oldest_job_and_those_like_it():
    oldest, near, nearer = job(100), job(110), job(99)
    assert next_batch([oldest, job(300), near, job(100, n=2), job(100, temperature=0.5), nearer]) == [
        oldest,
        nearer,
        near,
    ]


def test_a_repetition_penalty_batches_only_prompts_of_one_length():
    oldest, longer, same = (job(length, repetition_penalty=1.1) for length in (100, 101, 100))
    assert next_batch([oldest, longer, same]) == [oldest, same]


def test_python_does_not_end_under_a_batch_whose_callers_have_left():
    script = """
import time
from codegym.models.batching import Batcher, Job, Request, Sampling

def decode(batch):
    batch[0].replies.set_result([])
    time.sleep(0.3)
    print("finished")

Batcher(decode, 1).run(Job(Request(()), ["token"], 1, Sampling()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60) == "finished\n"


def test_a_batch_fits_in_memory_but_is_never_empty():
    assert len(next_batch([job(BATCH_TOKENS // 8, n=4) for _ in range(9)])) == 2
    assert len(next_batch([job(BATCH_TOKENS * 2)])) == 1


def test_a_failed_batch_fails_its_callers_and_not_the_next():
    def decode(batch):
        if len(batch[0].prompt) == 1:
            raise MemoryError
        for each in batch:
            each.replies.set_result([len(each.prompt)])

    batcher = Batcher(decode, workers=2)
    with pytest.raises(MemoryError):
        batcher.run(job(1))
    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(batcher.run, map(job, range(50, 70)))) == [[n] for n in range(50, 70)]
