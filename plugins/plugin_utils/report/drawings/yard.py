"""Lays machines out above their networks, with a cable from each port down to its track."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..blocks import Block, worst
from .machines import Machine, Part, Port

WIDTH = 1080
GAP = 16
PADDING = 12
MIN_CARD = 190
GPU_PITCH = 25
TRACK_PITCH = 17
LETTER = 6.2  # the width of a character of a port's or a track's name
MAX_NAME = 16
MAX_FLAT_PORTS = 4  # with more, the names are written upright


@dataclass(frozen=True)
class Card:
    machine: Machine
    x: float
    gpus: list[tuple[Part, float]]  # each with its centre
    ports: list[tuple[Port, float]]


@dataclass(frozen=True)
class Track:
    name: str
    y: float
    start: float
    end: float
    status: str | None  # a direct cable's; a switch has none
    drops: list[tuple[Port, float]]


@dataclass(frozen=True)
class Shelf:
    """One row of machines. A network that goes on to another row is drawn from edge to edge."""

    cards: list[Card]
    tracks: list[Track]
    width: float
    height: float


@dataclass(frozen=True)
class Shape:
    """What all cards have in common."""

    width: float
    port_width: float
    port_top: float
    port_height: float
    upright: bool

    @property
    def height(self) -> float:
        return self.port_top + (self.port_height + PADDING if self.port_height else 0)


@dataclass(frozen=True)
class Yard(Block):
    shape: Shape
    shelves: list[Shelf]


@dataclass(frozen=True)
class Tiles(Block):
    """Many machines, each as a small square with a dot for each GPU and port."""

    machines: Sequence[Machine]


def lay_out(title: str, shown: Sequence[Machine], everyone: Sequence[Machine]) -> Yard:
    shape = _shape(shown)
    members: dict[str, list[Port]] = {}
    for port in (port for machine in everyone for port in machine.ports):
        if port.segment is not None:
            members.setdefault(port.segment, []).append(port)
    names = [port.segment or "" for machine in shown for port in machine.ports]
    margin = min(max(map(len, names), default=0), 2 * MAX_NAME) * LETTER + (GAP if any(names) else 0)
    across = max(1, int((WIDTH - margin + GAP) // (shape.width + GAP)))
    across = math.ceil(len(shown) / math.ceil(len(shown) / across))  # four are two and two, not three and one
    rows = [shown[start : start + across] for start in range(0, len(shown), across)]
    return Yard(title, shape, [_shelf(row, shape, margin, members) for row in rows])


def _shape(machines: Sequence[Machine]) -> Shape:
    gpus = max(len(machine.gpus) for machine in machines)
    ports = max(len(machine.ports) for machine in machines)
    longest = max((len(port.name) for machine in machines for port in machine.ports), default=0)
    name = min(longest, MAX_NAME) * LETTER + PADDING
    upright = ports > MAX_FLAT_PORTS or ports * name > WIDTH / 4
    port_width = GPU_PITCH - 5 if upright else max(name, 48)
    width = max(MIN_CARD, 2 * PADDING + max(gpus * GPU_PITCH, ports * (port_width + 5)))
    port_height = 0 if not ports else name if upright else 24
    return Shape(width, port_width, 86 if gpus else 42, port_height, upright)


def _shelf(machines: Sequence[Machine], shape: Shape, margin: float, members: dict[str, list[Port]]) -> Shelf:
    cards = [_card(machine, margin + place * (shape.width + GAP) + 1, shape) for place, machine in enumerate(machines)]
    width = cards[-1].x + shape.width + 1
    ports = [placed for card in cards for placed in card.ports]
    tracks: list[Track] = []
    for name, here in Counter(port.segment for port, _ in ports if port.segment is not None).items():
        drops = [(port, x) for port, x in ports if port.segment == name]
        start, end = (drops[0][1], drops[-1][1]) if here == len(members[name]) else (margin, width)
        status = worst(port.status for port in members[name]) if len(members[name]) == 2 else None
        tracks.append(Track(name, shape.height + TRACK_PITCH * (len(tracks) + 1), start, end, status, drops))
    return Shelf(cards, tracks, width, shape.height + TRACK_PITCH * len(tracks) + 10)


def _card(machine: Machine, x: float, shape: Shape) -> Card:
    def centres(count: int) -> list[float]:
        return [round(x + PADDING + (shape.width - 2 * PADDING) * (place + 0.5) / count, 1) for place in range(count)]

    gpus = list(zip(machine.gpus, centres(len(machine.gpus)), strict=True))
    return Card(machine, x, gpus, list(zip(machine.ports, centres(len(machine.ports)), strict=True)))
