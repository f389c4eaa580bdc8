"""Every measure of one problem's answers. The first answer is the reference for the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, pvariance

from codegym.judge import Outcome
from codegym.problems import Problem
from codegym.problems.parsing import try_parse
from codegym.search.attempt import pass_fraction
from codegym.stability.outputs import NO_CODE, output_equivalence
from codegym.stability.skeleton import skeletons
from codegym.stability.structure import tree_diff, unified_diff
from codegym.stability.tokens import lcs, led

Run = Callable[[Problem, str], tuple[Outcome, ...]]
"""Judges a program on all of a problem's tests."""


@dataclass(frozen=True)
class Measures:
    """Its fields are the columns of the output file."""

    task_id: str
    pass_mean: float
    pass_variance: float
    pass_max_diff: float
    oer: float
    oer_no_exceptions: float
    lcs_mean: float
    lcs_worst: float
    led_mean: float
    led_worst: int
    unified_diff_mean: float
    unified_diff_worst: float
    tree_diff_mean: float
    tree_diff_worst: float
    tree_diff_exact: bool
    lcs_contiguous: bool
    answers: int
    no_code: int
    unparsable: int


def measure(problem: Problem, programs: Sequence[str], run: Run, *, contiguous_lcs: bool = False) -> Measures:
    """Takes two programs or more. A blank one stands for a reply without code, and is not run."""
    judged = {program: run(problem, program) for program in set(programs) if program.strip()}
    runs = [judged.get(program, (NO_CODE,) * len(problem.tests)) for program in programs]
    pass_rates = [pass_fraction(outcomes) for outcomes in runs]

    reference, *others = programs
    common = [lcs(reference, other, contiguous=contiguous_lcs) for other in others]
    edits = [led(reference, other) for other in others]

    shapes = [skeletons(program) for program in programs]
    by_lines = [unified_diff(shapes[0], other) for other in shapes[1:]]
    by_nodes = [tree_diff(shapes[0], other) for other in shapes[1:]]

    return Measures(
        task_id=problem.id,
        pass_mean=fmean(pass_rates),
        pass_variance=pvariance(pass_rates),
        pass_max_diff=max(pass_rates) - min(pass_rates),
        oer=output_equivalence(runs, exceptions=True),
        oer_no_exceptions=output_equivalence(runs, exceptions=False),
        lcs_mean=fmean(common),
        lcs_worst=min(common),
        led_mean=fmean(edits),
        led_worst=max(edits),
        unified_diff_mean=fmean(by_lines),
        unified_diff_worst=min(by_lines),
        tree_diff_mean=fmean(each.similarity for each in by_nodes),
        tree_diff_worst=min(each.similarity for each in by_nodes),
        tree_diff_exact=all(each.exact for each in by_nodes),
        lcs_contiguous=contiguous_lcs,
        answers=len(programs),
        no_code=sum(not program.strip() for program in programs),
        unparsable=sum(try_parse(program) is None for program in programs),
    )
