"""Addresses for ports that have a cable and none, as netplan text."""

from __future__ import annotations

import ipaddress
import json
from collections.abc import Iterator, Mapping

from ..fabric.model import Fabric, Unused
from ..fabric.ports import Host, Network, parse

POOLS = ("10.200.0.0/13", "172.24.0.0/13", "192.168.128.0/17")
FILE = "/etc/netplan/60-railyard.yaml"
JUMBO = 9000
SPARK_PORTS = 4  # two sockets, each seen as two devices


def proposals(
    fabric: Fabric, hosts: Mapping[str, Host], cabled: Mapping[str, list[Unused]], *, sparks: bool
) -> dict[str, str]:
    """By node, the fix. Nothing shows where an unaddressed cable leads, so the text says what it assumes."""
    bare = {node: _in_socket_order(hosts[node], ports) for node, ports in cabled.items()}
    if not any(bare.values()):
        return {}
    taken = {address for host in hosts.values() for name in host.interfaces for address in host.addresses(name)}
    used = {address.ip for address in taken}
    fresh = _free_subnets({address.network for address in taken}, hosts)
    existing = _subnets_by_port(fabric, hosts, cabled)
    triangle = sparks and len(hosts) == 3 and all(len(ports) == SPARK_PORTS for ports in bare.values())
    made: dict[tuple[int, int], Network | None] = {}
    free: dict[Network, Iterator[ipaddress.IPv4Address | ipaddress.IPv6Address]] = {}
    texts = {}
    for rank, (node, ports) in enumerate(bare.items()):
        entries = []
        for place, port in enumerate(ports):
            cable = ((rank - place // 2) % 3, place % 2) if triangle else (0, place)
            if port.name not in existing and cable not in made:
                made[cable] = next(fresh, None)
            subnet, mtu = existing.get(port.name) or (made[cable], JUMBO)
            unused = free.setdefault(subnet, (ip for ip in subnet.hosts() if ip not in used)) if subnet else iter(())
            if subnet and (address := next(unused, None)):
                entries.append((str(port.interface), f"{address}/{subnet.prefixlen}", mtu))
        if entries:
            texts[node] = _text(node, entries, _assumption(list(hosts), triangle))
    return texts


def _in_socket_order(host: Host, ports: list[Unused]) -> list[Unused]:
    """By PCI function, which is the socket, and then by address."""
    bdfs = {port["interface"]: port["bdf"] or "" for port in host.rdma.get("ports", [])}
    bare = [port for port in ports if port.cause == "unaddressed" and not host.addresses(port.interface)]
    return sorted(bare, key=lambda port: (bdfs[port.interface][-1:], bdfs[port.interface]))


def _subnets_by_port(
    fabric: Fabric, hosts: Mapping[str, Host], cabled: Mapping[str, list[Unused]]
) -> dict[str, tuple[Network, int]]:
    """The subnet and MTU that other nodes already have on a port of each name."""
    found = {}
    for node, host in hosts.items():
        switched = [rail for rail in fabric.rails[node] if rail.segment not in fabric.routed and fabric.rdma]
        ports = [(rail.name, rail.interface) for rail in switched if len(fabric.segments[rail.segment]) < len(hosts)]
        for name, interface in ports + [(port.name, port.interface) for port in cabled[node] if port.cause == "alone"]:
            for address in host.addresses(interface)[:1]:
                found[name] = address.network, host.interfaces[str(interface)]["mtu"]
    return found


def _free_subnets(taken: set[Network], hosts: Mapping[str, Host]) -> Iterator[Network]:
    routed = {
        parse(route["destination"]).network for host in hosts.values() for route in host.network.get("routes", [])
    }
    busy = [network for network in taken | routed if network.version == 4 and network.prefixlen]
    prefix = min(24, 32 - (len(hosts) + 2).bit_length())
    for pool in POOLS:
        for subnet in ipaddress.ip_network(pool).subnets(new_prefix=prefix):
            if not any(subnet.overlaps(network) for network in busy):
                yield subnet


def _assumption(nodes: list[str], triangle: bool) -> str:
    if triangle:
        a, b, c = nodes
        return f"it assumes cables from each node's first socket to the next one's second: {a} to {b} to {c} to {a}"
    return "it assumes that the nodes' cabled ports are joined in order, directly or by a switch that allows this MTU"


def _text(node: str, entries: list[tuple[str, str, int]], assumption: str) -> str:
    lines = [f"on {node}, save this as {FILE} with mode 600, and run `netplan apply`;", f"{assumption}."]
    lines += ["network:", "  version: 2", "  ethernets:"]
    for interface, address, mtu in entries:
        lines += [f"    {json.dumps(interface)}:", f'      addresses: ["{address}"]', f"      mtu: {mtu}"]
        lines += ["      dhcp4: false", "      optional: true"]
    return "\n".join(lines)
