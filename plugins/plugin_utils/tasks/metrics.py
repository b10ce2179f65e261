"""Measured numbers, as any stage offers them to the gates."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Protocol

Better = Literal["higher", "lower"]


@dataclass(frozen=True)
class Metric:
    """Its name and labels identify it, within a run and from one run to the next."""

    name: str
    value: float
    unit: str
    better: Better | None
    labels: Mapping[str, str | int] = field(default_factory=dict)
    spread: list[float] | None = None  # the lowest and highest of its repeats
    client: str | None = None  # figures from different load clients are not compared


class HasSections(Protocol):
    sections: dict[str, Any]


def section(run: HasSections) -> dict[str, Any]:
    """The run record's `tasks` section."""
    empty: dict[str, Any] = {"results": [], "metrics": [], "gates": [], "context": {}, "baseline": None}
    found: dict[str, Any] = run.sections.setdefault("tasks", empty)
    return found


def offer(run: HasSections, metrics: Iterable[Metric]) -> None:
    section(run)["metrics"].extend(asdict(metric) for metric in metrics)
