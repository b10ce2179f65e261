import pytest

from ansible_collections.railyard.cluster.plugins.module_utils._core.deployment import Deployment
from ansible_collections.railyard.cluster.plugins.module_utils._jobs import control


@pytest.fixture
def deployment(tmp_path):
    made = Deployment(tmp_path / "state dir", "test")
    yield made
    for entry in made.entries("job"):
        control.remove(made, entry["key"])
