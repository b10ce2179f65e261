"""The lines of an engine's log that say what it really ran with, and the arm's rules about them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from ..core.findings import Finding
from .checks import LOG_FORBIDDEN, LOG_REQUIRED, LOG_WARNING

# Separate patterns, because the node keeps a limited number of lines for each.
ALWAYS_KEPT = (
    r"(?i)attention[ _]?backend|attn[ _]implementation",
    r"(?i)\b(moe|linear|gemm|sampling) backend|\bfor \w+ GEMM",
    r"(?i)kernel\b",
    r"(?i)quanti[sz]|marlin|weight-only",
    r"KV [Cc]ache (size|is allocated)",
)


def judge(arm: str, rules: Mapping[str, Sequence[str]], lines: Mapping[str, Sequence[str]]) -> Iterator[Finding]:
    """`lines` is by node. Engines log some choices on one rank only, so any node may give a required line."""

    def first(pattern: str) -> tuple[str, str] | None:
        return next(((node, line) for node in lines for line in lines[node] if re.search(pattern, line)), None)

    leader = next(iter(lines))
    for pattern in rules["require"]:
        if found := first(pattern):
            yield LOG_REQUIRED.passed(found[0], arm, measured=found[1], expected=pattern)
        else:
            logged = "\n".join(line for node in lines for line in lines[node])
            yield LOG_REQUIRED.failed(leader, arm, measured="no such line", expected=pattern, evidence=logged)
    for check, kind in ((LOG_FORBIDDEN, "forbid"), (LOG_WARNING, "warn")):
        for pattern in rules[kind]:
            if found := first(pattern):
                yield check.failed(found[0], arm, measured=found[1][:300], expected=f"no {pattern}", evidence=found[1])
            else:
                yield check.passed(leader, arm, measured=f"no {pattern}")
