"""One rank's hold on the process group."""

from __future__ import annotations

import datetime
import os
from collections.abc import Mapping
from typing import Any

import torch
import torch.distributed as dist

from .._core.errors import NodeError
from . import sizing
from .progress import Progress

# Recent releases rename these two.
all_gather = getattr(dist, "all_gather_single", None) or dist.all_gather_into_tensor
reduce_scatter = getattr(dist, "reduce_scatter_single", None) or dist.reduce_scatter_tensor


class World:
    def __init__(self, order: Mapping[str, Any], progress: Progress) -> None:
        self.order = order
        self.together = progress.together
        self.rank, self.size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
        self.on_gpu = order["backend"] == "nccl"
        self.device = self._gpu() if self.on_gpu else torch.device("cpu")
        torch.set_num_threads(1)
        # Longer than the launcher waits, so that it finds the ranks where they hang.
        timeout = datetime.timedelta(seconds=2 * order["timeout"])
        with self.together("joining"):
            dist.init_process_group(order["backend"], timeout=timeout)
        with self.together("connecting"):
            self.meet()

    def synchronize(self) -> None:
        if self.on_gpu:
            torch.cuda.synchronize()

    def greatest(self, value: float) -> float:
        """Of all ranks' values, so that all decide alike."""
        shared = torch.tensor([value], dtype=torch.float64, device=self.device)
        dist.all_reduce(shared, dist.ReduceOp.MAX)
        return float(shared.item())

    def meet(self) -> None:
        self.greatest(0)

    def largest_bytes(self) -> int:
        # A GPU that shares the host's memory counts the page cache as used, and can exhaust the whole machine.
        if self.on_gpu and not self.order["unified_memory"]:
            memory = torch.cuda.mem_get_info()[0]
        else:
            memory = sizing.host_memory_bytes() // self.order["local_ranks"]
        with self.together("agreeing on sizes"):
            return int(-self.greatest(-sizing.largest_bytes(self.order["max_bytes"], memory)))

    def _gpu(self) -> Any:
        local_rank, visible = int(os.environ["LOCAL_RANK"]), torch.cuda.device_count()
        if local_rank >= visible:
            wanted = self.order["local_ranks"]
            raise NodeError(f"PyTorch {torch.__version__} sees {visible} of the {wanted} GPUs that it was given.")
        torch.cuda.set_device(local_rank)
        return torch.device("cuda", local_rank)
