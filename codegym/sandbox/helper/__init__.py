"""The helper process and the children it forks.

This folder runs as a top-level package in an interpreter that cannot see codegym, so its modules import each
other relatively. Whatever they import makes every fork slower.
"""
