"""Root finding without scipy.optimize, whose import costs more than all the analysis."""

from collections.abc import Callable


def solve_increasing(function: Callable[[float], float], low: float, high: float) -> float:
    """Where an increasing function crosses zero between `low` and `high`, to the last bit."""
    while low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if function(middle) < 0 else (low, middle)
    return high
