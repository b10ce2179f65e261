"""The built collection, installed elsewhere and used without the checkout or its ansible.cfg."""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.lab.host import ROOT
from tests.lab.playbooks import Record

PROGRAMS = Path(sys.executable).parent


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Runs one of Ansible's programs in a directory of the user's own."""
    home = tmp_path_factory.mktemp("user")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}

    def run(program, *arguments):
        done = subprocess.run(
            [PROGRAMS / program, *arguments],
            cwd=home,
            env={**environment, "ANSIBLE_COLLECTIONS_PATH": str(home / "collections")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=900,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert "[DEPRECATION WARNING]" not in done.stderr

    run("ansible-galaxy", "collection", "build", ROOT)
    (run.archive,) = home.glob("*.tar.gz")
    run("ansible-galaxy", "collection", "install", "--offline", run.archive)
    run.results = home / "results"
    return run


def test_the_archive_holds_the_product_alone(installed):
    with tarfile.open(installed.archive) as archive:
        tops = {name.partition("/")[0] for name in archive.getnames()}
    assert {"plugins", "roles", "playbooks", "docs"} <= tops
    assert not tops & {"tests", "collections", "results", ".venv"}


def test_a_role_runs_on_the_users_own_group_and_a_playbook_by_its_full_name(installed, make_cluster, tmp_path):
    cluster = make_cluster()
    renamed, playbook = tmp_path / "renamed.json", tmp_path / "own.yml"
    renamed.write_text(cluster.inventory.read_text().replace('{"railyard":', '{"gpu_nodes":'))
    playbook.write_text(
        json.dumps([{"hosts": "gpu_nodes", "gather_facts": False, "roles": ["railyard.cluster.deploy"]}])
    )
    installed("ansible-playbook", "-i", renamed, playbook)
    assert Record.latest(installed.results).findings(id="serve.completion", status="pass")
    installed("ansible-playbook", "-i", cluster.inventory, "railyard.cluster.teardown")
    assert cluster.job()["state"] == "absent"
