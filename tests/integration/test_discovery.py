"""The discovery modules, the filter and the replay, through ansible-playbook."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab.playbooks import run_playbook
from tests.support import examples
from tests.support.records import validate
from tests.support.sysfs import DATA_DIRECT, H100, Sysfs, roce_slots

ROOT = Path(__file__).parents[2]
SCORE = ROOT.parent / "shared/tools/score"


def run(*argv):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path}
    return subprocess.run(
        argv, cwd=ROOT, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300
    )


@pytest.mark.skipif(not SCORE.exists(), reason="the published machines are not beside this checkout")
def test_every_published_machine_is_answered_rightly():
    scored = run(sys.executable, SCORE)
    assert scored.returncode == 0, scored.stdout + scored.stderr


def test_modules_and_filter_in_a_playbook_under_check_mode(tmp_path):
    tree = Sysfs(tmp_path / "sys")
    tree.pci("00:01.0", **H100)
    tree.pci("00:03.0", vpd=b"", **DATA_DIRECT)
    tree.nic("mlx5_0", "00:02.0", gids=roce_slots("eth0", "10.0.0.1"))
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho no driver\nexit 9\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    root = {"sysfs_root": str(tree)}
    claims = [
        "pairing | railyard.cluster.gpu_of('mlx5_0') == '0000:00:01.0'",
        "roce.common_gid_index == 3",
        "roce.unmatched_subnets == ['10.9.0.0/24']",
        "'is not a subnet' in refused.msg",
        "gpus.on_bus == ['0000:00:01.0'] and 'exited with 9: no driver' in gpus.error",
    ]
    tasks = [
        {"railyard.cluster.nic_gpu_info": root, "register": "pairing"},
        {"railyard.cluster.roce_gid_info": root | {"subnets": "10.0.0.0/24,10.9.0.0/24"}, "register": "roce"},
        {"railyard.cluster.roce_gid_info": {"subnets": ["10.0"]}, "register": "refused", "ignore_errors": True},
        {"railyard.cluster.gpu_info": root, "register": "gpus", "environment": {"PATH": str(tmp_path)}},
        {"ansible.builtin.assert": {"that": claims}},
    ]
    play = {"hosts": "localhost", "gather_facts": False, "tasks": tasks}
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    interpreter = f"ansible_python_interpreter={sys.executable}"
    played = run("ansible-playbook", "-i", "localhost,", "-c", "local", "-e", interpreter, "-C", tmp_path / "play.yml")
    assert played.returncode == 0, played.stdout + played.stderr
    assert "The VPD of 0000:00:03.0 was not used" in played.stderr


def test_an_example_is_replayed_with_no_inventory_of_its_hosts(tmp_path):
    saved = str(examples.path("spark-pair"))
    outcome = run_playbook(ROOT / "playbooks/replay.yml", ["localhost,"], tmp_path, railyard_replay=saved).passed()
    record = validate(outcome.record)
    assert (record["verdict"], list(record["nodes"]), record["steps"]) == ("pass", ["spark1", "spark2"], [])
    assert {finding["id"] for finding in record["findings"]} == set(record["checks"])
    assert "NCCL_IB_HCA==rocep1s0f0:1,roceP2p1s0f0:1" in outcome.output
