import pytest

from support.jobs import Jobs


@pytest.fixture
def jobs(bare_scene):
    return Jobs(bare_scene)
