"""What a newcomer runs: the default inventory, with the real model, engine and load generator."""

import json
import re
import shlex
import subprocess

import pytest

from tests.lab.host import ROOT
from tests.lab.playbooks import run_playbook
from tests.support.local_cluster import processes_mentioning
from tests.support.records import validate
from tests.support.waiting import free_port


@pytest.fixture
def local(tmp_path_factory):
    # Its own port and state directory, so that a demo that is running stays as it is.
    own = {"railyard_port": free_port(), "railyard_state_dir": str(tmp_path_factory.mktemp("state") / "railyard")}

    def run(playbook, *arguments):
        scratch = tmp_path_factory.mktemp("run")
        outcome = run_playbook(ROOT / playbook, [], scratch, *arguments, environment={}, **own).passed()
        validate(outcome.record)
        return outcome

    run.state_dir = own["railyard_state_dir"]
    yield run
    run("playbooks/teardown.yml")


def test_site_serves_and_measures_a_real_model_and_teardown_removes_it(local):
    site = local("site.yml")
    record = site.record
    assert record["verdict"] == "pass", site.output
    assert record["serving"]["version"].startswith("5.")
    assert "Paris" in record["serving"]["ranks"][0]["completion"]["text"]
    (task,) = record["tasks"]["results"]
    assert task["load"]["client"] == "guidellm"
    assert task["load"]["points"][0]["figures"]["output_tokens_per_s"] > 0
    assert task["headline"] in site.output
    assert {path.name for path in (site.results / "latest").iterdir()} >= {"run.json", "report.html", "junit.xml"}
    assert "playbooks/teardown.yml" in site.output

    curl = shlex.split(re.search(r"Try it: +(.*)", site.output)[1])
    answer = json.loads(subprocess.run([*curl, "--noproxy", "*"], capture_output=True, check=True, timeout=120).stdout)
    assert answer["choices"][0]["message"]["content"]

    assert not local("playbooks/deploy.yml").changed

    teardown = local("playbooks/teardown.yml")
    assert teardown.changed == {"localhost"}
    assert teardown.record.findings(id="teardown.port", status="pass")
    assert not processes_mentioning(local.state_dir)
    assert not local("playbooks/teardown.yml").changed
