"""Keys made for one lab, and an SSH configuration that can only connect inside that lab's namespace."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from tests.lab import host

PACKAGES = ("openssh-client", "socat", "iproute2")


def make_key(path):
    """Create a key pair at `path` and `path`.pub, and return the public half."""
    path.parent.mkdir(parents=True, exist_ok=True)
    host.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "railyard-lab", "-f", path)
    return Path(f"{path}.pub").read_text().strip()


@dataclass(frozen=True)
class Access:
    """Inventories pass `-F config` to ssh, which refuses to run while that file is absent."""

    directory: Path

    @property
    def config(self):
        return self.directory / "ssh_config"

    def make_client_key(self):
        """Returns the line for the nodes' authorized_keys."""
        return make_key(self.directory / "client_key")

    def write_config(self, namespace, host_keys):
        """`host_keys` maps each node's address to its public host key."""
        namespace.require_closed(host_keys)
        known_hosts = self.directory / "known_hosts"
        known_hosts.write_text("".join(f"{address} {key}\n" for address, key in host_keys.items()))
        self.config.write_text(
            f"ProxyCommand {shlex.join(namespace.enter)} socat -b 262144 STDIO TCP:%h:%p,nodelay\n"
            f"IdentityFile {self.directory / 'client_key'}\n"
            f"UserKnownHostsFile {known_hosts}\n"
            "StrictHostKeyChecking yes\n"
            "IdentitiesOnly yes\n"
            "BatchMode yes\n"
        )

    def run(self, user, address, *argv, **options):
        return host.run("ssh", "-F", self.config, f"{user}@{address}", shlex.join(map(str, argv)), **options)

    def wait(self, user, address, timeout):
        def answers():
            connect = ("ssh", "-F", self.config, "-o", "ConnectTimeout=20", f"{user}@{address}", "true")
            return host.run(*connect, check=False).returncode == 0

        host.wait_for(answers, f"SSH on {address}", timeout)
