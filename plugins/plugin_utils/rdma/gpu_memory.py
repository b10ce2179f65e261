"""perftest's options for writing from the memory of a NIC's own GPU."""

from __future__ import annotations

from collections.abc import Collection

from ..containers import gpus
from ..core.run import Node
from ..fabric.model import Rail


def options(node: Node, rail: Rail, built_with: Collection[str], in_image: bool) -> list[str]:
    """Empty where the hardware, or this build of perftest, cannot do it."""
    chosen = gpus.selected(node)
    gpu = next((gpu for gpu in chosen if rail.gpu_bdf and gpu["bdf"] == rail.gpu_bdf), None)
    # A GPU that shares the host's memory has no GPUDirect RDMA, and needs none.
    if not node.settings["rdma_gpu_memory"] or gpu is None or gpu["unified"]:
        return []
    if gpu["vendor"] == "amd":
        index = chosen.index(gpu) if in_image else gpu["index"]
        return [f"--use_rocm={index}"] if "--use_rocm" in built_with else []
    rdma = node.seen["rdma"]
    data_direct = any(
        nic.get("method") == "dma" and rail.device in nic["rdma_devices"] for nic in rdma["pairing"]["nics"]
    )
    needed = ["--use_cuda_dmabuf"] * (data_direct or not rdma["peermem"]) + ["--use_data_direct"] * data_direct
    can = all(option in built_with for option in ("--use_cuda_bus_id", *needed))
    return [f"--use_cuda_bus_id={gpu['bdf']}", *needed] if can else []
