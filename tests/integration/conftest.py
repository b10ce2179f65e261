import pytest

from tests.support.local_cluster import LocalCluster


@pytest.fixture
def make_cluster(tmp_path):
    made = []

    def make(nodes=1, **variables):
        made.append(LocalCluster(tmp_path, nodes, **variables))
        return made[-1]

    yield make
    for cluster in made:
        cluster.close()
