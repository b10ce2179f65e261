"""Fixtures for the scenarios' tests: run a playbook as a user would, read its record, and look at the nodes."""

import pytest
import testinfra

from tests.lab.host import ROOT
from tests.lab.nodes import LAB
from tests.lab.playbooks import LAB_INVENTORY, MOLECULE_RESULTS, Record, run_playbook


@pytest.fixture(scope="module")
def scenario(request):
    """The scenario's directory."""
    return request.path.parents[1]


@pytest.fixture(scope="module")
def playbook(scenario, tmp_path_factory):
    """playbook("deploy", "--check", railyard_port=8001) runs with the scenario's inventory, and gives its Outcome."""

    def run(name, *arguments, **variables):
        own = scenario / f"{name}.yml"
        path = own if own.exists() else ROOT / "playbooks" / f"{name}.yml"
        inventories = [LAB_INVENTORY, scenario / "inventory.yml"]
        return run_playbook(path, inventories, tmp_path_factory.mktemp("run"), *arguments, **variables)

    return run


@pytest.fixture(scope="module")
def converged(scenario):
    """The record of the last run that Molecule itself made."""
    return Record.latest(MOLECULE_RESULTS / scenario.name)


@pytest.fixture(scope="session")
def nodes():
    """A testinfra host for each node, by name, logged in as the user who has sudo."""
    return {
        name: testinfra.get_host(f"ssh://lab@{LAB.node(name).address}", ssh_config=str(LAB.access.config))
        for name in ("node1", "node2", "node3")
    }
