"""Reads perftest's result table. Its JSON is invalid before release 24.01, but every release prints the table."""

from __future__ import annotations

import math
import re

_COLUMN = re.compile(r"#\w+|(?:BW \w+|[\d.]+% percentile|\w+)\[[^\]]+\]|tps average")
# Older releases write MB for what they count in 2^20 bytes.
_GBPS_PER_UNIT = {"Gb/sec": 1.0, "MiB/sec": 2**20 * 8 / 1e9, "MB/sec": 2**20 * 8 / 1e9}
_LATENCIES = {"typical": "t_typical[usec]", "average": "t_avg[usec]", "p99": "99% percentile[usec]"}


def last_row(output: str) -> dict[str, float]:
    """By column heading. Empty if there is no whole row."""
    columns: list[str] = []
    row: dict[str, float] = {}
    for line in output.splitlines():
        if line.lstrip().startswith("#bytes"):
            columns = _COLUMN.findall(line)
        elif columns and len(values := _numbers(line)) == len(columns):
            row = dict(zip(columns, values))
    return row


def bandwidth_gbps(output: str) -> float | None:
    row = last_row(output)
    for unit, factor in _GBPS_PER_UNIT.items():
        if (average := row.get(f"BW average[{unit}]")) is not None:
            return round(average * factor, 4)
    return None


def latency_us(output: str) -> dict[str, float | None] | None:
    row = last_row(output)
    figures = {name: row.get(column) for name, column in _LATENCIES.items()}
    return figures if any(figures.values()) else None


def _numbers(line: str) -> list[float]:
    try:
        values = [float(word) for word in line.split()]
    except ValueError:
        return []
    return values if all(map(math.isfinite, values)) else []
