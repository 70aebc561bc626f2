import pytest

from support.browser import open_browser
from support.live import Live
from support.manifests import as_yaml
from support.workers import queue_scaler, shell_workload


@pytest.fixture
def worker(bed, redis):
    """A workload at zero and its ScaledObject, at one replica for each item of the list `worker.key(name)`."""

    def worker(name, trigger=None, **spec):
        scaler = queue_scaler(redis.address, worker.key(name), name, **spec)
        scaler["spec"]["triggers"][0]["metadata"] |= trigger or {}
        return [shell_workload(name=name, replicas=0), scaler]

    worker.key = lambda name: f"{bed.dir.name}:{name}"
    return worker


@pytest.fixture
def start(bed, spate_run):
    """Starts `spate run` on these manifests. Its `live` is its live API."""

    def start(manifests, *flags):
        run = spate_run(bed.write(f"app-{len(bed.processes)}.yaml", as_yaml(*manifests)), *flags, listen=True)
        run.live = Live(run)
        return run

    return start


@pytest.fixture
def browser(bed):
    with open_browser(bed) as browser:
        yield browser
