"""Runs as one page that works offline, as figures and tables for a paper, and as files for other tools."""

from codegym.report.api import report

__all__ = ["report"]
