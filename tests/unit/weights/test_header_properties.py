import contextlib
import io
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railyard.cluster.plugins.module_utils._weights import gguf, safetensors
from ansible_collections.railyard.cluster.plugins.module_utils._weights.reading import Damage
from tests.support.checkpoints import safetensors_header, write_gguf

WIDTHS = {"BOOL": 1, "F8_E4M3": 1, "BF16": 2, "F32": 4, "I64": 8}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=6,
)


@st.composite
def layouts(draw, smallest=0):
    """A header's entries in any order, and the bytes of data that they describe."""
    names = draw(st.lists(st.text(max_size=8), min_size=1, max_size=5, unique=True))
    entries, end = {}, 0
    for name in names:
        dtype, shape = draw(st.sampled_from(sorted(WIDTHS))), draw(st.lists(st.integers(smallest, 5), max_size=3))
        begin, end = end, end + WIDTHS[dtype] * math.prod(shape)
        entries[name] = {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}
    return {name: entries[name] for name in draw(st.permutations(names))}, end


def read(content):
    return safetensors.read_header(io.BytesIO(content), len(content))


@given(layouts())
def test_any_sound_file_is_accepted(layout):
    entries, size = layout
    assert read(safetensors_header(entries) + bytes(size)).tensors == set(entries)


@given(layouts(), st.data())
def test_any_other_length_is_refused(layout, data):
    content = safetensors_header(layout[0]) + bytes(layout[1])
    length = data.draw(st.integers(0, len(content) + 20).filter(lambda length: length != len(content)))
    with pytest.raises(Damage, match="is truncated" if length < len(content) else "is too long"):
        read(content[:length].ljust(length, b"\0"))


@given(layouts(smallest=1), st.data(), st.integers(-9, 9).filter(bool))
def test_any_moved_tensor_is_refused(layout, data, shift):
    entries, size = layout
    entry = entries[data.draw(st.sampled_from(sorted(entries)))]
    entry["data_offsets"] = [offset + shift for offset in entry["data_offsets"]]
    with pytest.raises(Damage, match="tensor"):
        read(safetensors_header(entries) + bytes(size))


@given(layouts(smallest=1), st.data())
def test_any_shape_that_does_not_fit_is_refused(layout, data):
    entries, size = layout
    entries[data.draw(st.sampled_from(sorted(entries)))]["shape"].append(2)
    with pytest.raises(Damage, match="does not fit"):
        read(safetensors_header(entries) + bytes(size))


@given(JSON | st.fixed_dictionaries({"dtype": JSON, "shape": JSON, "data_offsets": JSON}))
def test_any_json_in_place_of_a_tensor_is_damage(entry):
    with pytest.raises(Damage):
        read(safetensors_header({"w": entry}) + bytes(12345))


@given(layouts(), st.data())
def test_a_changed_header_is_damage_or_has_another_digest(layout, data):
    header = safetensors_header(layout[0])
    content = bytearray(header + bytes(layout[1]))
    digest = read(bytes(content)).digest
    content[data.draw(st.integers(0, len(header) - 1))] ^= data.draw(st.integers(1, 255))
    with contextlib.suppress(Damage):
        assert read(bytes(content)).digest != digest


@given(st.data())
def test_a_changed_gguf_header_is_damage_or_still_fits_its_file(tmp_path_factory, data):
    content = bytearray(write_gguf(tmp_path_factory.getbasetemp() / "fuzzed.gguf").read_bytes())
    content[data.draw(st.integers(0, 230))] ^= data.draw(st.integers(1, 255))
    with contextlib.suppress(Damage):
        assert gguf.read_header(io.BytesIO(content), len(content)).tensor_count <= 2
