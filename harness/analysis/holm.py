"""Holm's step-down adjustment for a family of tests."""

from collections.abc import Mapping
from typing import TypeVar

Key = TypeVar("Key")


def holm(p_values: Mapping[Key, float]) -> dict[Key, float]:
    adjusted = {}
    floor = 0.0
    for rank, key in enumerate(sorted(p_values, key=p_values.__getitem__)):
        floor = max(floor, (len(p_values) - rank) * p_values[key])
        adjusted[key] = min(floor, 1.0)
    return adjusted
