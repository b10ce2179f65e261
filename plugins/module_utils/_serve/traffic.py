"""Traffic counters of interfaces and RDMA ports. Only their movement matters, not their unit."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from .._core.files import read_text

CLASSES = Path("/sys/class")
INTERFACE_COUNTERS = ("statistics/tx_bytes", "statistics/rx_bytes")
# Soft-RoCE has only the second pair.
RDMA_COUNTERS = ("counters/port_xmit_data", "counters/port_rcv_data", "hw_counters/sent_pkts", "hw_counters/rcvd_pkts")


def counters(interfaces: Iterable[str], rdma_ports: Iterable[str]) -> dict[str, int | None]:
    found = {name: _total(CLASSES / "net" / name, INTERFACE_COUNTERS) for name in interfaces}
    for name in rdma_ports:
        device, _, port = name.partition(":")
        found[name] = _total(CLASSES / "infiniband" / device / "ports" / (port or "1"), RDMA_COUNTERS)
    return found


def _total(directory: Path, names: Iterable[str]) -> int | None:
    values = [int(text) for name in names if (text := read_text(directory / name)) and text.isdigit()]
    return sum(values) if values else None
