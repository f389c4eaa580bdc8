"""What the sandbox for a program needs."""

from codegym.problems import CodeTest, Problem
from codegym.sandbox.packages import Kit, kit_with

_SLOW_IMPORTS = {
    "numpy": ("numpy",),
    "pytest": ("pytest",),
    "unittest": ("unittest",),
    "statistics": ("statistics", "datetime"),  # As the preludes of benchmarks have them.
}


def kit_for(program: str, problem: Problem | None = None) -> Kit:
    """It preloads the likely modules that take far longer to import than a program to run."""
    if problem and problem.suite:
        code = f"{program}{problem.starter}{problem.solution}{problem.suite.files}"
        uses_numpy = problem.packages or "numpy" in code
        return kit_with(problem.packages, ["numpy"] if uses_numpy else [], runs_suites=True)
    code = ""
    if problem:
        sources = (test.source for test in problem.tests if isinstance(test, CodeTest))
        code = f"{problem.prelude}{problem.setup}{problem.checker}{''.join(sources)}"
    code += "numpy" * ("numpy" in program)
    modules = (module for word, modules in _SLOW_IMPORTS.items() if word in code for module in modules)
    return kit_with(problem.packages if problem else (), modules)
