"""The user's own environment, read as NCCL reads it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def user_environment(settings: Mapping[str, Any]) -> dict[str, str]:
    """YAML makes booleans of `yes` and `true`, where programs expect 1."""
    given = (settings.get("env") or {}).items()
    return {key: str(int(value) if isinstance(value, bool) else value) for key, value in given if value is not None}


def rdma_disabled(env: Mapping[str, str]) -> bool:
    return env.get("NCCL_IB_DISABLE", "0").strip() not in ("0", "") or env.get("NCCL_NET", "").lower() == "socket"


def selects(pattern: str, name: str, port: int | None = None) -> bool:
    """Whether NCCL_IB_HCA or NCCL_SOCKET_IFNAME picks a name: prefixes, unless `=`; excluding, after `^`."""
    excluding = pattern.startswith("^")
    exact = pattern.removeprefix("^").startswith("=")
    entries = [entry.strip().split(":") for entry in pattern.lstrip("^=").split(",") if entry.strip()]
    listed = any(
        (name == entry[0] if exact else name.startswith(entry[0]))
        and (port is None or entry[1:2] in ([], [""], [str(port)]))
        for entry in entries
    )
    return not entries or listed != excluding
