"""A deployment's place on one node: its directory, the ledger of what it created, and the lease on it."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import json
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import processes
from .errors import NodeError
from .files import make_directories, read_json, write_json

LEDGER_FORMAT = 1
LEASE_SECONDS = 90
LOCK_SECONDS = 30
DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")


def checked_name(name: str, what: str) -> str:
    """Names become parts of paths, labels and unit names."""
    if not NAME.fullmatch(name):
        raise NodeError(f"{what} {name!r} must be 1 to 40 lowercase letters, digits, '-' or '_'.")
    return name


class Deployment:
    def __init__(self, state_dir: str | Path, name: str) -> None:
        self.name = checked_name(name, "The deployment's name")
        self.state_dir = Path(state_dir).expanduser().absolute()
        self.directory = self.state_dir / "deployments" / name
        self._ledger_file = self.directory / "ledger.json"
        self._lease_file = self.directory / "lease.json"

    def entries(self, kind: str | None = None) -> list[dict[str, Any]]:
        """What is on record, oldest first. Each entry has `kind`, `key` and the facts that were recorded."""
        return [entry for entry in self._ledger()["entries"] if kind in (None, entry["kind"])]

    def entry(self, kind: str, key: str) -> dict[str, Any] | None:
        return next((entry for entry in self.entries(kind) if entry["key"] == key), None)

    def record(self, kind: str, key: str, **facts: Any) -> bool:
        """Write this down before creating it, so that teardown finds it however the run ends. True if it is news."""
        entry = {**facts, "kind": kind, "key": key}
        with self._locked():
            ledger = self._ledger()
            if entry in ledger["entries"]:
                return False
            write_json(self._ledger_file, _ledger_of([*_without(ledger["entries"], kind, key), entry]))
        return True

    def forget(self, kind: str, key: str) -> None:
        if self.entry(kind, key):
            with self._locked():
                ledger = _ledger_of(_without(self._ledger()["entries"], kind, key))
                try:
                    write_json(self._ledger_file, ledger)
                except OSError as error:
                    if error.errno not in DISK_FULL:
                        raise
                    # A shorter ledger fits into the old one's blocks, so teardown works on a full disk.
                    with self._ledger_file.open("r+b", buffering=0) as stream:
                        stream.write(json.dumps(ledger).encode().ljust(self._ledger_file.stat().st_size))

    def revision(self) -> str | None:
        """Differs after any change to the ledger."""
        revision: str | None = self._ledger()["revision"]
        return revision

    def lease(self) -> dict[str, Any] | None:
        """The lease in force: `holder` and `seconds_left`."""
        lease = read_json(self._lease_file)
        if not lease or not processes.same_boot(lease["boot"]):
            return None
        left = lease["until"] - time.monotonic()
        return {"holder": lease["holder"], "seconds_left": round(left)} if left > 0 else None

    def hold(self, holder: str, *, seconds: float = LEASE_SECONDS, force: bool = False) -> None:
        """Take or renew the lease. Without renewal it lapses, so a killed run blocks nobody for long."""
        with self._locked():
            lease = self.lease()
            if lease and lease["holder"] != holder and not force:
                raise NodeError(
                    f"Run {lease['holder']} is changing deployment {self.name}; "
                    f"if it was killed, its lease lapses in {lease['seconds_left']} s.",
                    lease=lease,
                )
            until = time.monotonic() + seconds
            try:
                write_json(self._lease_file, {"holder": holder, "boot": processes.boot_id(), "until": until})
            except OSError as error:
                # Without room for a lease there is none for a ledger entry, so a run can only stop and remove.
                if error.errno not in DISK_FULL:
                    raise
                if lease and lease["holder"] != holder:
                    self._lease_file.unlink()

    def release(self, holder: str) -> None:
        """Give the lease back, and leave no directory behind if nothing is on record."""
        if not self.directory.is_dir():
            return
        with self._locked():
            lease = self.lease()
            if lease and lease["holder"] != holder:
                return
            self._lease_file.unlink(missing_ok=True)
            if not self.entries():
                self._ledger_file.unlink(missing_ok=True)
                self._prune()

    def _prune(self) -> None:
        for half_written in self.directory.glob(".*.json.*"):  # what a power cut left, perhaps with a key in it
            half_written.unlink()
        inner = sorted((path for path in self.directory.glob("*") if path.is_dir()), reverse=True)
        for directory in (*inner, self.directory, self.directory.parent, self.state_dir):
            with contextlib.suppress(OSError):
                directory.rmdir()

    def _ledger(self) -> dict[str, Any]:
        ledger: dict[str, Any] | None = read_json(self._ledger_file)
        if ledger is None:
            return {"format": LEDGER_FORMAT, "revision": None, "entries": []}
        if not isinstance(ledger, dict) or ledger.get("format") != LEDGER_FORMAT:
            raise NodeError(
                f"{self._ledger_file} is not a format {LEDGER_FORMAT} ledger; a newer Railyard may read it."
            )
        return ledger

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        deadline = time.monotonic() + LOCK_SECONDS
        while time.monotonic() < deadline:
            make_directories(self.directory)
            descriptor = os.open(self.directory, os.O_RDONLY | os.O_DIRECTORY)
            try:
                if _try_lock(descriptor):
                    yield
                    return
            finally:
                os.close(descriptor)
            time.sleep(0.02)
        raise NodeError(f"Another process kept {self.directory} locked for {LOCK_SECONDS} s.")


def _ledger_of(entries: list[dict[str, Any]]) -> dict[str, Any]:
    return {"format": LEDGER_FORMAT, "revision": os.urandom(8).hex(), "entries": entries}


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return os.fstat(descriptor).st_nlink > 0  # the last holder may have pruned it


def _without(entries: list[dict[str, Any]], kind: str, key: str) -> list[dict[str, Any]]:
    return [entry for entry in entries if (entry["kind"], entry["key"]) != (kind, key)]
