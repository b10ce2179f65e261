"""Checks that the RDMA and collective tests share."""

from __future__ import annotations

from ..core.findings import Check

IDLE = Check(
    "measure.idle",
    "No one else's workload is active on a node whose fabric is about to be saturated.",
    "wait for that work to end, or leave the tests out with railyard_fabric_tests: []",
    blocking=True,
)
