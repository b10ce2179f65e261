"""SSH between the test bed's containers. Each makes its own keys and keeps them, so only public ones travel."""

from __future__ import annotations

import hashlib
import ipaddress
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._containers.container import Container
from .._core.commands import Completed
from .._core.errors import NodeError

PLACE = "/etc/railyard"
HOSTFILE = f"{PLACE}/hostfile"
ALIAS = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
PUBLIC_KEY = re.compile(r"ssh-ed25519 [A-Za-z0-9+/]+=*")
CONNECT_SECONDS = 10

SURVEY = f"""
PATH=$PATH:/usr/sbin
for program in sshd ssh ssh-keygen; do command -v $program >/dev/null || echo "lacks $program"; done
echo "owner $(id -u):$(id -g)"
cd {PLACE} 2>/dev/null || exit 0
for key in host_key user_key; do [ -s $key.pub ] && echo "$key $(cut -d' ' -f1,2 $key.pub)"; done
grep -qs sshd "/proc/$(cat pid 2>/dev/null || echo 0)/cmdline" && echo "serving $(cat digest)"
exit 0
"""
# As root, with the container's user as $1. ssh and sshd refuse a user who has no name.
MAKE_KEYS = f"""
cut -d: -f3 /etc/passwd | grep -qx "${{1%:*}}" || echo "railyard:*:$1::/tmp:/bin/sh" >>/etc/passwd
mkdir -p {PLACE} /run/sshd /etc/ssh
cd {PLACE}
touch ssh_config /etc/ssh/ssh_config pid log environment
grep -q {PLACE} /etc/ssh/ssh_config || {{
  before=$(cat /etc/ssh/ssh_config)
  printf 'Include {PLACE}/ssh_config\\n%s\\n' "$before" >/etc/ssh/ssh_config
}}
chown "$1" pid log environment
rm -f host_key* user_key*
for key in host_key user_key; do ssh-keygen -q -t ed25519 -N '' -C railyard -f $key; chown "$1" $key; done
"""
# sshd starts sessions with an empty environment, and each node's ranks need that node's own.
SESSION = f"""\
. {PLACE}/environment
cd "$RAILYARD_SSH_DIRECTORY" || exit
[ -n "$SSH_ORIGINAL_COMMAND" ] || exec sh -i
exec "$(command -v bash || echo sh)" -c "$SSH_ORIGINAL_COMMAND"
"""
# As the container's user. sshd writes its pid only once it listens.
START = f"""
export RAILYARD_SSH_DIRECTORY="$PWD"
cd {PLACE} && export -p >environment
old=$(cat pid) && grep -qs sshd "/proc/${{old:-0}}/cmdline" && kill "$old"
for try in $(seq 50); do grep -qs sshd "/proc/${{old:-0}}/cmdline" || break; sleep 0.1; done
: >pid && : >log
"$(PATH=$PATH:/usr/sbin command -v sshd)" -f {PLACE}/sshd_config -E {PLACE}/log || {{ cat log >&2; exit 1; }}
for try in $(seq 100); do [ -s pid ] && exit 0; grep -q 'Cannot bind' log && break; sleep 0.1; done
cat log >&2; exit 1
"""


@dataclass(frozen=True)
class Peer:
    name: str
    address: str
    slots: int
    host_key: str
    user_key: str

    def __post_init__(self) -> None:
        try:
            ipaddress.ip_address(self.address)
        except ValueError as error:
            raise NodeError(f"The address of {self.name} must be an IP address, not {self.address!r}.") from error
        if not (PUBLIC_KEY.fullmatch(self.host_key) and PUBLIC_KEY.fullmatch(self.user_key)):
            raise NodeError(f"The keys of {self.name} are not Ed25519 public keys.")


def configuration(address: str, port: int, peers: Sequence[Peer]) -> dict[str, str]:
    """The files of PLACE, by name."""
    server = {
        "Port": port,
        "ListenAddress": address,
        "HostKey": f"{PLACE}/host_key",
        "PidFile": f"{PLACE}/pid",
        "AuthorizedKeysFile": f"{PLACE}/authorized_keys",
        "AuthenticationMethods": "publickey",
        "PermitRootLogin": "prohibit-password",
        "DisableForwarding": "yes",
        "MaxStartups": 10 + len(peers),
        "ForceCommand": f"sh {PLACE}/session",
    }
    client = (
        f"  Port {port}\n  IdentityFile {PLACE}/user_key\n  IdentitiesOnly yes\n  BatchMode yes\n"
        f"  UserKnownHostsFile {PLACE}/known_hosts\n  StrictHostKeyChecking yes\n  ConnectTimeout {CONNECT_SECONDS}\n"
    )
    hosts = [
        f"Host {peer.address} {peer.name if ALIAS.fullmatch(peer.name) else ''}\n  HostName {peer.address}\n"
        f"  HostKeyAlias railyard-{rank}\n{client}"
        for rank, peer in enumerate(peers)
    ]
    return {
        "sshd_config": "".join(f"{name} {value}\n" for name, value in server.items()),
        "ssh_config": "".join(hosts),
        "known_hosts": "".join(f"railyard-{rank} {peer.host_key}\n" for rank, peer in enumerate(peers)),
        "authorized_keys": "".join(f"{peer.user_key}\n" for peer in peers),
        "hostfile": "".join(f"{peer.address} slots={peer.slots}\n" for peer in peers),
        "session": SESSION,
    }


@dataclass(frozen=True)
class Ssh:
    container: Container
    check_mode: bool = False

    def keys(self) -> dict[str, Any]:
        found = self._survey()
        changed = not ("host_key" in found and "user_key" in found)
        if changed and not self.check_mode:
            self._must("make keys", f"set -e; umask 022; set -- {shlex.quote(found['owner'])}\n{MAKE_KEYS}", root=True)
            found = self._survey()
        return {"changed": changed, "host_key": found.get("host_key"), "user_key": found.get("user_key")}

    def serve(self, address: str, port: int, peers: Sequence[Peer]) -> dict[str, Any]:
        files = configuration(address, port, peers)
        digest = hashlib.sha256(repr(files).encode()).hexdigest()
        changed = self._survey().get("serving") != digest
        if changed and not self.check_mode:
            self._write({**files, "digest": ""})
            self._must(f"start sshd on {address} port {port}", START)
            self._write({"digest": digest})
        return {"changed": changed}

    def reach(self, address: str) -> dict[str, Any]:
        done = self._shell(f"exec ssh -n -- {shlex.quote(address)} true")
        return {"reached": done.ok, "problem": "" if done.ok else _said(done)}

    def _survey(self) -> dict[str, str]:
        found = dict(line.partition(" ")[::2] for line in self._must("be examined", SURVEY).splitlines())
        if "lacks" in found:
            raise NodeError(
                f"The container {self.container.name} has no {found['lacks']}.",
                fix="install OpenSSH's server and client in the image, or in railyard_testbed_setup",
            )
        return found

    def _write(self, files: Mapping[str, str]) -> None:
        writes = [f"printf %s {shlex.quote(content)} >{PLACE}/{name}" for name, content in files.items()]
        self._must("write its SSH settings", "\n".join(["set -e; umask 022", *writes]), root=True)

    def _must(self, purpose: str, script: str, *, root: bool = False) -> str:
        done = self._shell(script, root=root)
        if not done.ok:
            raise NodeError(f"The container {self.container.name} could not {purpose}: {_said(done)}")
        return done.stdout

    def _shell(self, script: str, *, root: bool = False) -> Completed:
        if self.container.inspect() is None:
            raise NodeError(f"There is no container {self.container.name}.")
        # The braces make the shell read all of the script before a command in it can.
        words = ["exec", "--interactive", *(["--user=0"] if root else []), self.container.name, "sh"]
        return self.container.runtime.run(*words, stdin=f"{{\n{script}\n}} </dev/null\n")


def _said(done: Completed) -> str:
    return done.stderr.strip()[-2000:] or done.problem
