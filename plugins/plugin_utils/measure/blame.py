"""Finds what the bad links have in common, so that one fault is reported once, at its place."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

MIN_SEGMENT_LINKS = 3  # with fewer, one port explains them as well


class End(NamedTuple):
    node: str
    rail: str = ""  # empty where only the node is known
    segment: str = ""

    @property
    def label(self) -> str:
        return f"{self.node}:{self.rail}" if self.rail else self.node


Pair = tuple[End, End]


@dataclass(frozen=True)
class Blame:
    kind: Literal["fabric", "node", "segment", "port", "link"]
    node: str | None
    subject: str
    links: frozenset[Pair]


def link(a: End, b: End) -> Pair:
    return (a, b) if a <= b else (b, a)


def blame(results: Iterable[tuple[End, End, bool]]) -> list[Blame]:
    """Each bad link is in exactly one blame. A link is bad if any of its results is, in either direction."""
    good: dict[Pair, bool] = {}
    for a, b, passed in results:
        good[link(a, b)] = good.get(link(a, b), True) and passed
    unexplained = {pair for pair, passed in good.items() if not passed}
    if len(unexplained) == len(good) > 1:
        return [Blame("fabric", None, f"all {len(good)} links", frozenset(good))]
    found = []
    for suspect in _suspects(good) if unexplained else ():
        if explained := suspect.links & unexplained:
            found.append(Blame(suspect.kind, suspect.node, suspect.subject, explained))
            unexplained -= explained
    return found + [
        Blame("link", None, f"{a.label} <-> {b.label}", frozenset({(a, b)})) for a, b in sorted(unexplained)
    ]


def _suspects(good: dict[Pair, bool]) -> Iterator[Blame]:
    """The widest first. A suspect has only bad links, to several peers, one of which does well with another."""
    sound_ends = {end for pair, passed in good.items() if passed for end in pair}
    sound_nodes = {end.node for end in sound_ends}
    for ours, links in _all_bad(good, lambda end: end.node):
        node, rails = min(ours).node, {end.rail for end in ours}
        peers = {end.node for pair in links for end in pair} - {node}
        if len(peers) > 1 and peers & sound_nodes and (len(rails) > 1 or rails == {""}):
            yield Blame("node", node, "every link", links)
    for ours, links in _all_bad(good, lambda end: end.segment):
        if len(links) >= MIN_SEGMENT_LINKS:
            yield Blame("segment", None, f"every link of {min(ours).segment}", links)
    for (port,), links in _all_bad(good, lambda end: end):
        if len(links) > 1 and any(end in sound_ends for pair in links for end in pair):
            yield Blame("port", port.node, port.label, links)


def _all_bad(good: dict[Pair, bool], key: Callable[[End], Hashable]) -> Iterator[tuple[set[End], frozenset[Pair]]]:
    """The groups of ends that have no good link, each with its links."""
    groups: dict[Hashable, tuple[set[End], set[Pair]]] = {}
    for pair in good:
        for end in pair:
            ends, links = groups.setdefault(key(end), (set(), set()))
            ends.add(end)
            links.add(pair)
    return ((ends, frozenset(links)) for ends, links in groups.values() if not any(map(good.get, links)))
