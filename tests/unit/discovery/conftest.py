import pytest

from tests.support.sysfs import Sysfs


@pytest.fixture
def tree(tmp_path):
    return Sysfs(tmp_path / "sys")
