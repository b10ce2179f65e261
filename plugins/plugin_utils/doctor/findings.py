"""Shared ways of reaching a finding."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeVar

from ..core.findings import Check, Finding

T = TypeVar("T", int, float, str)


def or_passed(check: Check, node: str | None, faults: Iterable[Finding], measured: Any = None) -> list[Finding]:
    """One pass stands for all that was looked at, which keeps a large cluster's record small."""
    return list(faults) or [check.passed(node, measured=measured)]


def usual(values: Iterable[T]) -> T:
    """The commonest value, and of equally common ones the greatest."""
    counts = Counter(values)
    return max(counts, key=lambda value: (counts[value], value))
