"""Chooses the files of the controller's source tree that are shipped, and packs them."""

from __future__ import annotations

import os
import re
import subprocess
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from ...module_utils._testbed.entries import describe

MAX_FILES = 500_000
MAX_BYTES = 16 << 30
GIT_SECONDS = 300
KEY_BYTES = 64 * 1024
# A key with its body, as a file of its own or in a cloud's JSON credential. Code that names the header is no key.
PRIVATE_KEY = re.compile(
    rb'(?:^|"private_key": *")-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\n)+(?:[\w-]+:.*\s+){0,5}[\w+/]{40}'
    rb"|\APuTTY-User-Key-File-|^AGE-SECRET-KEY-1[A-Z0-9]{58}",
    re.MULTILINE,
)


class SourceError(Exception):
    """Its message is a whole sentence for the user."""


@dataclass
class Source:
    root: Path
    manifest: dict[str, str] = field(default_factory=dict)
    size: int = 0
    withheld: list[str] = field(default_factory=list)  # private keys
    commit: str | None = None


def root_of(setting: str | None) -> Path:
    if not setting:
        raise SourceError("railyard_testbed_source is not set: name the directory on the controller to ship.")
    root = Path(os.path.expanduser(setting)).resolve()
    if not root.is_dir():
        raise SourceError(f"railyard_testbed_source is {root}, which is not a directory on the controller.")
    # An empty variable in "{{ workspace }}/" ends here.
    if Path.home().resolve().is_relative_to(root):
        raise SourceError(f"railyard_testbed_source is {root}, which holds far more than one project.")
    return root


def scan(root: Path, include: Sequence[str], exclude: Sequence[str], results: Path) -> Source:
    """What git would see, and `include`, less `exclude`, private keys and Railyard's own `results`."""
    source = Source(root)
    # Results are inside the tree when Ansible runs from there, and would differ on every run.
    own = f"{results.relative_to(root)}/" if results.is_relative_to(root) else "/"
    try:
        names = _counted(root, (name for name in _candidates(root, include) if not name.startswith(own)), exclude)
        source.size = sum(names.values())
        for name in sorted(names):
            path = root / name
            if name not in include and _is_private_key(path, names[name]):
                source.withheld.append(name)
                source.size -= names[name]
            elif entry := describe(path):
                source.manifest[name] = entry
    except OSError as error:
        raise SourceError(f"{error.filename} cannot be read: {error.strerror}.") from error
    if not source.manifest:
        raise SourceError(f"{root} holds no file to ship, once .gitignore and railyard_testbed_exclude are applied.")
    head = _git(root, "rev-parse", "--verify", "--quiet", "HEAD")
    source.commit = head.stdout.decode().strip() if head.returncode == 0 and _is_tracked_place(root) else None
    return source


def pack(root: Path, names: Iterable[str], archive: Path) -> None:
    with tarfile.open(archive, "w:gz", compresslevel=1) as stream:
        for name in names:
            stream.inodes.clear()  # type: ignore[attr-defined]  # so that hard links are packed as files
            stream.add(root / name, name, recursive=False)


def _counted(root: Path, names: Iterable[str], exclude: Sequence[str]) -> dict[str, int]:
    """Sizes by name. The limits are met here, before any file is read."""
    sizes: dict[str, int] = {}
    total = 0
    for name in names:
        if name in sizes or _is_excluded(name, exclude) or not _is_direct(root, name):
            continue
        if not name.isascii() and os.fsencode(name).decode(errors="ignore") != name:
            raise SourceError(f"The name {os.fsencode(name)!r} in {root} is not UTF-8.")
        path = root / name
        sizes[name] = path.stat().st_size if path.is_file() and not path.is_symlink() else 0
        total += sizes[name]
        if len(sizes) > MAX_FILES or total > MAX_BYTES:
            raise SourceError(f"{root} passes the limit of {MAX_FILES:,} files and {MAX_BYTES >> 30} GiB at {name}.")
    return sizes


def _candidates(root: Path, include: Sequence[str]) -> Iterator[str]:
    yield from _unignored(root)
    for pattern in include:
        matches = sorted(root.glob(pattern))
        if not matches:
            raise SourceError(f"railyard_testbed_include names {pattern}, which matches nothing in {root}.")
        for match in matches:
            yield str(match.relative_to(root))
            if match.is_dir() and not match.is_symlink():
                for parent, directories, files in os.walk(match, onerror=_refuse):
                    yield from (str(Path(parent, name).relative_to(root)) for name in (*directories, *files))


def _unignored(root: Path) -> Iterator[str]:
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if _is_tracked_place(root):
        output = _checked(root, *listing)
    else:
        # An empty repository elsewhere lets git apply the .gitignore files of a plain directory.
        with tempfile.TemporaryDirectory() as empty:
            _checked(Path(empty), "init", "--quiet", "--bare", "--template=")
            output = _checked(root, f"--git-dir={empty}", "--work-tree=.", *listing)
    for name in (os.fsdecode(item).rstrip("/") for item in output.split(b"\0") if item):
        path = root / name
        if path.is_symlink() or not path.is_dir():
            yield name
        elif (path / ".git").exists():  # a submodule, or a repository of its own
            yield from (f"{name}/{inner}" for inner in _unignored(path))


def _is_tracked_place(root: Path) -> bool:
    """In a repository, and not in a directory that it ignores."""
    done = _git(root, "rev-parse", "--show-prefix")
    if done.returncode and b"not a git repository" not in done.stderr:
        raise SourceError(f"git cannot read {root}: {done.stderr.decode(errors='replace').strip()}")
    if done.returncode:
        return False
    return not done.stdout.strip() or _git(root, "check-ignore", "--quiet", ".").returncode != 0


def _git(directory: Path, *words: str) -> subprocess.CompletedProcess[bytes]:
    # Under a git hook these name the hook's repository.
    environment = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_INDEX_FILE")}
    try:
        return subprocess.run(
            ["git", "-C", str(directory), *words],
            env={**environment, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=GIT_SECONDS,
            check=False,
        )
    except FileNotFoundError as error:
        raise SourceError("The controller needs git, to apply the tree's .gitignore files.") from error
    except subprocess.TimeoutExpired as error:
        raise SourceError(f"git did not list {directory} within {GIT_SECONDS} s.") from error


def _checked(directory: Path, *words: str) -> bytes:
    done = _git(directory, *words)
    # For a directory that it cannot open, git only warns, and the tree would be shipped without it.
    if done.returncode or b"could not open directory" in done.stderr:
        raise SourceError(f"git cannot list {directory}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def _is_excluded(name: str, patterns: Sequence[str]) -> bool:
    """As in .gitignore, a pattern with a slash inside starts at the root, and any other matches at every depth."""
    parts = name.split("/")
    places = ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)] if patterns else []
    return any(
        fnmatchcase(text, pattern.strip("/"))
        for pattern in patterns
        for text in (places if "/" in pattern.rstrip("/") else parts)
    )


def _is_direct(root: Path, name: str) -> bool:
    """Git's index and a glob can both name a file behind a link. The link is shipped, and not what is behind it."""
    return not any((root / parent).is_symlink() for parent in Path(name).parents[:-1])


def _is_private_key(path: Path, size: int) -> bool:
    return 0 < size <= KEY_BYTES and PRIVATE_KEY.search(path.read_bytes()) is not None


def _refuse(error: OSError) -> None:
    raise error
