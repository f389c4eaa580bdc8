"""The helper process and the children it forks.

This folder runs as a top-level package in an interpreter that sees only the standard library, so its
modules import each other relatively and nothing else of codegym. Whatever they import makes every fork
slower.
"""
