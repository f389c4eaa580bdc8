import gc
import time
from concurrent.futures import ThreadPoolExecutor

from codegym.problems.parsing import parse


class Litter:
    """Collecting it lets another thread run, in the middle of whatever allocated."""

    def __init__(self):
        self.cycle = self

    def __del__(self):
        time.sleep(0.0001)


def test_threads_may_parse_while_garbage_is_collected():
    def depth(nesting):
        Litter()
        return len(parse(f"x = {'[' * nesting}{']' * nesting}\n" * 20).body)

    before = gc.get_threshold()
    gc.set_threshold(50)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(depth, range(1, 60))) == {20}
    finally:
        gc.set_threshold(*before)
