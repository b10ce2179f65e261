"""Axes: where a value falls, and which values get a tick."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..text import figure

MAX_TICKS = 6


@dataclass(frozen=True)
class Scale:
    ticks: list[tuple[float, str]]  # position and label
    at: Callable[[float], float]


def linear(values: Iterable[float], start: float, end: float) -> Scale:
    """It always holds zero, so that lengths compare as the values do."""
    values = [0.0, *values]
    span = max(values) - min(values) or 1.0
    magnitude = 10.0 ** math.floor(math.log10(span / (MAX_TICKS - 1)))
    step = next(magnitude * factor for factor in (1, 2, 5, 10, 20) if magnitude * factor * (MAX_TICKS - 1) >= span)
    first = math.floor(min(values) / step)
    last = max(math.ceil(max(values) / step), first + 1)

    def at(value: float) -> float:
        return round(start + (end - start) * (value / step - first) / (last - first), 1)

    return Scale([(at(step * tick), figure(step * tick)) for tick in range(first, last + 1)], at)


def binary(values: Iterable[float], start: float, end: float, label: Callable[[float], str]) -> Scale:
    """Logarithmic, with ticks on powers of two."""
    powers = [math.log2(max(value, 1)) for value in values]
    first = math.floor(min(powers))
    last = max(math.ceil(max(powers)), first + 1)

    def at(value: float) -> float:
        return round(start + (end - start) * (math.log2(max(value, 1)) - first) / (last - first), 1)

    stride = math.ceil((last - first) / MAX_TICKS)
    return Scale([(at(2**power), label(2**power)) for power in range(first, last + 1, stride)], at)
