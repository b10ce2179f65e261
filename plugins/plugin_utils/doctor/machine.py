"""What lies between a node's GPUs and its NICs, and the node's own limits."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..containers.gpus import selected
from ..core.findings import Check, Finding
from ..core.run import Node
from ..fabric.model import Rail
from ..fabric.ports import Host
from .findings import or_passed
from .gpus import subject

LINK = Check(
    "pcie.link",
    "Each GPU's and rail's PCIe link trained to what its slot allows, and can carry the port's rate.",
    "reseat the card, or move it to a wider slot, and check the slot's settings in the firmware",
)
ACS = Check(
    "pcie.acs",
    "No PCIe switch between a GPU and a NIC redirects their traffic through the CPU.",
    "turn ACS off in the firmware, unless the node hosts virtual machines",
)
PAIRING = Check(
    "pcie.pairing",
    "Data Direct NICs could be matched with their GPUs.",
    "run with --become, since only root can read VPD",
)
GPUDIRECT = Check(
    "gpu.direct",
    "NICs can reach GPU memory directly, through dma-buf or nvidia-peermem.",
    "use Linux 5.12 or later, with NVIDIA's open kernel module on NVIDIA GPUs; or run `modprobe nvidia-peermem`",
)
MEMLOCK = Check(
    "node.memlock",
    "This user may lock enough memory for RDMA.",
    "put `* - memlock unlimited` in /etc/security/limits.d/rdma.conf, and log in again",
)
DISK = Check(
    "node.disk",
    "The state directory's disk has room for logs and caches.",
    "free some space, or move railyard_state_dir",
)

GIB = 1024**3
MEMLOCK_FLOOR, DISK_FLOOR = GIB, 2 * GIB
DMA_BUF_KERNEL = (5, 12)


def check(node: Node, host: Host, rails: list[Rail]) -> Iterator[Finding]:
    """`rails` are the node's RDMA rails, if the flow uses them."""
    system = node.seen["system"]
    if not system:
        return
    yield from _disks(node)
    gpus = selected(node)
    if system["virtual"] and (gpus or rails):
        yield LINK.skipped(node.name, measured="a virtual machine does not see its real links")
    elif any(gpu["pcie"] and not gpu["unified"] for gpu in gpus) or any(rail.pcie_gbps for rail in rails):
        yield from or_passed(LINK, node.name, _links(node, host, rails))
    if rails and not node.settings.get("image"):  # a container's limit is the runtime's
        yield _memlock(node)
    if rails and gpus:
        yield from (PAIRING.unknown(node.name, measured=warning) for warning in host.rdma["warnings"])
        yield _acs(node, host)
        yield _gpudirect(node, host)


def _disks(node: Node) -> Iterator[Finding]:
    for disk in node.seen["system"]["disks"]:
        if disk["free_bytes"] is None:
            yield DISK.unknown(node.name, disk["path"], measured=disk["error"])
            continue
        free = f"{disk['free_bytes'] / GIB:.1f} GiB free"
        if disk["free_bytes"] < DISK_FLOOR:
            yield DISK.failed(node.name, disk["path"], measured=free, expected=f"{DISK_FLOOR // GIB} GiB")
        else:
            yield DISK.passed(node.name, disk["path"], measured=free)


def _links(node: Node, host: Host, rails: list[Rail]) -> Iterator[Finding]:
    gpus = selected(node)
    for gpu in gpus:
        # An idle GPU lowers its link's speed, but not its width.
        if (link := gpu["pcie"]) and not gpu["unified"] and link["width"] < link["max_width"]:
            yield LINK.failed(node.name, subject(gpu), measured=f"x{link['width']}", expected=f"x{link['max_width']}")
    # A Spark splits each 200 Gb/s socket over two x4 links by design.
    split = any(gpu["unified"] for gpu in gpus)
    for rail in rails:
        if not (link := host.port_of(rail)["pcie"]):
            continue
        now, most = (
            f"x{link['width']} at {link['speed_gts']:g} GT/s",
            f"x{link['max_width']} at {link['max_speed_gts']:g} GT/s",
        )
        if link["width"] < link["max_width"] or link["speed_gts"] < link["max_speed_gts"]:
            yield LINK.failed(node.name, rail.label, measured=now, expected=most)
        elif not split and (rail.pcie_gbps or 0) < (rail.rate_gbps or 0):
            measured = f"{now} carries {rail.pcie_gbps:g} Gb/s"
            yield LINK.failed(node.name, rail.label, measured=measured, expected=f"{rail.rate_gbps:g} Gb/s")


def _memlock(node: Node) -> Finding:
    system = node.seen["system"]
    limit = None if system["uid"] == 0 else system["memlock_bytes"]  # root is exempt
    measured = "unlimited" if limit is None else f"{limit // 1024} KiB"
    if limit is not None and limit < MEMLOCK_FLOOR:
        return MEMLOCK.failed(node.name, measured=measured, expected="unlimited")
    return MEMLOCK.passed(node.name, measured=measured)


def _acs(node: Node, host: Host) -> Finding:
    bridges = host.rdma["acs"]
    if node.seen["system"]["virtual"]:
        return ACS.skipped(node.name, measured="a virtual machine needs ACS")
    if not bridges:
        return ACS.skipped(node.name, measured="no GPU shares a PCIe switch with a NIC")
    if redirecting := [bdf for bdf, redirects in bridges.items() if redirects]:
        commands = "".join(f"\nsetpci -s {bdf} ECAP_ACS+0x6.w=0000" for bdf in redirecting)
        fix = f"{ACS.advice}; or until the next boot, as root on {node.name}:{commands}"
        return ACS.failed(node.name, measured=f"redirect is on at {', '.join(redirecting)}", fix=fix)
    if None in bridges.values():
        return ACS.unknown(node.name, measured="only root can read it", fix="run the doctor once with --become")
    return ACS.passed(node.name, measured=f"off on {len(bridges)} switch ports")


def _gpudirect(node: Node, host: Host) -> Finding:
    gpu, kernel = selected(node)[0], node.seen["system"]["kernel"]
    if gpu["unified"]:
        return GPUDIRECT.skipped(node.name, measured="a GPU with unified memory has no use for it")
    if host.rdma["peermem"]:
        return GPUDIRECT.passed(node.name, measured="nvidia-peermem")
    if tuple(map(int, re.findall(r"\d+", kernel)[:2])) < DMA_BUF_KERNEL:
        return GPUDIRECT.failed(node.name, measured=f"no peer-memory module, and Linux {kernel} has no RDMA dma-buf")
    if gpu["vendor"] == "nvidia" and not host.rdma["nvidia_open"]:
        return GPUDIRECT.failed(node.name, measured="no nvidia-peermem, and the proprietary module has no dma-buf")
    return GPUDIRECT.passed(node.name, measured="dma-buf")
