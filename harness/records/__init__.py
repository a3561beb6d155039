"""The schema of results/, and writing and reading it."""

from harness.records.folder import Results, load_results

__all__ = ["Results", "load_results"]
