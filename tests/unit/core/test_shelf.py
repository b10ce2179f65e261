"""The records that a head keeps."""

import zipfile

import pytest

from ansible_collections.railyard.cluster.plugins.module_utils._core.deployment import Deployment
from ansible_collections.railyard.cluster.plugins.module_utils._core.errors import NodeError
from ansible_collections.railyard.cluster.plugins.module_utils._records import shelf


def packed(path, *names):
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            archive.writestr(name, "{}")
    return path


def test_only_old_status_records_make_way(tmp_path, monkeypatch):
    monkeypatch.setattr(shelf, "STATUS_RECORDS", 2)
    deployment, archive = Deployment(tmp_path, "x"), packed(tmp_path / "a.zip", "run.json")
    runs = [f"2026010{day}-000000-{flow}-0000" for day, flow in enumerate(["bench", *["status"] * 3])]
    for run in runs:
        shelf.keep(shelf.place_of(deployment, run), archive)
    assert sorted(path.name for path in shelf.records_of(deployment).iterdir()) == [runs[0], *runs[2:]]


def test_a_bad_id_or_archive_is_refused_and_leaves_nothing(tmp_path):
    deployment = Deployment(tmp_path, "x")
    with pytest.raises(NodeError, match="is not the id of a run"):
        shelf.place_of(deployment, "../elsewhere")
    with pytest.raises(NodeError, match="is not a zip file of a run's directory"):
        shelf.keep(shelf.place_of(deployment, "20260101-000000-bench-0000"), packed(tmp_path / "a.zip", "notes"))
    assert list(shelf.records_of(deployment).iterdir()) == []
