"""A safetensors header, checked against the size of its file. The format has no checksum, but allows no holes."""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass
from typing import Any, BinaryIO

from .reading import Damage, json_object

LENGTH_BYTES = 8
MAX_HEADER_BYTES = 100_000_000  # the format's own limit
MAX_DIMENSIONS = 64

# A type that is not listed is newer than this table; its offsets are checked all the same.
BITS = {
    "F4": 4,
    **dict.fromkeys(("F6_E2M3", "F6_E3M2"), 6),
    **dict.fromkeys(("BOOL", "U8", "I8", "F8_E5M2", "F8_E4M3", "F8_E8M0"), 8),
    **dict.fromkeys(("U16", "I16", "F16", "BF16"), 16),
    **dict.fromkeys(("U32", "I32", "F32"), 32),
    **dict.fromkeys(("U64", "I64", "F64", "C64"), 64),
}


@dataclass(frozen=True)
class Header:
    tensors: frozenset[str]
    digest: bytes


def read_header(stream: BinaryIO, size: int) -> Header:
    text = _header_text(stream, size)
    entries = json_object(text, "its header")
    entries.pop("__metadata__", None)
    position = 0
    for begin, end, name in sorted(_extent(name, entry) for name, entry in entries.items()):
        if begin != position:
            raise Damage(f"tensor {name[:200]!r} begins at byte {begin} of the data, where {position} is expected")
        position = end
    expected = LENGTH_BYTES + len(text) + position
    if size != expected:
        state = "is truncated" if size < expected else "is too long"
        raise Damage(f"{state}: it has {size} bytes, and its header describes {expected}")
    return Header(frozenset(entries), hashlib.sha256(text).digest())


def _header_text(stream: BinaryIO, size: int) -> bytes:
    start = stream.read(LENGTH_BYTES + 1)
    if len(start) <= LENGTH_BYTES:
        raise Damage(f"is truncated: it has {size} bytes, too few for a header")
    length = int.from_bytes(start[:LENGTH_BYTES], "little")
    if length > MAX_HEADER_BYTES:
        raise Damage(f"claims a header of {length} bytes, over the format's limit of {MAX_HEADER_BYTES}")
    if LENGTH_BYTES + length > size:
        raise Damage(f"is truncated: it has {size} bytes, and its header alone takes {LENGTH_BYTES + length}")
    if length == 0 or start[LENGTH_BYTES:] != b"{":
        raise Damage("does not begin with a safetensors header")
    stream.seek(LENGTH_BYTES)
    return stream.read(length)


def _extent(name: str, entry: Any) -> tuple[int, int, str]:
    try:
        dtype, shape, (begin, end) = entry["dtype"], entry["shape"], entry["data_offsets"]
        sound = type(dtype) is str and type(shape) is list and len(shape) <= MAX_DIMENSIONS
        for number in (begin, end, *shape):
            if type(number) is not int or number >> 64:  # the shift also finds negative numbers
                sound = False
    except (KeyError, TypeError, ValueError):
        sound = False
    if not sound or end < begin:
        raise Damage(f"tensor {name[:200]!r} lacks a valid dtype, shape or data_offsets")
    if dtype in BITS and math.prod(shape) * BITS[dtype] != (end - begin) * 8:
        raise Damage(f"tensor {name[:200]!r} takes {end - begin} bytes, which does not fit {dtype} of shape {shape}")
    return begin, end, name
