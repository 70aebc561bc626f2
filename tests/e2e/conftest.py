"""The life of a test run, and the fixtures that do not belong to one server."""

import pkgutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import servers  # noqa: E402
from support.bed import Bed  # noqa: E402
from support.run import Run  # noqa: E402
from support.scene import Scene  # noqa: E402
from support.spate import Spate, spate_binary  # noqa: E402
from support.tls import Authority  # noqa: E402

RUN = pytest.StashKey[Run]()
BED = pytest.StashKey[Bed]()


def pytest_configure(config):
    for module in pkgutil.iter_modules(servers.__path__):
        config.pluginmanager.import_plugin(f"{servers.__name__}.{module.name}")
    is_worker = hasattr(config, "workerinput")
    config.stash[RUN] = Run(Path(config.workerinput["run_dir"])) if is_worker else Run.begin()
    config.add_cleanup(config.stash[RUN].leave)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["run_dir"] = str(node.config.stash[RUN].dir)


def pytest_report_header():
    return f"spate: {spate_binary()}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.failed and BED in item.stash:
        for process in item.stash[BED].processes:
            report.sections.append((f"log of {process.name}", process.tail()))


@pytest.fixture(scope="session")
def test_run(pytestconfig):
    """What all workers share; see `Run.shared`."""
    return pytestconfig.stash[RUN]


@pytest.fixture
def bed(request, test_run):
    """This test's scratch folder and processes."""
    bed = request.node.stash[BED] = test_run.new_bed(request.node.originalname)
    yield bed
    bed.close()


@pytest.fixture
def authority(bed):
    """A certificate authority that nothing trusts yet."""
    return Authority.create(bed.dir / "authority")


@pytest.fixture
def spate(bed):
    """Starts spate. Whatever still runs at the end must stop cleanly on SIGTERM."""
    spate = Spate(bed)
    yield spate
    spate.stop_all()


@pytest.fixture
def spate_run(spate):
    """`spate_run(FILE, ..., FLAG, ...)` starts `spate run`."""
    return spate.run


@pytest.fixture
def bare_scene(cluster, redis, spate):
    """A namespace on the shared cluster; the test calls `start_spate` itself."""
    return Scene(cluster, redis, spate)


@pytest.fixture
def scene(bare_scene):
    """A namespace on the shared cluster, with a `spate controller` of its own."""
    bare_scene.start_spate()
    return bare_scene


@pytest.fixture
def private_scene(private_cluster, redis, spate):
    """Like `bare_scene`, on a control plane that this test may disturb. It costs many seconds of CPU."""
    return Scene(private_cluster, redis, spate)
