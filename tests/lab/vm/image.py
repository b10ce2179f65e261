"""The disk, kernel and initial RAM disk that all guests share."""

import platform
import shutil
import tempfile
from pathlib import Path

from tests.lab import host, rootfs

PACKAGES = (
    *rootfs.NODE_PACKAGES, "linux-image-amd64", "tiny-initramfs", "udev", "kmod", "rdma-core", "ibverbs-utils",
    "nfs-kernel-server", "podman",
)  # fmt: skip
PROVISION = Path(__file__).with_name("provision.sh")


def build():
    """The cached directory that holds `disk`, `kernel` and `initrd`."""
    if platform.machine() != "x86_64" or platform.freedesktop_os_release().get("ID") != "debian":
        raise host.Unavailable("the guests are built from the host's release, which must be Debian on x86-64")
    archive = rootfs.build("guest", PACKAGES, PROVISION.read_text())
    image = archive.with_suffix(".vm")
    with host.locked("guest"):
        if image.exists():
            return image
        with tempfile.TemporaryDirectory(dir=host.CACHE) as scratch:
            tree, partial = Path(scratch, "tree"), Path(scratch, "image")
            tree.mkdir()
            partial.mkdir()
            host.run("tar", "--extract", "--numeric-owner", "--xattrs", "-f", archive, "-C", tree, timeout=600)
            for name in ("kernel", "initrd"):
                shutil.move(tree / "boot" / name, partial / name)
            make_disk(partial / "disk", "6G", "-d", tree)
            for outdated in host.CACHE.glob("guest-*.vm"):
                shutil.rmtree(outdated)
            return partial.rename(image)


def make_disk(path, size, *options):
    # Inode tables that are zeroed later would keep an idle guest busy.
    extended = "lazy_itable_init=0,lazy_journal_init=0"
    host.run("mke2fs", "-q", "-t", "ext4", "-E", extended, *options, path, size, timeout=600)
