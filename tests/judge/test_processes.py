"""The judge among threads, forks and dying helpers."""

import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest

from codegym.judge import Judge, JudgeError, Returned, Verdict, trials
from codegym.problems import CallTest, Problem, parse_problem

DOUBLE = parse_problem({"tests": ["assert f(1) == 2", "assert abs(f(2) - 4) < 1"]})
RIGHT = "def f(n): return 2 * n"
NOBODY = 65534


def passes(judge, program=RIGHT):
    return all(outcome.verdict is Verdict.PASSED for outcome in judge.run(DOUBLE, program))


def evaluate(judge, expression):
    [result] = judge.call(f"import os\ndef f(): return {expression}", "f", [()])
    return result.value


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_threads_get_their_own_results(judge):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda n: evaluate(judge, n), range(40))) == list(range(40))


def test_workers_share_one_run_of_the_reference_solution(monkeypatch):
    monkeypatch.setattr(trials, "complete_plan", planned := Mock(wraps=trials.complete_plan))
    solution = "import time\ndef f():\n    time.sleep(0.2)\n    return 1"
    problem = Problem("p", "", (CallTest((), None),), "f", solution=solution)
    with Judge(workers=2) as judge, ThreadPoolExecutor(2) as pool:
        outcomes = pool.map(lambda n: judge.run(problem, f"f = lambda: {n}"), (1, 2))
        assert [outcome.verdict for [outcome] in outcomes] == [Verdict.PASSED, Verdict.WRONG]
    assert planned.call_count == 1


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_used_judge_works_in_a_daemon_process_and_afterwards(judge, method):
    assert passes(judge)
    context = multiprocessing.get_context(method)
    with context.Pool(1) as daemons:
        assert daemons.apply(judge.run, (DOUBLE, RIGHT)) == judge.run(DOUBLE, RIGHT)


def test_a_forked_child_leaves_the_parents_helper_alone():
    with Judge(workers=1) as judge:
        helper = evaluate(judge, "os.getppid()")

        def use():
            assert evaluate(judge, "os.getppid()") != helper
            judge.close()

        child = multiprocessing.get_context("fork").Process(target=use, daemon=True)
        child.start()
        child.join()
        assert child.exitcode == 0
        assert evaluate(judge, "os.getppid()") == helper


def test_a_pickle_keeps_the_settings():
    copy = pickle.loads(pickle.dumps(Judge(confined=False, workers=3)))
    assert (copy.confined, copy.workers) == (False, 3)
    with pytest.raises(JudgeError, match="at least 1 worker"):
        Judge(workers=0)


def test_a_helper_that_dies_is_restarted_and_no_program_is_blamed():
    with Judge(workers=1) as judge, ThreadPoolExecutor(1) as pool:
        os.kill(evaluate(judge, "os.getppid()"), signal.SIGKILL)
        assert passes(judge)

        helper, scratch = evaluate(judge, "os.getppid(), os.getcwd()")
        waits = (
            f"import os, time\nopen('begun', 'w')\nwhile os.getppid() == {helper}: time.sleep(0.01)\n{RIGHT}"
        )
        result = pool.submit(passes, judge, waits)
        wait_until(Path(scratch, "begun").exists)
        os.kill(helper, signal.SIGKILL)
        assert result.result()


def test_a_helper_that_cannot_start_raises(monkeypatch):
    monkeypatch.setattr(sys, "executable", "false")
    with Judge() as judge, pytest.raises(JudgeError, match="failed 3 times"):
        passes(judge)


def test_nothing_is_left_behind():
    descriptors = len(list(Path("/proc/self/fd").iterdir()))
    with Judge(workers=1) as judge:
        program, helper, scratch = evaluate(judge, "os.getpid(), os.getppid(), os.getcwd()")
        assert not is_running(program)
        assert not passes(judge, "import os\nos._exit(1)")
        judge.call("def f():\n    while True: pass", "f", [()], 0.05)
        assert is_running(helper)
    assert not is_running(helper)
    assert not Path(scratch).exists()
    assert len(list(Path("/proc/self/fd").iterdir())) <= descriptors


def test_an_unconfined_programs_own_processes_end_with_it():
    with Judge(confined=False) as judge:
        started = evaluate(judge, "os.fork() or __import__('time').sleep(60)")
        wait_until(lambda: not is_running(started))


def test_a_program_ends_when_the_judge_is_killed():
    script = """
from codegym.judge import Judge
judge = Judge(workers=1)
print(judge.call("from os import getcwd", "getcwd", [()])[0].value, flush=True)
judge.call("import os\\ndef f():\\n    open(str(os.getpid()), 'w')\\n    while True: pass", "f", [()], 60)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as owner:
        scratch = Path(owner.stdout.readline().strip())
        wait_until(lambda: any(scratch.iterdir()))
        [program] = [int(file.name) for file in scratch.iterdir()]
        owner.kill()
    wait_until(lambda: not is_running(program) and not scratch.exists())


def test_waiting_for_a_core_costs_a_program_nothing():
    """Seven rivals on its core make the program last twice its limit."""
    program = """
import time
def f():
    while time.process_time() < 0.1: pass
"""
    cores, spin = os.sched_getaffinity(0), [sys.executable, "-S", "-c", "while True: pass"]
    os.sched_setaffinity(0, {min(cores)})
    rivals = []
    try:
        with Judge(workers=1) as judge:
            assert evaluate(judge, 1) == 1
            rivals += [subprocess.Popen(spin, start_new_session=True) for _ in range(7)]
            assert judge.call(program, "f", [()], time_limit=0.3) == [Returned(None)]
    finally:
        os.sched_setaffinity(0, cores)
        for rival in rivals:
            rival.kill()
            rival.wait()


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test already runs as an ordinary user")
def test_an_ordinary_user_gets_every_protection():
    report = (
        "import json\nfrom codegym.judge.checkup import protections\n"
        "print(json.dumps([[p.holds, p.detail] for p in protections()]))"
    )
    as_user = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "capture_output": True, "cwd": "/"}
    environment = {"PATH": os.defpath, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    for python in (sys.executable, f"/usr/bin/python3.{sys.version_info.minor}"):
        try:
            subprocess.run([python, "-c", "import codegym"], env=environment, check=True, **as_user)
        except (OSError, subprocess.CalledProcessError):
            continue
        found = json.loads(subprocess.run([python, "-c", report], env=environment, **as_user).stdout)
        assert found and [detail for holds, detail in found if not holds] == []
        return
    pytest.skip("no Python here that an ordinary user can run codegym with")
