"""Paired differences, intervals, verdicts and ranks. docs/statistics.md gives the reasons."""
