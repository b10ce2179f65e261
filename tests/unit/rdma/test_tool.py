"""Finding and installing perftest, with shell scripts in place of perftest and the package tools."""

import shutil

import pytest

from ansible_collections.railyard.cluster.plugins.module_utils._core import packages
from ansible_collections.railyard.cluster.plugins.module_utils._core.errors import NodeError
from ansible_collections.railyard.cluster.plugins.module_utils._rdma import tool


@pytest.fixture
def provide(tmp_path, monkeypatch):
    (tmp_path / "sh").symlink_to(shutil.which("sh"))
    monkeypatch.setenv("PATH", str(tmp_path))

    def write(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return write


def test_a_build_is_known_by_its_help_although_that_exits_non_zero(provide, tmp_path):
    assert tool.find("auto", None, tmp_path) is None
    options = "  --use_cuda_bus_id=<cuda full BUS id> Use CUDA\n  --use_cuda_dmabuf Use DMA-BUF\n  --use_hugepages"
    provide("ib_write_bw", f'[ "$1" = --version ] && echo "Version: 6.20" || echo "{options}"; exit 1')
    assert tool.find("auto", None, tmp_path) is None  # ib_write_lat is missing
    provide("ib_write_lat", "exit 1")
    expected = {"source": "host", "version": "6.20", "options": ["--use_cuda_bus_id", "--use_cuda_dmabuf"]}
    assert tool.find("auto", None, tmp_path) == expected
    assert tool.find("image", None, tmp_path) is None


@pytest.mark.parametrize(
    ("release", "program", "name"), [(["ubuntu"], "apt-get", "a"), (["rocky", "rhel"], "dnf", "b")]
)
def test_each_family_installs_its_own_name_even_if_a_mirror_is_dead(
    provide, tmp_path, monkeypatch, release, program, name
):
    monkeypatch.setattr(packages, "os_release", lambda: {"id": release[0], "like": release[1:]})
    provide(program, f'case "$*" in *install*) echo "$*" >"{tmp_path}/asked";; *) exit 100;; esac')
    packages.install({"debian": "a", "rhel": "b"})
    assert (tmp_path / "asked").read_text().split()[-1] == name


def test_a_failed_install_and_an_unknown_distribution_say_why(provide, monkeypatch):
    release = {"id": "debian", "like": []}
    monkeypatch.setattr(packages, "os_release", lambda: release)
    provide("apt-get", "echo 'E: Unable to locate package' >&2; exit 100")
    with pytest.raises(NodeError, match="Unable to locate package"):
        packages.install({"debian": "a"})
    release["id"] = "nixos"
    with pytest.raises(NodeError, match="only on Debian, Ubuntu and the RHEL family"):
        packages.install({"debian": "a"})
