"""The base of every error that is the user's to fix."""


class CodegymError(Exception):
    """Names a cause and its fix, so the command line prints it without a traceback."""
