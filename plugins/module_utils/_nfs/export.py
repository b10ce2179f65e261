"""One exports file of our own, and the server's live table brought into line with it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .._core.commands import in_child
from .._core.errors import NodeError
from . import clients, options, syntax
from .host import Host
from .syntax import Entry

EXPORTS_DIR = "/etc/exports.d"
HEADER = "# Managed by railyard.cluster.nfs_export, format 1. Changes made here are overwritten.\n"
_MARK = HEADER.partition(",")[0]
_ARGUMENTS_PER_CALL = 256
_STAT_SECONDS = 20


@dataclass(frozen=True)
class Outcome:
    file: str
    before: str | None
    after: str | None
    changed: bool
    live: bool  # the server's table was seen to hold the wanted entries
    others: list[Entry]  # what else is exported, in files or only live


def entries_for(path: str, client_list: Sequence[str], option_list: Sequence[str]) -> list[Entry]:
    syntax.check_path(path)
    chosen = options.validated(option_list)
    if path == "/" and not options.is_root(chosen):
        raise NodeError("Exporting / makes it the server's NFSv4 root. If that is meant, give the option fsid=0.")
    return [Entry(path, client, chosen) for client in clients.validated(client_list)]


def resolve_directory(path: str) -> tuple[str, bool]:
    """The path with links resolved, as the server will list it, and whether it is a directory."""
    syntax.check_path(path)
    try:
        real, is_directory = in_child(lambda: [os.path.realpath(path), os.path.isdir(path)], _STAT_SECONDS)
    except TimeoutError as error:
        raise NodeError(f"The filesystem of {path} gave {error}.") from error
    return real, is_directory


def listed(host: Host) -> list[Entry]:
    return syntax.parse_listing(host.run(["exportfs", "-s"]).checked())


def ensure(
    host: Host, name: str, wanted: Sequence[Entry], *, directory: str = EXPORTS_DIR, check_mode: bool = False
) -> Outcome:
    """Make the file `name` hold `wanted`, and make that live. With nothing wanted, remove both."""
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,199}", name):
        raise NodeError(
            f"The name {name[:220]!r} must be at most 200 letters, digits, dots, hyphens and underscores, "
            "and not begin with a dot or a hyphen."
        )
    file = os.path.join(os.path.normpath(directory), f"{name}.exports")
    files = host.read_exports(os.path.dirname(file))
    before = files.pop(file, None)
    if before is not None and not before.startswith(_MARK):
        raise NodeError(f"{file} was not written by Railyard, and is left alone. Choose another name.")
    after = HEADER + syntax.render(wanted) if wanted else None

    installed = host.has("exportfs")
    if wanted and not installed and not check_mode:
        raise NodeError("exportfs is not installed. Install nfs-kernel-server (Debian, Ubuntu) or nfs-utils (RHEL).")
    table = _Table(host)
    live = table.read(optional=check_mode) if installed else None
    old = syntax.parse(before or "")
    declared = {path: syntax.parse(text) for path, text in files.items()}
    elsewhere = [entry for entries in declared.values() for entry in entries]
    _refuse_overlap(table, wanted, declared, table.without(live or [], old))

    was_live = table.among(old, live or [])
    stale = table.without(was_live, [*wanted, *elsewhere])
    missing = table.not_in_force(wanted, live) if live is not None else []
    changed = before != after or bool(stale or missing)
    if changed and not check_mode:
        try:
            # In this order a killed run leaves nothing live that the file does not name.
            table.withdraw(stale)
            host.replace(file, after)
            table.offer(missing)
            if installed:
                table.confirm(wanted, stale)
        except NodeError as error:
            raise NodeError(f"{error} {_undo(table, file, before, was_live, missing, live or [])}") from error
    is_live = bool(wanted) and live is not None and not (check_mode and missing)
    return Outcome(file, before, after, changed, is_live, elsewhere + table.without(live or [], [*old, *wanted]))


def _refuse_overlap(
    table: _Table, wanted: Sequence[Entry], declared: dict[str, list[Entry]], foreign: Sequence[Entry]
) -> None:
    """A server holds one entry for a directory and a client, so ours would replace the other."""
    for file, entries in declared.items():
        for entry in table.among(wanted, entries):
            raise NodeError(f"{file} already exports {entry.path} to {entry.client}, and is left alone.")
    for entry in table.not_in_force(table.among(wanted, foreign), foreign):
        raise NodeError(
            f"{entry.path} is already exported to {entry.client} with other options, by a call of exportfs. "
            "If that export may go, withdraw it with exportfs -u."
        )


def _undo(
    table: _Table, file: str, before: str | None, was_live: list[Entry], offered: list[Entry], live: list[Entry]
) -> str:
    try:
        if table.host.read_exports(os.path.dirname(file)).get(file) != before:
            table.host.replace(file, before)
    except NodeError as error:
        return f"The previous file could not be put back: {error}"
    restored = f"{file} is as it was before"
    try:
        now = table.read() or []
        table.withdraw(table.without(table.among(offered, now), live))
        table.offer(table.not_in_force(was_live, now))
    except NodeError as error:
        return f"{restored}, but the live exports may not be: {error}"
    return f"{restored}, and so are the live exports."


class _Table:
    """The server's live exports. Only named entries are touched: `exportfs -r` drops those that are in no file."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self._identities = clients.Identities()

    def read(self, optional: bool = False) -> list[Entry] | None:
        listing = self.host.run(["exportfs", "-s"])
        # Without root it cannot take its lock, says so, lists nothing and exits with 0.
        if listing.ok and "could not open" not in listing.stderr:
            return syntax.parse_listing(listing.stdout)
        if optional:
            return None
        raise NodeError(f"The live exports cannot be read, which takes root: {listing.problem}")

    def offer(self, entries: Sequence[Entry]) -> None:
        for chosen in dict.fromkeys(entry.options for entry in entries):
            # -i keeps it from reading the exports files, where someone else's mistake would fail this call.
            self._call(["-i", "-o", ",".join(chosen)], [entry for entry in entries if entry.options == chosen])

    def withdraw(self, entries: Sequence[Entry]) -> None:
        self._call(["-u"], entries)

    def confirm(self, wanted: Sequence[Entry], gone: Sequence[Entry]) -> None:
        live = self.read() or []
        for entry in self.not_in_force(wanted, live):
            raise NodeError(f"The server does not list {entry.path} for {entry.client} with the options given.")
        for entry in self.among(gone, live):
            raise NodeError(f"The server still lists {entry.path} for {entry.client}.")

    def among(self, entries: Sequence[Entry], others: Sequence[Entry]) -> list[Entry]:
        return [entry for entry, match in self._matched(entries, others) if match]

    def without(self, entries: Sequence[Entry], others: Sequence[Entry]) -> list[Entry]:
        return [entry for entry, match in self._matched(entries, others) if not match]

    def not_in_force(self, entries: Sequence[Entry], live: Sequence[Entry]) -> list[Entry]:
        return [
            entry
            for entry, match in self._matched(entries, live)
            if not (match and options.in_force(entry.options, match.options))
        ]

    def _matched(self, entries: Sequence[Entry], others: Sequence[Entry]) -> Iterable[tuple[Entry, Entry | None]]:
        """Each entry, with the one of `others` that has its directory and client."""
        paths = {entry.path for entry in entries} & {os.path.normpath(other.path) for other in others}
        index = {
            (path, spelling): other
            for other in others
            if (path := os.path.normpath(other.path)) in paths
            for spelling in self._identities.of(other.client)
        }
        for entry in entries:
            spellings = self._identities.of(entry.client) if entry.path in paths else ()
            yield entry, next(filter(None, (index.get((entry.path, spelling)) for spelling in spellings)), None)

    def _call(self, flags: Sequence[str], entries: Sequence[Entry]) -> None:
        targets = [clients.as_argument(entry.client, entry.path) for entry in entries]
        for start in range(0, len(targets), _ARGUMENTS_PER_CALL):
            done = self.host.run(["exportfs", *flags, *targets[start : start + _ARGUMENTS_PER_CALL]])
            if not done.ok:
                said = done.stderr.strip()[-1000:] or ("no answer in time" if done.code is None else "no reason given")
                raise NodeError(f"exportfs failed: {said.rstrip('.')}.")
