"""Lengths of time as people write them: 90s, 45m, 1h30m."""

from __future__ import annotations

import re

DURATION = re.compile(r"(?:(\d+(?:\.\d+)?)h)?(?:(\d+(?:\.\d+)?)m(?:in)?)?(?:(\d+(?:\.\d+)?)s)?")


def in_seconds(text: str) -> float | None:
    match = DURATION.fullmatch(text.lower().replace(" ", ""))
    if not match or not match[0]:
        return None
    return sum(float(part or 0) * unit for part, unit in zip(match.groups(), (3600, 60, 1), strict=True))
