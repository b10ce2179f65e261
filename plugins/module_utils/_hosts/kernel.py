"""Loading a kernel module, and waiting for its device."""

from __future__ import annotations

import time
from dataclasses import dataclass
from pathlib import Path

from .._core import commands
from .._core.errors import NodeError


@dataclass(frozen=True)
class Kernel:
    root: Path = Path("/")

    def has(self, module: str) -> bool:
        return (self.root / "sys/module" / module).is_dir()

    def load(self, module: str, timeout: float) -> None:
        commands.run(["modprobe", module], timeout).checked()


def load_amdgpu(kernel: Kernel, timeout: float, check_mode: bool) -> bool:
    """True if it had to be loaded. Only /dev/kfd shows that the driver has brought a GPU up."""
    device = kernel.root / "dev/kfd"
    if device.exists():
        return False
    if check_mode:
        return True
    deadline = time.monotonic() + timeout
    kernel.load("amdgpu", timeout)
    while not device.exists():
        if time.monotonic() > deadline:
            raise NodeError(f"amdgpu is loaded, but /dev/kfd did not appear within {timeout:g} s; dmesg says why.")
        time.sleep(0.2)
    return True
