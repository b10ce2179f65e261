"""Tests in here run against the VM lab: `make test-vm`."""

from pathlib import Path

import pytest

from tests.lab.host import ROOT
from tests.lab.playbooks import run_playbook
from tests.lab.vm import guests


@pytest.fixture(scope="session", autouse=True)
def lab():
    with guests.running():
        yield


@pytest.fixture(scope="session")
def playbook(tmp_path_factory):
    """playbook("teardown", "--check", railyard_name="x") gives an Outcome. A playbook in here wins over playbooks/."""

    def run(name, *arguments, **variables):
        own = Path(__file__).with_name(f"{name}.yml")
        path = own if own.exists() else ROOT / "playbooks" / f"{name}.yml"
        return run_playbook(path, [guests.INVENTORY], tmp_path_factory.mktemp("run"), *arguments, **variables)

    return run
