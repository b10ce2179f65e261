"""The options of a worker's mount."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .._core.errors import NodeError
from .names import PORTS

FLAGS = ("ro", "nosuid", "nodev")
DEFAULTS = ("vers=4.2", "nconnect=8", "rsize=1048576", "hard", "timeo=600")
READ_AHEAD_KB = 16384
MAX_OPTIONS = 32
_SAME_SETTING = {"nfsvers": "vers", "soft": "hard", "softerr": "hard"}
_RANGES = {"nconnect": (1, 16), "rsize": (1024, 1048576), "timeo": (1, 6000)}
_NOT_YOURS = {
    **dict.fromkeys(("rw", "suid", "dev"), "the weights are shared read-only"),
    **dict.fromkeys(("proto", "tcp", "udp", "rdma", "port"), "the transport is a setting of its own"),
    "addr": "the address is a setting of its own",
    **dict.fromkeys(("bg", "nofail", "_netdev"), "a boot never waits for the mount anyway"),
}


def overlaid(chosen: Sequence[str]) -> list[str]:
    """The defaults, with the user's options over them."""
    given = [option for item in chosen for option in item.split(",")]
    if len(given) > MAX_OPTIONS:
        raise NodeError(f"{len(given)} mount options are more than the limit of {MAX_OPTIONS}.")
    merged = {}
    for option in (*DEFAULTS, *given):
        key, _, value = option.partition("=")
        if not re.fullmatch(r"[a-z0-9_]{1,32}(=[\w.:-]{1,64})?", option, re.ASCII):
            raise NodeError(f"{option[:100]!r} is not a mount option, such as nconnect=4.")
        if key in _NOT_YOURS:
            raise NodeError(f"The mount option {option} cannot be set: {_NOT_YOURS[key]}.")
        setting = _SAME_SETTING.get(key, key)
        if setting == "vers" and value not in ("4.1", "4.2"):
            raise NodeError(f"The mount option {option} is not supported: the version must be 4.1 or 4.2.")
        if key in _RANGES and not (value.isdigit() and _RANGES[key][0] <= int(value) <= _RANGES[key][1]):
            raise NodeError(f"The mount option {option} must be a number from {_RANGES[key][0]} to {_RANGES[key][1]}.")
        if option not in FLAGS:
            merged[setting] = option
    return list(merged.values())


def for_kernel(address: str, transport: str, chosen: Sequence[str]) -> list[str]:
    """Complete enough that no mount.nfs is needed."""
    protocol = f"{transport}6" if ":" in address else transport
    return [*overlaid(chosen), f"proto={protocol}", f"port={PORTS[transport]}", f"addr={address}"]


def source(address: str, remote: str) -> str:
    return f"[{address}]:{remote}" if ":" in address else f"{address}:{remote}"


def value_of(options: Sequence[str], key: str) -> str | None:
    return next((option.partition("=")[2] for option in options if option.startswith(f"{key}=")), None)
