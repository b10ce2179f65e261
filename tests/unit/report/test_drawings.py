import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railyard.cluster.plugins.plugin_utils.report import page
from ansible_collections.railyard.cluster.plugins.plugin_utils.report.drawings import heat, scales, yard
from ansible_collections.railyard.cluster.plugins.plugin_utils.report.drawings.machines import Machine, Port, machines
from ansible_collections.railyard.cluster.plugins.plugin_utils.report.views import fabric
from tests.support.constructed import cluster
from tests.support.pages import Page
from tests.support.records import finding


def statuses(made):
    return {
        f"{machine.name}:{part.name}": part.status
        for machine in machines(made)
        for part in (*machine.gpus, *machine.ports)
    }


def test_only_the_blamed_parts_are_coloured_and_not_their_peers():
    troubled = {name: status for name, status in statuses(cluster()).items() if status not in ("pass", None)}
    assert troubled == {"gpu-001:0": "warn", "gpu-004:mlx5_0": "fail"}


def test_bad_links_are_not_green_where_the_blame_names_no_port():
    made = cluster(2, 2) | {"findings": [finding("rdma.bandwidth", "fail", None, subject="all links")]}
    assert [name for name, status in statuses(made).items() if status == "fail"] == ["gpu-001:mlx5_0", "gpu-002:mlx5_0"]
    assert [machine.status for machine in machines(made)] == ["fail", "fail"]


def test_a_blamed_node_keeps_its_bad_links_to_itself():
    made = cluster(3, 2) | {"findings": []}
    made["rdma"]["blame"] = [{"kind": "node", "node": "gpu-003"}]
    assert [name for name, status in statuses(made).items() if status == "fail"] == ["gpu-003:mlx5_0"]


def test_a_pass_for_a_whole_node_covers_its_gpus_and_the_ports_in_use():
    made = cluster(2, 1) | {"findings": [finding("gpu.ecc", node="gpu-001"), finding("fabric.rail", node="gpu-002")]}
    del made["rdma"]
    assert [name for name, status in statuses(made).items() if status] == ["gpu-001:0", "gpu-002:mlx5_0"]


def test_what_was_not_checked_is_not_green():
    made = cluster(2, 1) | {"findings": [finding(status="skipped", node="gpu-001", subject="mlx5_0")]}
    del made["rdma"]
    assert set(statuses(made).values()) == {None}
    assert [machine.status for machine in machines(made)] == [None, None]


def test_a_finding_about_a_link_marks_both_ends_and_no_port_with_a_longer_name():
    made = cluster(3, 12) | {"findings": [finding(status="fail", node=None, subject="gpu-001:eth1 <-> gpu-002:mlx5_1")]}
    del made["rdma"]
    assert [name for name, status in statuses(made).items() if status == "fail"] == ["gpu-001:mlx5_1", "gpu-002:mlx5_1"]
    assert [machine.status for machine in machines(made)] == ["fail", "fail", None]


def test_a_node_that_was_never_observed_is_drawn():
    made = cluster(2, 1)
    made["nodes"]["gpu-002"] |= {"reachable": False, "observation": {}}
    del made["fabric"]["nodes"]["gpu-002"]
    html = page.render(made)
    assert page.NOT_DRAWN not in html
    assert "gpu-002 unreachable" in Page(html).text


def test_a_direct_cable_runs_between_its_two_ports_and_takes_the_worse_result():
    nodes = [
        Machine(name, "", ports=[Port(peer, "", "pass", segment="".join(sorted(name + peer))) for peer in peers])
        for name, peers in (("a", "bc"), ("b", "ac"), ("c", "ab"))
    ]
    nodes[2].ports[0].status = "fail"
    (shelf,) = yard.lay_out("", nodes, nodes).shelves
    assert {track.name: track.status for track in shelf.tracks} == {"ab": "pass", "ac": "fail", "bc": "pass"}
    assert all([track.start, track.end] == [x for _, x in track.drops] for track in shelf.tracks)


@given(st.integers(1, 12), st.integers(1, 16), st.integers(0, 40))
def test_cards_and_ports_neither_overlap_nor_leave_the_page(nodes, rails, padding):
    everyone = machines(cluster(nodes, rails, lambda text: text + "x" * padding))
    drawing = yard.lay_out("", everyone, everyone)
    assert [card.machine for shelf in drawing.shelves for card in shelf.cards] == everyone
    for shelf in drawing.shelves:
        centres = [x for card in shelf.cards for _, x in card.ports]
        assert all(right - left > drawing.shape.port_width for left, right in itertools.pairwise(centres))
        assert shelf.width <= yard.WIDTH + 2


def test_256_nodes_are_all_shown_and_the_faulty_one_in_full():
    html = page.render(cluster(256, 8))
    shown = Page(html)
    assert page.NOT_DRAWN not in html
    assert len(shown.having("tile")) == 256
    assert len(shown.having("node")) == 2
    assert len(shown.having("port", "fail")) == 1
    assert len(html) < 2 << 20


@pytest.mark.parametrize("nodes", [4, 100])
def test_the_map_by_port_singles_out_the_slow_port(nodes):
    by_port = fabric.links(cluster(nodes, 2))[1]
    assert [place for place, cell in by_port.cells.items() if cell.rate < 300] == [("mlx5_0", f"gpu-{nodes:03}")]


def test_a_port_that_is_slow_one_way_only_is_still_slow():
    transfers = [
        heat.Transfer((a, "p"), (b, "p"), 5 if b == "c" else 100, None) for a, b in itertools.permutations("abc", 2)
    ]
    assert [cell.rate for cell in heat.by_port("abc", transfers, "Gb/s").cells.values()] == [100, 100, 5]


def test_a_link_without_a_figure_is_not_hidden_by_a_good_one():
    transfers = [
        heat.Transfer(("a", "0"), ("b", "0"), 99, "pass"),
        heat.Transfer(("a", "1"), ("b", "1"), None, "unknown"),
    ]
    cell = heat.between_nodes("ab", transfers, "Gb/s").cells["a", "b"]
    assert (cell.rate, cell.status) == (None, "unknown")


@given(st.lists(st.floats(-1e12, 1e12).map(lambda value: round(value, 6)), max_size=5))
def test_an_axis_holds_zero_and_every_value(values):
    scale = scales.linear(values, 0, 100)
    assert all(0 <= scale.at(value) <= 100 for value in [0, *values])
    assert 2 <= len(scale.ticks) <= scales.MAX_TICKS + 1
    assert len({label for _, label in scale.ticks}) == len(scale.ticks)


def test_sizes_are_spaced_by_their_logarithm():
    scale = scales.binary([1024, 4096, 16384], 0, 100, str)
    assert [scale.at(size) for size in (1024, 4096, 16384)] == [0, 50, 100]
