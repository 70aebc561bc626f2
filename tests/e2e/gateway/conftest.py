import contextlib
import os

import pytest

from support.cluster import Cluster
from support.pod_network.scene import GatewayScene
from support.servers.kubernetes import ControlPlane


@pytest.fixture(scope="session", autouse=True)
def pod_network():
    if not os.environ.get("SPATE_POD_NETWORK"):
        pytest.fail("these tests need a network of their own; run them with scripts/e2e tests/e2e/gateway")


@pytest.fixture(scope="session")
def cluster(test_run):
    def launch(bed):
        return {"folder": str(bed.dir), "port": ControlPlane(bed, pod_network=True).port}

    return Cluster(**test_run.shared("cluster", launch))


@pytest.fixture
def bare_scene(cluster, redis, spate):
    """Two namespaces on the shared cluster; the test starts spate itself."""
    with contextlib.closing(GatewayScene(cluster, redis, spate)) as scene:
        yield scene


@pytest.fixture
def scene(bare_scene):
    """With a controller and two gateways that are ready."""
    bare_scene.start()
    return bare_scene


@pytest.fixture
def private_scene(bed, redis, spate):
    """Like `bare_scene`, on a control plane of its own."""
    with contextlib.closing(GatewayScene(ControlPlane(bed, hpa_period=1, pod_network=True), redis, spate)) as scene:
        yield scene
