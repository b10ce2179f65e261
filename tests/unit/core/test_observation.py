"""Nodes whose homes are one directory."""

from pathlib import Path

from ansible_collections.railyard.cluster.plugins.module_utils._core.mounts import Mount, shared_place
from ansible_collections.railyard.cluster.plugins.plugin_utils.core.observation import Observe
from tests.support.clusters import machines, run_of

LOCAL = Mount(Path("/"), "/dev/sda1", "ext4", (), "8:1", "/")


def test_one_export_is_one_place_however_it_is_mounted():
    whole = Mount(Path("/home"), "filer:/homes", "nfs4", (), "0:50", "/")
    automounted = Mount(Path("/u/ada"), "filer:/homes/ada", "nfs4", (), "0:51", "/")
    assert shared_place(Path("/home/ada/state"), [LOCAL, whole]) == "filer:/homes/ada/state"
    assert shared_place(Path("/u/ada/state"), [LOCAL, automounted]) == "filer:/homes/ada/state"
    assert shared_place(Path("/var/tmp"), [LOCAL, whole]) is None


def test_a_state_directory_that_two_nodes_share_stops_the_run():
    cluster = machines(3)
    for machine, place in zip(cluster, ("a", "b", "a"), strict=True):
        machine.system["disks"][0]["shared"] = place
    run = run_of(cluster, "observe")
    Observe().judge(run, {machine.name: {"node": machine.seen} for machine in cluster})
    (finding,) = (finding for finding in run.findings if finding.stops)
    assert (finding.id, finding.node, finding.measured) == ("node.state_dir", "n3", "is the same directory as on n1")
