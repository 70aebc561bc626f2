"""The fixtures of the tests on a real node. They run one at a time, on one cluster and one release of the chart."""

import os

import pytest

pytest.register_assert_rewrite("support", "one_node")

from one_node import images, network, report  # noqa: E402
from one_node.cluster import API_PORT, start_cluster  # noqa: E402
from one_node.release import Release  # noqa: E402
from one_node.scene import NodeScene  # noqa: E402
from support.cluster import Cluster  # noqa: E402
from support.run import Run  # noqa: E402
from support.servers.redis import RedisServer  # noqa: E402
from support.spate import Spate, spate_binary  # noqa: E402

# Each test brings the release to the state that it needs. In this order, with all other files at 0, that replaces the
# fewest pods.
ORDER = {"test_install": -1, "test_upgrade": 1, "test_waking": 2, "test_uninstall": 3}


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: ORDER.get(item.path.stem, 0))


def pytest_report_header():
    return f"spate: {spate_binary()}\ncluster: {os.environ.get('KEPT_CLUSTER', 'a new one')}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    outcome = (yield).get_result()
    if outcome.failed and "cluster" in item.funcargs:
        outcome.sections += report.sections(item.funcargs["cluster"])


@pytest.fixture(scope="session")
def test_run(pytestconfig):
    """Ends every process that the tests start, however pytest ends."""
    run = Run.begin()
    pytestconfig.add_cleanup(run.leave)
    return run


@pytest.fixture(scope="session")
def cluster(test_run):
    kept = os.environ.get("KEPT_CLUSTER")
    return Cluster(kept, API_PORT) if kept else start_cluster(test_run.new_bed("cluster"))


@pytest.fixture(scope="session")
def release(test_run, cluster):
    bed = test_run.new_bed("release")
    return Release(bed, cluster, images.push_spate(bed))


@pytest.fixture(scope="session")
def worker_image(test_run, cluster):
    return images.push_worker(test_run.new_bed("images"))


@pytest.fixture(scope="session")
def redis(test_run, cluster):
    """Runs on this machine. Its `address` is the one at which pods reach it."""
    server = RedisServer(test_run.new_bed("redis"), "--bind", "127.0.0.1", network.HOST, "--protected-mode", "no")
    server.address = f"{network.HOST}:{server.port}"
    return server


@pytest.fixture
def scene(request, test_run, cluster, release, redis, worker_image):
    """A namespace on a cluster that has spate. It is deleted afterwards, so that its pods slow no other test."""
    release.install_if_absent()
    spate = Spate(test_run.new_bed(request.node.originalname))
    scene = NodeScene(cluster, redis, spate, worker_image)
    yield scene
    cluster.call("DELETE", f"/api/v1/namespaces/{scene.namespace}")
    spate.stop_all()
