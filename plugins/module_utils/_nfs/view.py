"""A view: a directory of hard links to a checkpoint's files, and nothing else. It is what gets exported."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Mapping
from pathlib import Path

from .._core.errors import NodeError
from .._core.mounts import Mount, mount_of, mounts

Files = Mapping[str, Path]  # by name in the checkpoint, each file with its links resolved
NOBODY = 65534
NO_HARD_LINKS = ("vfat", "exfat", "msdos")
# Beside a checkpoint that is exported as it is, these may hold credentials. So may any hidden file but the harmless.
CREDENTIALS = ("token", "stored_tokens")
HARMLESS = (".gitattributes", ".cache")
USE_COPY = "set railyard_weights_method: copy"


def squash(files: Files, allow_root: bool) -> tuple[int, int]:
    """The user and group that every client acts as: the least who can read all the files."""
    found = {name: path.stat() for name, path in files.items()}
    private = {name: each for name, each in found.items() if not each.st_mode & stat.S_IROTH}
    owners = {each.st_uid for each in private.values()}
    if not owners:
        if os.geteuid():
            return os.geteuid(), os.getegid()
        return next(((each.st_uid, each.st_gid) for each in found.values() if each.st_uid), (NOBODY, NOBODY))
    name, first = min(private.items(), key=lambda item: item[1].st_uid)
    if len(owners) == 1 and first.st_uid:
        return first.st_uid, first.st_gid or NOBODY
    if not allow_root:
        whose = "belong to several users" if len(owners) > 1 else f"belong to root, as {name} does"
        raise NodeError(
            f"The checkpoint's private files {whose}, so workers could read them only as root.",
            fix=f"allow that with railyard_nfs_squash_to_root: true, or {USE_COPY}",
        )
    return 0, 0


def home_of(files: Files) -> Mount:
    """The one mount that holds the files. A file that is itself a mount point cannot be read through NFS."""
    table = mounts()
    found = {mount_of(path, table) for path in files.values()}
    if len(found) > 1:
        places = ", ".join(sorted(str(mount.target) for mount in found))
        raise NodeError(
            f"The checkpoint's files are on several filesystems ({places}), and one export holds one.",
            fix=f"move them together, or {USE_COPY}",
        )
    home = found.pop()
    if home.fstype in ("nfs", "nfs4"):
        raise NodeError(
            f"The checkpoint is itself on NFS, from {home.source}.",
            fix="mount that on every node and set railyard_weights_method: present",
        )
    return home


def can_link_into(directory: Path, home: Mount) -> bool:
    existing = next(place for place in (directory, *directory.parents) if place.exists()).resolve()
    return home.fstype not in NO_HARD_LINKS and mount_of(existing, mounts()) == home and os.access(existing, os.W_OK)


def choose_place(files: Files, preferred: Path, hidden_name: str) -> Path | None:
    """Hard links cannot leave their mount: `preferred`, or else as near the top of that mount as we may write."""
    home = home_of(files)
    if can_link_into(preferred, home) and may_link(files):
        return preferred.resolve()
    above = reversed(next(iter(files.values())).parents)
    writable = next((place for place in above if can_link_into(place, home)), None)
    return writable / hidden_name if writable and may_link(files) else None


def may_link(files: Files) -> bool:
    """With fs.protected_hardlinks, a user may link only to a file that is theirs or that they can write."""
    user = os.geteuid()
    return all(user in (0, path.stat().st_uid) or os.access(path, os.R_OK | os.W_OK) for path in files.values())


def own_directory(files: Files) -> Path:
    """Where no link can be made, the checkpoint's own directory, if that shows no more than a view would."""
    name, path = next(iter(files.items()))
    root = path.parents[min(name.count("/"), len(path.parents) - 1)]
    cause = "No hard link to the checkpoint can be made (its filesystem is read-only or has none, or it is another's)"
    if any(root / name != path for name, path in files.items()):
        raise NodeError(f"{cause}, and its own directory is made of symbolic links.", fix=USE_COPY)
    for other in sorted(os.listdir(root)):
        if other not in files and (other in CREDENTIALS or (other.startswith(".") and other not in HARMLESS)):
            raise NodeError(f"{cause}, and exporting {root} would show {other} too.", fix=USE_COPY)
    return root


def is_whole(view: Path, files: Files) -> bool:
    return all(_same(view / name, path) for name, path in files.items())


def build(view: Path, files: Files, owner: tuple[int, int]) -> bool:
    """True if anything was linked. Only the directories are given to `owner`: the files are the user's own inodes."""
    missing = {view / name: path for name, path in files.items() if not _same(view / name, path)}
    for directory in sorted({view / above for name in files for above in Path(name).parents}):
        directory.mkdir(mode=0o700, exist_ok=True)
        if os.geteuid() == 0:
            os.chown(directory, *owner, follow_symlinks=False)
    for link, path in missing.items():
        link.unlink(missing_ok=True)
        try:
            os.link(path, link)
        except OSError as error:
            raise NodeError(f"{path} cannot be linked into {view}: {error.strerror}.", fix=USE_COPY) from error
    return bool(missing)


def _same(link: Path, path: Path) -> bool:
    with contextlib.suppress(FileNotFoundError):
        return os.path.samestat(link.lstat(), path.stat())
    return False
