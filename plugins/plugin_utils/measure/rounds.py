"""Rounds of pairs in which no node appears twice, so that a round's pairs can be measured at the same time."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

Member = TypeVar("Member", bound=Hashable)


def all_pairs(members: Sequence[Member]) -> Iterator[tuple[int, Member, Member]]:
    """Round and pair, lazily, in at most one round a member: those whose places have the same sum meet together."""
    count = len(members)
    for number in range(count):
        for place in range(count):
            if place < (other := (number - place) % count):
                yield number, members[place], members[other]


def in_rounds(pairs: Iterable[tuple[Member, Member]]) -> Iterator[tuple[int, Member, Member]]:
    """Each pair gets the first round that both have free: fewer than twice the most partners that any member has."""
    busy: dict[Member, set[int]] = defaultdict(set)
    for a, b in pairs:
        number = next(number for number in itertools.count() if number not in busy[a] and number not in busy[b])
        busy[a].add(number)
        busy[b].add(number)
        yield number, a, b


def ring(members: Sequence[Member]) -> list[tuple[Member, Member]]:
    closed = list(itertools.pairwise([*members, members[0]]))
    return closed if len(members) > 2 else closed[: len(members) - 1]
