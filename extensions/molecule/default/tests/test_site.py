"""What site.yml leaves running on three nodes, and that teardown takes it away. The tests run in this order."""

import json

import pytest

from tests.lab.playbooks import MOLECULE_RESULTS, Record
from tests.lab.serving import answer
from tests.support.records import validate

NODES = {"node1", "node2", "node3"}
STATE = "/home/lab/.local/state/railyard"


@pytest.fixture(scope="module")
def site():
    newest = max((MOLECULE_RESULTS / "default").glob("*-site-*"))
    return Record(json.loads((newest / "run.json").read_text()))


def engines(node):
    return node.run("pgrep --full '[t]ransformers.* serve'").stdout.split()


def test_every_node_answers_on_loopback_alone(nodes):
    for name, node in nodes.items():
        assert "Paris" in answer(name, "What is the capital of France?")
        assert [socket for socket in node.socket.get_listening_sockets() if socket.endswith(":8000")] == [
            "tcp://127.0.0.1:8000"
        ]


def test_the_workers_hold_the_heads_weights_byte_for_byte(nodes, site):
    weights = site["weights"]
    digests = {node.file(f"{weights['path']}/model.safetensors").sha256sum for node in nodes.values()}

    assert weights["method"] == "copy"
    assert all(weights["nodes"][name]["moved_bytes"] == weights["bytes"] for name in ("node2", "node3"))
    assert len(digests) == 1
    assert not any(nodes[name].file("/home/lab/.cache/huggingface/hub").exists for name in ("node2", "node3"))


def test_the_record_holds_what_was_measured(site):
    validate(site)
    [task] = site["tasks"]["results"]

    assert site["verdict"] == "pass", site.findings(status="warn") + site.findings(status="unknown")
    assert {rank["node"] for rank in site["serving"]["ranks"] if rank["completion"]["text"]} == NODES
    assert task["load"]["points"][0]["figures"]["output_tokens_per_s"] > 0


def test_check_mode_shows_a_change_and_makes_none(nodes, playbook):
    before = [engines(node) for node in nodes.values()]
    outcome = playbook("deploy", "--check", "--diff", railyard_port=8001).passed()

    assert outcome.changed == NODES
    assert "8001" in outcome.output
    assert all(before)
    assert [engines(node) for node in nodes.values()] == before


def test_teardown_leaves_only_the_downloaded_model(nodes, playbook):
    assert playbook("teardown").passed().changed == NODES
    for node in nodes.values():
        assert engines(node) == []
        assert not node.socket("tcp://127.0.0.1:8000").is_listening
        assert not node.file(f"{STATE}/deployments/default").exists
        assert not node.file("/var/tmp/railyard-default").exists
    assert nodes["node1"].run("ls -L ~/.cache/huggingface/hub/*/snapshots/*/model.safetensors").succeeded
    assert playbook("teardown").passed().changed == set()
