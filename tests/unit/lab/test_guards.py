"""What keeps a lab's traffic inside it. `ip` is replaced by its answers, so nothing here uses a network."""

import json
from types import SimpleNamespace

import pytest

from tests.lab import host, network


@pytest.fixture
def routes(monkeypatch):
    table = []
    monkeypatch.setattr(host, "run", lambda *_: SimpleNamespace(stdout=json.dumps(table)))
    return table


@pytest.mark.parametrize("used", ["198.18.0.0/15", "198.18.1.128/25", "198.18.1.7"])
def test_a_subnet_that_the_host_uses_is_refused(routes, used):
    routes += [{"dst": "default"}, {"dst": "128.0.0.0/1"}, {"dst": "198.18.2.0/24"}]
    network.require_unused("198.18.1.0/24")
    routes.append({"dst": used})
    with pytest.raises(host.Unavailable, match="the host already uses"):
        network.require_unused("198.18.1.0/24")


@pytest.mark.parametrize("way_out", [{"dst": "default"}, {"dst": "198.19.0.0/16", "gateway": "198.18.0.9"}])
def test_a_namespace_with_a_route_out_is_refused(routes, way_out):
    routes.append({"dst": "198.18.0.0/24"})
    network.Namespace("test").require_closed(["198.18.0.11"])
    routes.append(way_out)
    with pytest.raises(host.LabError, match="has a route out"):
        network.Namespace("test").require_closed(["198.18.0.11"])


@pytest.mark.parametrize(("ci", "status", "word"), [("", 0, "SKIPPED"), ("true", 1, "FAILED")])
def test_a_machine_without_a_lab_skips_except_in_ci(monkeypatch, capsys, ci, status, word):
    monkeypatch.setenv("CI", ci)
    monkeypatch.setattr(host.os, "geteuid", lambda: 1000)
    assert host.exit_status(host.require_root) == status
    assert f"{word}: this machine cannot run the lab: it needs root" in capsys.readouterr().err
