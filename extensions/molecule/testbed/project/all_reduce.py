"""An MPI job that only ranks on different nodes, each with its own environment, can get right."""

import json
import os
from pathlib import Path

from mpi4py import MPI

world = MPI.COMM_WORLD
total = world.allreduce(10**world.rank)
seen = world.gather([os.environ["RAILYARD_NODE"], os.environ["VLLM_HOST_IP"], MPI.Get_processor_name()])
if world.rank == 0:
    Path("build/result.json").write_text(json.dumps({"total": total, "ranks": seen}))
    print(f"{world.size} ranks summed to {total}")
