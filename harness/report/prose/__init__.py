"""The report's sentences. Each is computed, and is true whichever way the results fall."""
