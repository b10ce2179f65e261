"""Whether nodes that work together run the same software on the same hardware."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from ..containers.gpus import selected
from ..core.findings import Check, Finding
from ..core.run import Node
from ..fabric.model import Fabric
from ..fabric.ports import Host
from .findings import or_passed, usual

KERNEL = Check("drift.kernel", "All nodes run the same kernel.", "upgrade the nodes together, and reboot them")
DRIVER = Check("drift.driver", "All nodes run the same GPU driver.", "install the same driver on every node")
FIRMWARE = Check("drift.firmware", "All nodes' rails run the same NIC firmware.", "update the NICs' firmware together")
GPUS = Check(
    "drift.gpus", "All nodes use the same number and model of GPUs.", "look for a lost GPU, or set railyard_gpus"
)


def check(nodes: list[Node], fabric: Fabric, hosts: Mapping[str, Host]) -> Iterator[Finding]:
    gpus = {node.name: selected(node) for node in nodes}
    rails = fabric.rails if fabric.rdma else {}
    models = {node: Counter(gpu["name"] for gpu in gpus[node]) for node in gpus}
    yield from _alike(KERNEL, {node.name: [node.seen["system"].get("kernel")] for node in nodes})
    yield from _alike(DRIVER, {node: [gpu["driver"] for gpu in gpus[node]] for node in gpus})
    yield from _alike(
        FIRMWARE, {node: [hosts[node].port_of(rail)["firmware"] for rail in rails[node]] for node in rails}
    )
    yield from _alike(GPUS, {node: [f"{count} x {name}" for name, count in models[node].items()] for node in models})


def _alike(check: Check, found: Mapping[str, Iterable[str | None]]) -> list[Finding]:
    values = {node: text for node in found if (text := ", ".join(sorted(set(filter(None, found[node])))))}
    if len(values) < 2:
        return []
    expected = usual(values.values())
    odd = (check.failed(node, measured=value, expected=expected) for node, value in values.items() if value != expected)
    return or_passed(check, None, odd, expected)
