"""The sending end of a transfer, a job program: named files, to named peers, until nobody asks for a while.

rsync's own listener takes one address and never expires, so this one accepts and hands each connection to rsync.
"""

from __future__ import annotations

import ipaddress
import os
import re
import selectors
import socket
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .._core import sockets
from .._core.files import read_json, write_atomically, write_json
from .._jobs.exchange import INPUT_FILE

USER = "railyard"
CREDENTIAL_FILE = "credential"
PORTS_FILE = "ports.json"


def modules(files: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """The rsync module of each directory that holds a file. Both ends work it out from the same list."""
    directories = sorted({os.path.dirname(file["real"]) for file in files})
    return {directory: f"d{number}" for number, directory in enumerate(directories)}


def literal(name: str) -> str:
    """A pattern that matches only `name`. rsync reads backslashes as escapes only in a pattern with a wildcard."""
    return re.sub(r"([*?\[\\])", r"\\\1", name) if re.search(r"[*?\[]", name) else name


def main(job_dir: Path) -> None:
    order = read_json(job_dir / INPUT_FILE)
    listeners = selectors.DefaultSelector()
    try:
        env = _configure(job_dir, order["files"])
        ports = {}
        for address in sorted({route["address"] for route in order["routes"]}):
            listener = sockets.listen(address, order["port"])
            peers = {_plain(route["peer"]) for route in order["routes"] if route["address"] == address}
            listeners.register(listener, selectors.EVENT_READ, (listener, peers))
            ports[address] = listener.getsockname()[1]
        write_json(job_dir / PORTS_FILE, ports)
        _serve(listeners, job_dir, env, order["idle_timeout"])
    finally:
        for name in (CREDENTIAL_FILE, "rsyncd.secrets"):
            (job_dir / name).unlink(missing_ok=True)


def _configure(job_dir: Path, files: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """Returns the daemon's environment. Paths go there, since its configuration has no way to quote them."""
    write_atomically(job_dir / "rsyncd.secrets", f"{USER}:{(job_dir / CREDENTIAL_FILE).read_text()}\n")
    lines = [
        "use chroot = no",
        "read only = yes",
        "list = no",
        "reverse lookup = no",
        "forward lookup = no",
        f"auth users = {USER}",
        "secrets file = %JOB%/rsyncd.secrets",
        "log file = %JOB%/rsyncd.log",
        # Started by root, rsync would become `nobody`, who cannot read a private cache.
        *(("uid = 0", "gid = 0") if os.geteuid() == 0 else ()),
    ]
    for directory, module in modules(files).items():
        names = {os.path.basename(file["real"]) for file in files if os.path.dirname(file["real"]) == directory}
        rules = [*(f"+ /{literal(name)}" for name in sorted(names)), "- *"]
        write_atomically(job_dir / f"{module}.filter", "\n".join(rules) + "\n")
        lines += [f"[{module}]", f"path = %{module.upper()}%", f"exclude from = %JOB%/{module}.filter"]
    write_atomically(job_dir / "rsyncd.conf", "\n".join(lines) + "\n")
    return {**os.environ, "JOB": str(job_dir), **{module.upper(): path for path, module in modules(files).items()}}


def _plain(address: str) -> str:
    return str(ipaddress.ip_address(address.partition("%")[0]))


def _serve(listeners: selectors.BaseSelector, job_dir: Path, env: Mapping[str, str], idle_seconds: float) -> None:
    senders: list[subprocess.Popen[bytes]] = []
    busy_at = time.monotonic()
    while time.monotonic() - busy_at < idle_seconds:
        for key, _events in listeners.select(timeout=min(1.0, idle_seconds)):
            listener, peers = key.data
            connection, (peer, *_rest) = listener.accept()
            with connection:
                if _plain(peer) not in peers:
                    print(f"refused {peer}, which is not one of the receivers", flush=True)
                    continue
                # A receiver that lost power would otherwise keep the offer open.
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
                argv = ["rsync", "--daemon", f"--config={job_dir / 'rsyncd.conf'}"]
                senders.append(subprocess.Popen(argv, stdin=connection.fileno(), stdout=connection.fileno(), env=env))
        if senders:
            busy_at = time.monotonic()
        senders = [sender for sender in senders if sender.poll() is None]
    print(f"expired: no receiver for {idle_seconds:g} s", flush=True)
