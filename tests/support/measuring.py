"""Takes imagined clusters through the steps of the fabric tests."""

import itertools

from ansible_collections.railyard.cluster.plugins.plugin_utils.core import conductor
from tests.support.clusters import Machine, pcie, run_of


def segment_per_rail(nodes, rails):
    return [[(node, f"mlx5_{rail}") for node in nodes] for rail in range(rails)]


def segment_per_cable(nodes):
    ports = {node: itertools.count() for node in nodes}
    return [[(node, f"mlx5_{next(ports[node])}") for node in pair] for pair in itertools.combinations(nodes, 2)]


def cluster(segments, gpus=0, infiniband=False, lanes=16, **settings):
    """An observed run. Each segment lists (node, device), and is the subnet 10.N.0.0/16; a node's Nth NIC has GPU N."""
    places = {name: at for at, name in enumerate(dict.fromkeys(node for ends in segments for node, _ in ends), 1)}
    machines = {name: Machine(name, f"192.168.0.{at}/24").gpu(count=gpus) for name, at in places.items()}
    for number, ends in enumerate(segments):
        for name, device in ends:
            machine = machines[name]
            machine.rdma["peermem"] = True
            placed = {"gpu": len(machine.rdma["ports"]) % gpus if gpus else None, "link": pcie(lanes)}
            if infiniband:
                machine.infiniband(device, **placed)
            else:
                machine.roce(device, f"10.{number}.0.{places[name]}/16", **placed)
    run = run_of(list(machines.values()), "fabric", **settings)
    for node in run.nodes.values():
        node.seen["deployment"] = {"others": {}, "jobs": {}, "venv": None, "state_dir": "/state"}
    return run


def take(run, step, answer=None):
    """Plan a step, let `answer(node, args)` stand for each module call, and judge. Returns each call's arguments."""
    turn = conductor.begin(run, step)
    calls = {node: call.args for node, call in turn.calls.items()}
    conductor.finish(run, turn, {node: answer(node, args) if answer else {} for node, args in calls.items()})
    bugs = [finding.evidence for finding in run.findings if "Railyard itself failed" in str(finding.measured)]
    assert not bugs, bugs[0]
    return calls


def survey(run, step="measure.steps.survey", options=(), without=(), traffic=None):
    tool = {"source": "host", "version": "6.20", "options": list(options)}
    return take(
        run, step, lambda node, _: {"perftest": None if node in without else tool, "traffic_gbps": traffic or {}}
    )


def ended(result, ending="exited with code 0", reason="exited", log=""):
    """What the `job` module returns."""
    return {"job": {"ending": ending, "reason": reason}, "log": log, "result": result}


def notable(run):
    return [
        (finding.id, finding.status, finding.node, finding.subject)
        for finding in run.findings
        if finding.status not in ("pass", "skipped")
    ]
