"""Which of the head's addresses a worker mounts, and which of its own it then calls from."""

from __future__ import annotations

import ipaddress
from dataclasses import dataclass

from ..core.run import Node, Run
from ..fabric.plan import fabric_of


@dataclass(frozen=True)
class Route:
    address: str
    clients: list[str]
    management: bool


def route(run: Run, worker: Node) -> Route:
    paths = fabric_of(run).paths(worker.name, run.head.name)
    chosen = worker.settings["nfs_address"]
    address = str(ipaddress.ip_address(chosen)) if chosen else paths[0].target.address
    planned = next((path for path in paths if path.target.address == address), None)
    clients = _sources(worker, address) or ([planned.source.address] if planned else [])
    return Route(address, clients, bool(planned and planned.management))


def _sources(worker: Node, address: str) -> list[str]:
    """The addresses that the worker's kernel may pick: several where two ports share a subnet, as on a Spark."""
    target, network = ipaddress.ip_address(address), worker.seen["network"]
    own = [
        (interface["name"], ipaddress.ip_interface(cidr))
        for interface in network["interfaces"]
        if interface["up"]
        for cidr in interface["addresses"]
    ]
    if on_link := [str(each.ip) for _, each in own if target in each.network]:
        return on_link
    matching = [
        (ipaddress.ip_network(each["destination"]).prefixlen, each["interface"])
        for each in network["routes"]
        if target in ipaddress.ip_network(each["destination"])
    ]
    leaving = {name for length, name in matching if length == max(matching)[0]}
    return [
        str(each.ip)
        for name, each in own
        if name in leaving and each.version == target.version and not each.is_link_local
    ]
