import contextlib
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railyard.cluster.plugins.module_utils._discovery.vpd import VpdError, parse
from tests.support.sysfs import vpd_bytes

keys = st.text(string.ascii_uppercase + string.digits, min_size=2, max_size=2).filter(lambda k: k not in ("RV", "RW"))
fields = st.dictionaries(keys, st.text(string.ascii_letters + string.digits + "-_:", max_size=255), max_size=12)


@given(fields, fields, st.binary(max_size=40))
def test_fields_survive_a_round_trip_whatever_follows_the_end_tag(read_only, writable, padding):
    assert parse(vpd_bytes(read_only, writable) + padding) == writable | read_only


@given(fields, st.data())
def test_a_changed_byte_never_yields_a_wrong_identity(others, data):
    damaged = bytearray(vpd_bytes(others | {"SN": "MT2501", "V3": "a1b2"}))
    damaged[data.draw(st.integers(0, len(damaged) - 1))] ^= data.draw(st.integers(1, 255))
    try:
        parsed = parse(bytes(damaged))
    except VpdError:
        return
    assert (parsed.get("SN", "MT2501"), parsed.get("V3", "a1b2")) == ("MT2501", "a1b2")


@given(st.sampled_from([b"", b"\x82", b"\x90\x20\x00", b"\x91\x08\x00"]), st.binary(max_size=200))
def test_any_bytes_give_fields_or_a_vpd_error(start, rest):
    with contextlib.suppress(VpdError):
        assert all(len(key) == 2 for key in parse(start + rest))


def test_padding_is_stripped_and_a_key_inside_a_value_is_not_a_field():
    assert parse(vpd_bytes({"PN": "xSN\x02no", "SN": "MT1  \0"})) == {"PN": "xSN\x02no", "SN": "MT1"}


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (b"\xff" * 64, "blank"),
        (bytes(64), "blank"),
        (vpd_bytes({"SN": "MT1"})[:-4], "cut short"),
        (vpd_bytes({"SN": "MT1"}).replace(b"MT1", b"MT2"), "checksum"),
        (b"\x90\x04\x00SN\x09x\x78", "runs past"),
    ],
)
def test_damage_is_named(data, reason):
    with pytest.raises(VpdError, match=reason):
        parse(data)
