"""Root file systems, built from the host's own package mirror so that no image registry is needed."""

import hashlib
import os
import platform

from tests.lab import host

# What every node of either lab has.
NODE_PACKAGES = (
    "systemd-sysv", "dbus", "libpam-systemd", "openssh-server", "sudo", "python3", "procps", "curl", "rsync",
    "iproute2", "iputils-ping", "iptables", "nftables", "docker.io", "runc", "perftest", "ibverbs-providers",
)  # fmt: skip

NO_MANUALS = [f"--dpkgopt=path-exclude=/usr/share/{kind}/*" for kind in ("man", "doc", "info", "locale")]


def build(name, packages, script=""):
    """The path of a cached tar of the host's release with `packages`, after the shell `script` ran inside it."""
    release = platform.freedesktop_os_release().get("VERSION_CODENAME", "")
    key = hashlib.sha256(repr((release, sorted(packages), script)).encode()).hexdigest()[:12]
    archive = host.CACHE / f"{name}-{key}.tar"
    with host.locked(name):
        if archive.exists():
            return archive
        host.install_packages("mmdebstrap")
        host.say(f"building {archive}, which takes a minute or two")
        partial = host.CACHE / f"{name}-partial.tar"
        host.run(
            "mmdebstrap", "--variant=apt", "--dpkgopt=force-unsafe-io", *NO_MANUALS, f"--include={','.join(packages)}",
            '--customize-hook=chroot "$1" sh -ec "$LAB_SCRIPT"', release, partial, *sources(release),
            env={**os.environ, "LAB_SCRIPT": script}, timeout=1800,
        )  # fmt: skip
        for outdated in host.CACHE.glob(f"{name}-{'?' * len(key)}.tar"):
            outdated.unlink()
        return partial.rename(archive)


def sources(release):
    """The distribution's own lines among the host's apt sources."""
    with host.locked("apt"):
        host.update_package_lists()
        listing = host.apt_get("indextargets", "--format", "$(ORIGIN)|$(REPO_URI)|$(RELEASE)|$(COMPONENT)").stdout
    rows = [line.split("|") for line in listing.splitlines()]
    lines = {
        f"deb {uri} {suite} {component}"
        for origin, uri, suite, component in rows
        if origin in ("Debian", "Ubuntu") and suite in (release, f"{release}-updates", f"{release}-security")
    }
    if not lines:
        raise host.Unavailable(f"apt has no Debian or Ubuntu mirror for the release {release!r}")
    return sorted(lines)
