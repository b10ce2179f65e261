import os

import pytest

from tests.lab import host
from tests.support.exportfs import isolated_exportfs


@pytest.fixture
def exportfs(tmp_path_factory, monkeypatch):
    """Puts the real exportfs on PATH, and returns a function that calls it."""
    wrapper = isolated_exportfs(tmp_path_factory.mktemp("server"))
    monkeypatch.setenv("PATH", f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}")
    return lambda *arguments: host.run(wrapper, *arguments).stdout
