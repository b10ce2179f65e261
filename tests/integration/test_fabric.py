"""The fabric role alone and in deploy, on two hosts that are both this machine, without PyTorch."""

import sys
import venv

import pytest

from tests.lab.host import ROOT
from tests.support.local_cluster import processes_mentioning
from tests.support.programs import free_port_block

FABRIC = ROOT / "tests" / "support" / "fabric.yml"
MEETING = """\
import os, socket, sys, time

place, rank = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])), int(os.environ["RANK"])
print("rank", rank, "of", os.environ["WORLD_SIZE"], "got", sys.argv[1:])
if rank == 0:
    socket.create_server(place).accept()[0].sendall(b"!")
elif sys.argv[1] == "stay away":
    time.sleep(600)
else:
    while (peer := socket.socket()).connect_ex(place):
        time.sleep(0.1)
    assert peer.recv(1) == b"!"
"""


@pytest.fixture
def cluster(make_cluster, tmp_path):
    (tmp_path / "my test.py").write_text(MEETING)
    return make_cluster(2, railyard_fabric_tests="collectives", railyard_fabric_port=free_port_block())


def test_the_user_s_script_is_sent_to_every_rank_with_its_arguments_untouched(cluster, tmp_path):
    own = {
        "railyard_collectives_script": str(tmp_path / "my test.py"),
        "railyard_collectives_command": "'$(id); a b' c",
    }
    outcome = cluster.run(FABRIC, **own).passed()
    assert [rank["status"] for rank in outcome.record["collectives"]["ranks"]] == ["finished"] * 2
    log = outcome.results / "latest" / "logs" / "collectives-full-rank-1.log"
    assert "rank 1 of 2 got ['$(id); a b', 'c']" in log.read_text()
    assert (outcome.changed, cluster.state_files()) == (set(), {})


def test_a_rank_that_never_joins_keeps_deploy_from_starting_the_engine(cluster, tmp_path):
    command = [sys.executable, str(tmp_path / "my test.py"), "stay away"]
    settings = {"railyard_collectives_command": command, "railyard_collectives_timeout": 8}
    record = cluster.run("deploy", railyard_layout="distributed", **settings).failed().record
    (found,) = record.findings(stops=True)
    assert (found["node"], found["subject"], found["measured"]) == ("n2", "rank 1", "never joined the other ranks")
    assert record["collectives"]["form"] == "short"
    assert "serve.launch.start" not in [step["name"] for step in record["steps"]]
    assert processes_mentioning(tmp_path / "my test.py") == []


def test_deploy_only_warns_without_pytorch_and_tests_nothing_when_nothing_changed(cluster, tmp_path):
    venv.create(tmp_path / "bare")
    settings = {"railyard_layout": "distributed", "railyard_venv": str(tmp_path / "bare")}
    assert cluster.run("deploy", **settings).passed().record.findings(id="collectives.pytorch", status="warn")
    again = cluster.run("deploy", **settings).passed().record
    assert not [step for step in again["steps"] if step["name"].startswith(("measure", "collectives"))]

    refused = cluster.run(FABRIC, railyard_name="other").failed().record
    assert [found["subject"] for found in refused.findings(id="measure.idle")] == ["deployment default"] * 2
