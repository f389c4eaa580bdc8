"""Failures of the sandbox itself. They are raised, so that no program is blamed for them."""

from codegym.errors import CodegymError


class JudgeError(CodegymError):
    """A program could not be judged."""


class HelperLostError(Exception):
    """The helper process died, so whatever its child did means nothing."""
