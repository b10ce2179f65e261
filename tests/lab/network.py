"""A network namespace with no route out. A lab's switches, and the controller that drives it, live in one."""

import ipaddress
import json
from dataclasses import dataclass
from pathlib import Path

from tests.lab import host

# Reserved for benchmarking networks (RFC 2544). The documentation ranges are in real use on some hosts.
LAB_RANGE = ipaddress.ip_network("198.18.0.0/15")


@dataclass(frozen=True)
class Namespace:
    name: str

    @property
    def path(self):
        return Path("/run/netns") / self.name

    @property
    def enter(self):
        """Put before a command to run it inside."""
        return ["nsenter", f"--net={self.path}"]

    def exists(self):
        return self.path.exists()

    def create(self):
        made = host.run("ip", "netns", "add", self.name, check=False)
        if made.returncode:
            raise host.Unavailable(f"it cannot make a network namespace: {made.stderr.strip()}")
        self.ip("link set lo up")

    def delete(self):
        """Its bridges and cables go with it, once no process is inside."""
        if self.exists():
            host.run("ip", "netns", "delete", self.name)

    def ip(self, *commands):
        """Run `ip` commands, such as "link set eth0 up", in one batch."""
        return host.run("ip", "-netns", self.name, "-batch", "-", input="\n".join(commands) + "\n").stdout

    def add_bridge(self, name, subnet, *, controller=None, mtu=1500):
        """A switch for `subnet`. The controller is on it only if given an address."""
        require_unused(subnet)
        self.ip(f"link add {name} mtu {mtu} type bridge", f"link set {name} up")
        if controller:
            self.ip(f"address add {controller}/{ipaddress.ip_network(subnet).prefixlen} dev {name}")

    def require_closed(self, addresses):
        """Call before the first connection: each address is on-link, and no route leads anywhere else."""
        for family in ("-4", "-6"):
            for route in self._query(family, "route", "show", "table", "all"):
                if route["dst"] == "default" or "gateway" in route:
                    raise host.LabError(f"the namespace {self.name} has a route out: {route}")
        for address in addresses:
            if ipaddress.ip_address(address) not in LAB_RANGE:
                raise host.LabError(f"{address} is outside the lab's range, {LAB_RANGE}")
            self._query("route", "get", address)  # with no gateway, only an on-link address has a route

    def _query(self, *words):
        return json.loads(host.run("ip", "-netns", self.name, "-json", *words).stdout or "[]")


def require_unused(subnet):
    """Refuse a subnet outside the lab's range, or one to which the host has a route of its own."""
    wanted = ipaddress.ip_network(subnet)
    if not wanted.subnet_of(LAB_RANGE):
        raise host.LabError(f"{subnet} is outside the lab's range, {LAB_RANGE}")
    for route in json.loads(host.run("ip", "-4", "-json", "route", "show", "table", "all").stdout or "[]"):
        used = ipaddress.ip_network("0.0.0.0/0" if route["dst"] == "default" else route["dst"], strict=False)
        # Wider routes are defaults in disguise, such as a VPN's 128.0.0.0/1.
        if used.prefixlen >= LAB_RANGE.prefixlen and used.overlaps(wanted):
            raise host.Unavailable(f"the host already uses {used}, which overlaps the lab's {subnet}")
