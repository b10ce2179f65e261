"""One line of the benchmark table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    what: str
    measured: str
    baseline: str  # what it is compared with, measured in the same run
    target: str
    met: bool
