"""An inventory as a person writes it: INI, aliases, IPv6, a jump host, `~`, spaces, and a user without sudo."""

import contextlib
import json

from tests.lab import stand_in
from tests.lab.host import ROOT
from tests.lab.nodes import LAB
from tests.lab.playbooks import run_playbook

testinfra_hosts = ["local://"]

INVENTORY = """
[gpus]
first.box   ansible_host=198.18.0.11
over-ipv6   ansible_host=fd00:198:18::12 ansible_ssh_extra_args='-o HostKeyAlias=198.18.0.12 -o ProxyCommand=none'
behind_jump ansible_host=198.18.1.13 ansible_user=lab ansible_ssh_extra_args='-o HostKeyAlias=198.18.0.13 -J plain@198.18.0.11'

[railyard:children]
gpus

[railyard:vars]
ansible_user=plain
ansible_python_interpreter=/usr/bin/python3
ansible_ssh_common_args=-F {config}
railyard_name=by-hand
railyard_model=~/my models/tiny one
railyard_state_dir=~/my state
railyard_engine=custom
railyard_command={command}
railyard_served_name=tiny
railyard_port="8001"
railyard_strict=no
railyard_trust_remote_code=yes
railyard_weights_method=copy
railyard_fabric_subnets=198.18.1.0/24, 198.18.2.0/24
railyard_fabric_tests=[]
"""  # noqa: E501


@contextlib.contextmanager
def ipv6_on_the_management_network():
    ends = ((LAB.namespace, "fd00:198:18::1/64"), (LAB.node("node2").namespace, "fd00:198:18::12/64"))
    for namespace, address in ends:
        namespace.ip(f"address add {address} dev mgmt0 nodad")
    try:
        yield
    finally:
        for namespace, address in ends:
            namespace.ip(f"address del {address} dev mgmt0")


def test_a_deployment_is_made_and_removed(tmp_path_factory):
    inventory = tmp_path_factory.mktemp("my inventory") / "hosts.ini"
    command = json.dumps(stand_in.SETTINGS["railyard_command"])
    inventory.write_text(INVENTORY.format(config=LAB.access.config, command=command))
    head = LAB.node("node1")

    def run(flow):
        return run_playbook(ROOT / f"playbooks/{flow}.yml", [inventory], tmp_path_factory.mktemp("run"))

    with stand_in.installed(LAB), ipv6_on_the_management_network():
        head.execute("su", "plain", "-c", f"mkdir ~/'my models'; cp -r {stand_in.PLACE}/model ~/'my models/tiny one'")
        try:
            record = run("deploy").passed().record
        finally:
            removed = run("teardown")
            head.execute("rm", "-r", "/home/plain/my models")
    assert record["serving"]["endpoints"][0]["url"] == "http://127.0.0.1:8001/v1"
    assert {rank["node"] for rank in record["serving"]["ranks"]} == {"first.box", "over-ipv6", "behind_jump"}
    assert (record["settings"]["trust_remote_code"], record["settings"]["strict"]) == (True, False)
    assert record["nodes"]["behind_jump"]["observation"]["deployment"]["state_dir"] == "/home/lab/my state"
    assert len(removed.passed().changed) == 3
    for name in ("node1", "node2", "node3"):
        LAB.node(name).execute("sh", "-c", "! ls -d /home/*/'my state'/deployments && rm -rf /home/*/'my state'")
