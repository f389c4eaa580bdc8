"""A failure of a problem. It is raised, so that no program is blamed for it."""

from codegym.sandbox.errors import JudgeError


class BrokenProblemError(JudgeError):
    """The problem's own tests, setup, checker or solution do not work."""

    def __init__(self, problem_id: str, fault: str) -> None:
        super().__init__(problem_id, fault)
        self.problem_id, self.fault = problem_id, fault

    def __str__(self) -> str:
        return (
            f"Problem {self.problem_id} cannot be judged: {self.fault}. "
            "Fix it or leave it out; `codegym problems check` lists all such problems."
        )
