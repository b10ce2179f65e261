"""amdgpu and gdrdrv, in a constructed root directory with stand-ins for modprobe and dkms."""

import functools
import hashlib
import http.server
import io
import os
import tarfile
import threading

import pytest

from ansible_collections.railyard.cluster.plugins.module_utils._core.errors import NodeError
from ansible_collections.railyard.cluster.plugins.module_utils._hosts import gdrcopy_source
from ansible_collections.railyard.cluster.plugins.module_utils._hosts.gdrdrv import Gdrdrv
from ansible_collections.railyard.cluster.plugins.module_utils._hosts.kernel import Kernel, load_amdgpu

HEADER = "#define GDRDRV_MAJOR_VERSION_SHIFT 16\n#define GDRDRV_MAJOR_VERSION 2\n#define GDRDRV_MINOR_VERSION 5\n"
SOURCE = {"top/src/gdrdrv/gdrdrv.h": HEADER, "top/scripts/probe.sh": "", "top/README.md": ""}
PROGRAMS = {
    "modprobe": """mkdir -p sys/module/$1; echo " 509 $1" >proc/devices; touch dev/kfd""",
    "dkms": """case $1 in
        status) [ ! -e built ] || echo "gdrdrv/$5, $7, x86_64: installed";;
        install) [ ! -e no_headers ] && test -f usr/src/gdrdrv-$5/dkms.conf && touch built;;
        remove) rm built;;
    esac""",
}


@pytest.fixture
def root(tmp_path, monkeypatch):
    for directory in ("bin", "dev", "proc", "usr/src"):
        (tmp_path / directory).mkdir(parents=True)
    for name, script in PROGRAMS.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\ncd '{tmp_path}'\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    # Only root can make a device.
    monkeypatch.setattr(os, "mknod", lambda path, _, number: path.write_text(str(os.major(number))))
    return tmp_path


def pinned(root, files=SOURCE, **changes):
    path = root / "source.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    pin = {"version": "2.5.1", "source": str(path), "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
    return Gdrdrv(**{**pin, **changes}, kernel=Kernel(root))


def test_gdrdrv_is_built_once_and_only_loaded_after_a_reboot(root):
    driver = pinned(root)
    assert driver.ensure(check_mode=True) == ["installed", "loaded", "device"]
    assert not driver.tree.exists()
    assert driver.ensure(check_mode=False) == ["installed", "loaded", "device"]
    assert driver.device.read_text() == "509"
    assert os.access(driver.tree / "scripts/probe.sh", os.X_OK)
    assert driver.ensure(check_mode=False) == []

    (root / "sys/module/gdrdrv").rmdir()
    (root / "source.tar.gz").unlink()
    assert driver.ensure(check_mode=False) == ["loaded", "device"]


def test_a_loaded_gdrdrv_is_not_built_again(root):
    Kernel(root).load("gdrdrv", 60)
    assert pinned(root, source="/nowhere").ensure(check_mode=False) == ["device"]
    assert list((root / "usr/src").iterdir()) == []


def test_a_new_checksum_replaces_our_tree(root):
    pinned(root).ensure(check_mode=False)
    (root / "sys/module/gdrdrv").rmdir()
    patched = pinned(root, {**SOURCE, "top/src/gdrdrv/patch.c": ""})
    assert "installed" in patched.ensure(check_mode=False)
    assert (patched.tree / "src/gdrdrv/patch.c").exists()


def test_the_source_can_be_a_url(root):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=root)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        driver = pinned(root, source=f"http://127.0.0.1:{server.server_port}/source.tar.gz")
        assert "installed" in driver.ensure(check_mode=False)


@pytest.mark.parametrize(
    ("changes", "sentence"),
    [
        ({"sha256": "0" * 64}, "has the SHA-256"),
        ({"version": "2.4"}, "is of version 2.5, and not 2.4"),
        ({"version": "2.5; id"}, "version must be like"),
        ({"source": "/nowhere"}, "could not be read"),
        ({"files": {"top/other": ""}}, "is not GDRCopy's source"),
    ],
)
def test_a_wrong_source_leaves_nothing(root, changes, sentence):
    with pytest.raises(NodeError, match=sentence):
        pinned(root, **changes).ensure(check_mode=False)
    assert list((root / "usr/src").iterdir()) == []


def test_a_source_that_unpacks_past_the_limit_is_refused(root, monkeypatch):
    monkeypatch.setattr(gdrcopy_source, "MAX_BYTES", 10_000)
    with pytest.raises(NodeError, match="unpacks to more than"):
        pinned(root, {**SOURCE, "top/large": "0" * 20_000}).ensure(check_mode=False)


def test_only_the_modules_own_files_are_unpacked(root):
    driver = pinned(root, {**SOURCE, "top/scripts/../../stray": "", "top/scripts/..": ""})
    driver.ensure(check_mode=False)
    assert sorted(path.name for path in (root / "usr").rglob("*") if path.is_file()) == [
        "dkms.conf",
        "gdrdrv.h",
        "probe.sh",
    ]


def test_someone_elses_tree_is_left_alone(root):
    driver = pinned(root)
    driver.tree.mkdir()
    with pytest.raises(NodeError, match="is not Railyard's"):
        driver.ensure(check_mode=False)
    assert list(driver.tree.iterdir()) == []


def test_a_failed_build_shows_its_log(root):
    (root / "no_headers").touch()
    (build := root / "var/lib/dkms/gdrdrv/2.5.1/build").mkdir(parents=True)
    (build / "make.log").write_text("nv-p2p.h: No such file\n")
    with pytest.raises(NodeError, match="could not be built") as failure:
        pinned(root).ensure(check_mode=False)
    assert failure.value.details["log"] == "nv-p2p.h: No such file"


def test_amdgpu_is_loaded_once(root):
    calls = [load_amdgpu(Kernel(root), 60, check_mode) for check_mode in (True, False, True, False)]
    assert calls == [True, True, False, False]


def test_amdgpu_without_a_compute_device_is_a_failure(root, monkeypatch):
    monkeypatch.setattr(Kernel, "load", lambda *_: None)
    with pytest.raises(NodeError, match="/dev/kfd did not appear"):
        load_amdgpu(Kernel(root), 0.1, check_mode=False)
