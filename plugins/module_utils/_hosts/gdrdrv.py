"""GDRCopy's kernel module, built by DKMS so that it follows kernel updates."""

from __future__ import annotations

import os
import re
import stat
from dataclasses import dataclass
from pathlib import Path

from .._core import commands
from .._core.errors import NodeError
from .._core.files import make_directories, read_text, tail, write_atomically
from .._core.remove import delete_tree
from . import gdrcopy_source
from .kernel import Kernel

VERSION = re.compile(r"\d+\.\d+(\.\d+)?")
SHA256 = re.compile(r"[0-9a-fA-F]{64}")
BUILD_SECONDS = 900
QUICK_SECONDS = 60
MARK = "# Written by Railyard from the source with the SHA-256 "
# Started with `make`, the command would get KERNELRELEASE from DKMS, and GDRCopy's Makefile would skip its probes.
DKMS_CONF = """\
PACKAGE_NAME=gdrdrv
PACKAGE_VERSION={version}
BUILT_MODULE_NAME[0]=gdrdrv
BUILT_MODULE_LOCATION[0]=src/gdrdrv
DEST_MODULE_LOCATION[0]=/kernel/drivers/misc
MAKE[0]="cd src/gdrdrv && make KVER=$kernelver"
AUTOINSTALL=yes
"""


def check_pin(version: str, sha256: str) -> None:
    if not VERSION.fullmatch(version):
        raise NodeError(f"GDRCopy's version must be like 2.5 or 2.5.1, not {version!r}.")
    if not SHA256.fullmatch(sha256):
        raise NodeError("GDRCopy's SHA-256 must be 64 hexadecimal digits.")


@dataclass(frozen=True)
class Gdrdrv:
    version: str
    source: str
    sha256: str
    kernel: Kernel

    def __post_init__(self) -> None:
        check_pin(self.version, self.sha256)

    @property
    def tree(self) -> Path:
        return self.kernel.root / "usr/src" / f"gdrdrv-{self.version}"

    @property
    def device(self) -> Path:
        return self.kernel.root / "dev/gdrdrv"

    def ensure(self, check_mode: bool) -> list[str]:
        """What had to be done. A module that is loaded is left as it is, whatever its version."""
        work = {}
        if not self.kernel.has("gdrdrv"):
            if not self._is_installed():
                work["installed"] = self._install
            work["loaded"] = lambda: self.kernel.load("gdrdrv", QUICK_SECONDS)
        if work or not self.device.exists():
            work["device"] = self._make_device
        for action in [] if check_mode else work.values():
            action()
        return list(work)

    def _is_installed(self) -> bool:
        if not commands.which("dkms"):
            raise NodeError(
                "dkms is not installed; gdrdrv needs it, the kernel's headers and the NVIDIA driver's source."
            )
        status = self._dkms("status", "-k", os.uname().release).checked()
        return ": installed" in status and self._origin() in (None, self.sha256.lower())

    def _origin(self) -> str | None:
        """The checksum of the source that the tree was made from, if it is ours."""
        first = (read_text(self.tree / "dkms.conf") or "").partition("\n")[0]
        return first.removeprefix(MARK) if first.startswith(MARK) else None

    def _install(self) -> None:
        if self._origin() != self.sha256.lower():
            self._lay_out()
        done = self._dkms("install", timeout=BUILD_SECONDS)
        if not done.ok:
            log = tail(self.kernel.root / "var/lib/dkms/gdrdrv" / self.version / "build/make.log")
            raise NodeError(f"gdrdrv could not be built: {done.problem}", log=log)

    def _lay_out(self) -> None:
        if self.tree.exists() and self._origin() is None:
            raise NodeError(f"{self.tree} is not Railyard's, and DKMS has not installed it: install or remove it.")
        files = gdrcopy_source.module_files(self.source, self.sha256, self.version)
        files["dkms.conf"] = f"{MARK}{self.sha256.lower()}\n{DKMS_CONF.format(version=self.version)}".encode()
        partial = self.tree.with_name(f".{self.tree.name}.partial")
        delete_tree(partial)
        for name, content in files.items():
            make_directories((partial / name).parent, 0o755)
            write_atomically(partial / name, content, 0o755 if name.endswith(".sh") else 0o644)
        if self.tree.exists():
            self._dkms("remove", "--all")  # fails where it was never added
            delete_tree(self.tree)
        partial.rename(self.tree)

    def _make_device(self) -> None:
        """The module registers a major number and makes no device file."""
        major = re.search(r"^\s*(\d+) gdrdrv$", read_text(self.kernel.root / "proc/devices") or "", re.MULTILINE)
        if not major:
            raise NodeError("gdrdrv is loaded, but /proc/devices does not list it.")
        self.device.unlink(missing_ok=True)
        os.mknod(self.device, stat.S_IFCHR, os.makedev(int(major[1]), 0))
        self.device.chmod(0o666)

    def _dkms(self, action: str, *options: str, timeout: float = QUICK_SECONDS) -> commands.Completed:
        return commands.run(["dkms", action, "-m", "gdrdrv", "-v", self.version, *options], timeout)
