"""Summaries, tables, plots and reports."""

from hotspec.results.result import Result, load_result

__all__ = ["Result", "load_result"]
