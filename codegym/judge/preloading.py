"""Which modules a helper imports ahead of its children."""

from codegym.problems import CodeTest, Problem

_SLOW_IMPORTS = {
    "numpy": ("numpy", "numpy.testing"),
    "pytest": ("pytest",),
    "unittest": ("unittest",),
    "statistics": ("statistics", "datetime"),  # As the preludes of benchmarks have them.
}


def slow_imports(program: str, problem: Problem | None = None) -> tuple[str, ...]:
    """The modules that are likely to be needed, and that take far longer to import than a program to run."""
    code = ""
    if problem:
        sources = (test.source for test in problem.tests if isinstance(test, CodeTest))
        code = f"{problem.prelude}{problem.setup}{problem.checker}{''.join(sources)}"
    code += "numpy" * ("numpy" in program)
    return tuple(module for word, modules in _SLOW_IMPORTS.items() if word in code for module in modules)
