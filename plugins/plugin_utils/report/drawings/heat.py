"""Heat maps of bandwidth: between nodes where they are few, and by port for any number."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..blocks import Block, worst
from ..text import figure

MAX_MATRIX_NODES = 16
BAND = 64  # columns in one strip of a wide map


@dataclass(frozen=True)
class Transfer:
    """One measurement in one direction."""

    source: tuple[str, str]  # node and port
    target: tuple[str, str]
    rate: float | None
    status: str | None


@dataclass(frozen=True)
class Cell:
    rate: float | None
    status: str | None
    tip: str


@dataclass(frozen=True)
class Heatmap(Block):
    caption: str
    rows: Sequence[str]
    columns: Sequence[str]
    cells: Mapping[tuple[str, str], Cell]

    def __bool__(self) -> bool:
        return bool(self.cells)

    @property
    def dense(self) -> bool:
        """Too many cells to write figures in."""
        return len(self.columns) > MAX_MATRIX_NODES

    @property
    def bands(self) -> list[Sequence[str]]:
        return [self.columns[start : start + BAND] for start in range(0, len(self.columns), BAND)]

    @cached_property
    def top(self) -> float:
        return max((cell.rate or 0 for cell in self.cells.values()), default=0)

    def shade(self, cell: Cell) -> int:
        """From 0 to 9, in proportion to the rate."""
        return max(0, round(9 * (cell.rate or 0) / self.top)) if self.top else 0


def between_nodes(nodes: Sequence[str], transfers: Sequence[Transfer], unit: str) -> Heatmap:
    pairs: dict[tuple[str, str], list[Transfer]] = {}
    for transfer in transfers if len(nodes) <= MAX_MATRIX_NODES else ():
        pairs.setdefault((transfer.source[0], transfer.target[0]), []).append(transfer)
    cells = {
        pair: Cell(
            min(found, key=_order).rate,
            worst(transfer.status for transfer in found),
            "\n".join(_told(transfer, unit) for transfer in found),
        )
        for pair, found in pairs.items()
    }
    return Heatmap(f"Between nodes, {unit}", "From the row to the column, on their slowest link.", nodes, nodes, cells)


def by_port(nodes: Sequence[str], transfers: Sequence[Transfer], unit: str) -> Heatmap:
    """A bad port slows every peer's link to it, so a port is shown by its best: only the culprit's best is bad."""
    ways: dict[tuple[str, str], tuple[list[Transfer], list[Transfer]]] = {}
    for transfer in transfers:
        ways.setdefault(transfer.source, ([], []))[0].append(transfer)
        ways.setdefault(transfer.target, ([], []))[1].append(transfer)
    cells = {}
    for (node, port), both in ways.items():
        shown = min((max(way, key=_order) for way in both if way), key=_order)
        cells[port, node] = Cell(shown.rate, shown.status, _told(shown, unit))
    ports = list(dict.fromkeys(port for port, _ in cells))
    caption = "Each port's best link, in its slower direction."
    return Heatmap(f"By port, {unit}", caption, sorted(ports, key=lambda name: (len(name), name)), nodes, cells)


def _order(transfer: Transfer) -> float:
    return -1 if transfer.rate is None else transfer.rate


def _told(transfer: Transfer, unit: str) -> str:
    ends = (":".join(filter(None, end)) for end in (transfer.source, transfer.target))
    return f"{' → '.join(ends)}: {'not measured' if transfer.rate is None else f'{figure(transfer.rate)} {unit}'}"
