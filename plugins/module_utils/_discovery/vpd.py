"""PCI Vital Product Data: the binary format, and reading it from a device that may never answer."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from .._core.commands import in_child
from .._core.errors import NodeError
from .pci import Function

MAX_SIZE = 32768  # VPD addresses have 15 bits
LARGE, READ_ONLY, WRITABLE, END = 0x80, 0x90, 0x91, 0x78
TIMEOUT = 3.0


class VpdError(ValueError):
    """The data is not valid VPD."""


class Identity(NamedTuple):
    """What the functions of one ConnectX adapter have in common."""

    serial: str
    v3: str


def parse(data: bytes) -> dict[str, str]:
    """The keyword fields. A read-only field wins over a writable one of the same name."""
    if not data:
        raise VpdError("it is empty")
    if data[0] in (0x00, 0xFF):
        raise VpdError("it is blank")
    fields: dict[int, dict[str, str]] = {READ_ONLY: {}, WRITABLE: {}}
    for tag, start, end in _resources(data):
        if tag in fields:
            fields[tag].update(_fields(data, start, end))
    return {**fields[WRITABLE], **fields[READ_ONLY]}


def _resources(data: bytes) -> Iterator[tuple[int, int, int]]:
    position = 0
    while position < len(data) and data[position] != END:
        tag = data[position]
        if tag & LARGE:
            start, size = position + 3, int.from_bytes(data[position + 1 : position + 3], "little")
        else:
            start, size = position + 1, tag & 0x7
        position = start + size
        if position > len(data):
            raise VpdError("it is cut short")
        yield tag, start, position


def _fields(data: bytes, position: int, end: int) -> Iterator[tuple[str, str]]:
    while position < end:
        start = position + 3
        if start > end or start + data[start - 1] > end:
            raise VpdError("a field runs past its section")
        key, position = data[position : start - 1].decode("latin-1"), start + data[start - 1]
        if key == "RV":
            if sum(data[: start + 1]) % 256:
                raise VpdError("its checksum is wrong")
        elif key != "RW":  # free space
            yield key, data[start:position].decode("latin-1").strip(" \0")


def identities(functions: Sequence[Function], timeout: float) -> tuple[dict[str, Identity], dict[str, str]]:
    """By address: the identity of each function that has one, and why the others have none."""
    found: dict[str, Identity] = {}
    problems: dict[str, str] = {}

    def read(function: Function) -> None:
        try:
            found[function.bdf] = _identity(f"{function.directory}/vpd", timeout)
        except (NodeError, TimeoutError, VpdError) as error:
            problems[function.bdf] = str(error)

    # All at once, so that slow devices cost one timeout between them.
    with ThreadPoolExecutor(max(1, len(functions))) as pool:
        list(pool.map(read, functions))
    return found, problems


def _identity(path: str, timeout: float) -> Identity:
    if not os.path.exists(path):
        raise VpdError("it has none")
    fields = parse(bytes.fromhex(in_child(lambda: _read(path).hex(), timeout)))
    if not (fields.get("SN") and fields.get("V3")):
        raise VpdError("its SN or V3 field is empty")
    return Identity(fields["SN"], fields["V3"])


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as stream:
            return stream.read(MAX_SIZE)
    except PermissionError as error:
        raise VpdError("only root can read it") from error
    except OSError as error:
        raise VpdError(error.strerror) from error
