import itertools
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railyard.cluster.plugins.plugin_utils.measure import rounds
from ansible_collections.railyard.cluster.plugins.plugin_utils.measure.blame import End, blame, link

PAIRS = st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)).filter(lambda pair: pair[0] < pair[1]), unique=True)


def is_disjoint(schedule):
    return all(count == 1 for count in Counter((n, member) for n, *pair in schedule for member in pair).values())


@given(st.integers(0, 40))
def test_all_pairs_meet_once_in_at_most_one_round_a_member(count):
    schedule = list(rounds.all_pairs(range(count)))
    assert sorted((a, b) for _, a, b in schedule) == list(itertools.combinations(range(count), 2))
    assert is_disjoint(schedule)
    assert len({number for number, _, _ in schedule}) <= count


def test_all_pairs_are_made_only_as_they_are_asked_for():
    assert next(rounds.all_pairs(range(10**12))) == (0, 1, 10**12 - 1)


@given(PAIRS)
def test_any_pairs_fit_in_fewer_rounds_than_twice_the_most_partners(pairs):
    schedule = list(rounds.in_rounds(pairs))
    assert is_disjoint(schedule)
    most = max(Counter(itertools.chain(*pairs)).values(), default=0)
    assert all(number < 2 * most - 1 for number, _, _ in schedule)


def test_small_rings_have_no_pair_twice():
    assert [len(rounds.ring(range(count))) for count in (1, 2, 3, 4)] == [0, 1, 3, 4]


@given(PAIRS, st.randoms())
def test_every_bad_link_is_blamed_once_and_no_good_one(pairs, random):
    results = [
        (End(f"n{a // 2}", f"p{a}", "s"), End(f"m{b // 2}", f"p{b}", "s"), random.random() < 0.5) for a, b in pairs
    ]
    blamed = [pair for culprit in blame(results) for pair in culprit.links]
    assert sorted(blamed) == sorted(link(a, b) for a, b, passed in results if not passed)


def test_a_sound_port_between_two_bad_ones_is_not_blamed():
    ports = [End(f"n{number}", "p", "s") for number in range(7)]
    results = [(a, b, not {a.node, b.node} & {"n1", "n3"}) for a, b in rounds.ring(ports)]
    assert [culprit.subject for culprit in blame(results)] == ["n1:p", "n3:p"]
