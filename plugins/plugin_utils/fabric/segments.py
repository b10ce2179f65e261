"""Groups ports into segments: sets whose members all reach each other, on a subnet or through routers."""

from __future__ import annotations

import bisect
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from .model import Rail, Segments, Unused
from .ports import EVERYWHERE, Address, Host, Network, Port, parse

ANY_ROUTE = "routed"


@dataclass
class Grouping:
    segments: Segments = field(default_factory=dict)
    routed: set[str] = field(default_factory=set)
    rails: dict[str, list[Rail]] = field(default_factory=dict)
    unused: dict[str, list[Unused]] = field(default_factory=dict)


class Census:
    """Which nodes have an address inside a network, without comparing every address with every other."""

    def __init__(self, ports: Mapping[str, list[Port]]) -> None:
        owned = {
            (_key(address), node) for node in ports for port in ports[node] for _, address in port.options if address
        }
        self.owners = Counter(key for key, _ in owned)
        self._sorted = sorted(entry for entry in owned if self.owners[entry[0]] == 1)
        self._keys = [key for key, _ in self._sorted]
        self._cache: dict[Network, frozenset[str]] = {}

    def nodes_in(self, network: Network) -> frozenset[str]:
        if network not in self._cache:
            first = bisect.bisect_left(self._keys, (network.version, int(network.network_address)))
            last = bisect.bisect_right(self._keys, (network.version, int(network.broadcast_address)))
            self._cache[network] = frozenset(node for _, node in self._sorted[first:last])
        return self._cache[network]


def _key(address: Address) -> tuple[int, int]:
    return address.version, int(address)


def group(hosts: Mapping[str, Host], ports: Mapping[str, list[Port]]) -> Grouping:
    census = Census(ports)
    grouping = Grouping(rails={node: [] for node in hosts}, unused={node: [] for node in hosts})
    placed: Segments = {}
    for node, host in hosts.items():
        for port in ports[node]:
            best = max(_placements(host, port, census, len(hosts)), key=lambda placement: placement[0], default=None)
            if best is None:
                detail = f"another node also has {port.rail.address}"
                grouping.unused[node].append(Unused(port.rail.name, "duplicate", detail, port.rail.interface))
                continue
            _, rail, routed = best
            placed.setdefault(rail.segment, {}).setdefault(node, []).append(rail)
            grouping.rails[node].append(rail)
            if routed:
                grouping.routed.add(rail.segment)
    grouping.segments = {name: members for name, members in placed.items() if len(members) > 1}
    grouping.routed &= grouping.segments.keys()
    for node, rails in grouping.rails.items():
        grouping.rails[node] = [rail for rail in rails if rail.segment in grouping.segments]
        grouping.unused[node] += [
            Unused(rail.name, "alone", f"no other node is on {rail.segment}", rail.interface)
            for rail in rails
            if rail.segment not in grouping.segments
        ]
    return grouping


def _placements(host: Host, port: Port, census: Census, everyone: int) -> Iterator[tuple[int, Rail, bool]]:
    """Each way to place a port, preferred ones first: how many nodes it joins, as what, and whether by a route."""
    if port.layer == "InfiniBand":
        yield everyone, replace(port.rail, segment=f"infiniband {port.fabric_id}".strip()), False
        return
    for rail, address in port.options:
        if address is None or census.owners[_key(address)] > 1:
            continue
        on_link = len(census.nodes_in(address.network))
        yield on_link, rail, False
        if on_link == everyone:
            return
        destinations = _destinations(host, rail, address, census)
        around = [network for network in destinations if address.ip in network]
        for network in sorted(around, key=lambda network: -network.prefixlen):
            name = str(network) if network.prefixlen else ANY_ROUTE
            yield len(census.nodes_in(network)), replace(rail, segment=name), True
        if elsewhere := [census.nodes_in(network) for network in destinations if network not in around]:
            yield len(census.nodes_in(address.network).union(*elsewhere)), replace(rail, segment=ANY_ROUTE), True


def _destinations(host: Host, rail: Rail, address: Address, census: Census) -> list[Network]:
    """Where routers take this port's traffic. A node of ours is no router: NCCL's peers must be neighbours."""
    return [
        network
        for route in host.routes.get(rail.interface or "", [])
        if route["gateway"] and not census.owners[_key(parse(route["gateway"]))]
        if not (rail.management and route["destination"] in EVERYWHERE and not host.chosen_by_user)
        if (network := parse(route["destination"]).network).version == address.version
    ]
