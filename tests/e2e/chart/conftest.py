import pytest

from support.scene import Scene
from support.servers.kubernetes import ControlPlane


@pytest.fixture
def new_scene(bed, redis, spate):
    """Like `private_scene`, on a cluster that has no CRD yet."""
    return Scene(ControlPlane(bed, hpa_period=1, crds=False), redis, spate)
