"""The judge: a pool of sandboxes behind a few methods."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from codegym.cores import usable_cores
from codegym.judge import digests, grading, trials
from codegym.judge.plan import Plan, make_plan, tuple_source
from codegym.judge.preloading import kit_for
from codegym.judge.session import Session
from codegym.problems import CodeTest, Problem
from codegym.sandbox.errors import HelperLostError, JudgeError
from codegym.sandbox.outcome import Outcome, Returned, Verdict
from codegym.sandbox.packages import Kit
from codegym.sandbox.process import Sandbox
from codegym.threads import in_parallel

JUDGE_STAMP = 2
"""Marks the verdicts on a tape. Raise it whenever the same problem and program can get another outcome."""

_ATTEMPTS = 3
_CACHED_TESTS = 50_000
_SPARE_SANDBOXES = 4
"""Each set of packages needs sandboxes of its own, which may hold hundreds of megabytes."""

Result = TypeVar("Result")


class Judge:
    """Runs untrusted programs against a problem's tests.

    It is cheap to make and safe to share between threads, of which `workers` run programs at a time (by
    default one per core). A copy, a pickle or a forked process starts helper processes of its own.
    `confined=False` keeps the limits on time and memory but drops every other protection.
    """

    def __init__(self, confined: bool = True, workers: int | None = None) -> None:
        if workers is not None and workers < 1:
            raise JudgeError(f"The judge needs at least 1 worker, not {workers}.")
        self.confined = confined
        self.workers = workers or usable_cores()
        self._pools: dict[int, _Pool] = {}

    def run(self, problem: Problem, program: str) -> tuple[Outcome, ...]:
        """One outcome per test, each depending only on the tests up to it."""

        def job(ours: Sandbox, theirs: Sandbox) -> tuple[Outcome, ...]:
            plan = self._pool().plan(problem, ours, theirs)
            had_limits = bool(plan.limits)
            outcomes = grading.grade(problem, plan, program, ours, theirs)
            if had_limits or all(outcome.verdict is not Verdict.TIMEOUT for outcome in outcomes):
                return outcomes
            has_more_time = trials.derive_limits(problem, plan, ours, theirs)
            return grading.grade(problem, plan, program, ours, theirs) if has_more_time else outcomes

        return self._pool().work(job, kit_for(program, problem))

    def weak_tests(self, problem: Problem) -> list[int]:
        """The positions of the tests that run beside the program, and so trust it."""
        if problem.suite and problem.solution:  # The reference may show that more of them must.
            return self._pool().work(partial(self._pool().plan, problem), kit_for("", problem)).weak_tests
        has_code = any(isinstance(test, CodeTest) for test in problem.tests)
        return make_plan(problem).weak_tests if has_code else []

    def run_all(self, jobs: Iterable[tuple[Problem, str]]) -> Iterator[tuple[Outcome, ...]]:
        """`run` for each problem and program, in order, with every worker busy."""
        return in_parallel(lambda job: self.run(*job), jobs, self.workers)

    def call(
        self, program: str, function: str, calls: Sequence[tuple[str, ...]], time_limit: float | None = None
    ) -> list[Returned | Outcome]:
        """Calls a program's function once per tuple of arguments, each given as Python source."""
        sources = [tuple_source(arguments) for arguments in calls]

        def job(_: Sandbox, theirs: Sandbox) -> list[Returned | Outcome]:
            with Session(theirs, program, time_limit or grading.FUNCTION_SECONDS) as session:
                return [grading.in_turn(session, partial(session.call, function, each)) for each in sources]

        return self._pool().work(job, kit_for(program))

    def outputs(self, problem: Problem, program: str, inputs: Sequence[digests.Input]) -> list[str | None]:
        """A short digest of what the program gives for each input, run as the problem's tests are.

        An input is a tuple of arguments as Python source, or the text on standard input. Results that count
        as equal share a digest. None is an error, a timeout, or an input for which no time was left.
        Time is short, since such inputs may be outside the problem's constraints.
        """
        limit = digests.FUNCTION_SECONDS if problem.entry_point else digests.SCRIPT_SECONDS

        def job(_: Sandbox, theirs: Sandbox) -> list[str | None]:
            with grading.open_session(problem, program, theirs, limit) as session:
                return digests.of_outputs(problem, session, inputs)

        return self._pool().work(job, kit_for(program, problem))

    def close(self) -> None:
        """Ends the helper processes. Using the judge again starts new ones."""
        if pool := self._pools.pop(os.getpid(), None):
            pool.close()

    def __enter__(self) -> "Judge":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.confined, self.workers)

    def _pool(self) -> "_Pool":
        """One per process: after a fork, the parent's helpers and locks are not ours to use."""
        pid = os.getpid()
        return self._pools.get(pid) or self._pools.setdefault(pid, _Pool(self.confined, self.workers))


def weak_tests(problem: Problem) -> list[int]:
    """As `Judge.weak_tests`."""
    with Judge(workers=1) as judge:
        return judge.weak_tests(problem)


class _Pool:
    def __init__(self, confined: bool, workers: int) -> None:
        self._confined = confined
        self._cores = threading.Semaphore(workers)
        self._lock = threading.Lock()
        self._idle: list[tuple[Sandbox, Sandbox]] = []
        """The last used is last."""
        self._max_idle = 4 * workers + _SPARE_SANDBOXES
        self._is_closed = False
        self._plans: OrderedDict[str, Plan] = OrderedDict()
        self._planning: WeakValueDictionary[str, threading.RLock] = WeakValueDictionary()

    def work(self, job: Callable[[Sandbox, Sandbox], Result], kit: Kit) -> Result:
        """Starts a job over if a helper dies under it."""
        with self._cores:
            for _ in range(_ATTEMPTS):
                try:
                    return self._attempt(job, kit)
                except HelperLostError as error:
                    cause = str(error)
                    self._close_idle()  # Whatever killed one helper may have killed the others.
                except OSError as error:
                    raise JudgeError(f"The system denied the judge something it needs: {error}.") from error
        raise JudgeError(
            f"The judge's helper process failed {_ATTEMPTS} times in a row: {cause}. "
            "`codegym doctor` shows what this system supports."
        )

    def plan(self, problem: Problem, ours: Sandbox, theirs: Sandbox) -> Plan:
        """One worker makes it while the others wait: its expected values can take hundreds of megabytes."""
        with self._lock:
            planning = self._planning.setdefault(problem.fingerprint, threading.RLock())
        with planning:
            return self._cached_plan(problem, ours, theirs)

    def _cached_plan(self, problem: Problem, ours: Sandbox, theirs: Sandbox) -> Plan:
        with self._lock:
            plan = self._plans.pop(problem.fingerprint, None)
            if plan:
                self._plans[problem.fingerprint] = plan
                return plan
        plan = trials.complete_plan(problem, ours, theirs)
        with self._lock:
            room = _CACHED_TESTS - sum(len(cached.steps) for cached in self._plans.values())
            while self._plans and room < len(plan.steps):
                room += len(self._plans.popitem(last=False)[1].steps)
            self._plans[problem.fingerprint] = plan
        return plan

    def close(self) -> None:
        self._is_closed = True
        self._close_idle()

    def _attempt(self, job: Callable[[Sandbox, Sandbox], Result], kit: Kit) -> Result:
        with self._lock:
            fitting = [n for n, (sandbox, _) in enumerate(self._idle) if sandbox.kit == kit]
            kind = (self._confined, kit)
            sandboxes = self._idle.pop(fitting[-1]) if fitting else (Sandbox(*kind), Sandbox(*kind))
        try:
            result = job(*sandboxes)
        except BaseException:
            _close(sandboxes)  # They may be in the middle of an exchange.
            raise
        with self._lock:
            self._idle.append(sandboxes)
        self._close_idle(keep=0 if self._is_closed else self._max_idle)
        return result

    def _close_idle(self, keep: int = 0) -> None:
        with self._lock:
            idle = [self._idle.pop(0) for _ in range(len(self._idle) - keep)]
        for sandboxes in idle:
            _close(sandboxes)


def _close(sandboxes: tuple[Sandbox, Sandbox]) -> None:
    for sandbox in sandboxes:
        sandbox.close()
