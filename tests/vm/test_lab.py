import itertools

from tests.lab.vm.guests import GUESTS, VM2


def test_every_cable_carries_jumbo_frames():
    for one, other in itertools.combinations(GUESTS, 2):
        pinged = one.run("ping", "-c1", "-w60", "-Mdo", "-s8972", other.port_to(one).address).stdout
        assert "8980 bytes from" in pinged


def test_a_guest_has_no_way_out():
    assert VM2.run("ip", "route", "show", "default").stdout == ""
