import pytest

from support.manifests import as_yaml
from support.spate import Instance, spate_binary


@pytest.fixture
def save(bed):
    """Writes manifests to app.yaml, or to `file`."""
    return lambda *manifests, file="app.yaml": bed.write(file, as_yaml(*manifests))


@pytest.fixture
def start(save, spate_run):
    """Starts `spate run` on these manifests."""
    return lambda *manifests, **options: spate_run(save(*manifests).name, **options)


@pytest.fixture
def queue(bed):
    """A Redis key of this test's own."""
    return bed.dir.name


@pytest.fixture
def start_through(bed, save):
    """Starts `spate run` from a line of bash, in which "$@" is the command, and which ends in its `exec`."""
    started = []

    def start(line, *manifests):
        command = [spate_binary(), "run", save(*manifests).name]
        started.append(Instance(bed.start("spate", "bash", "-c", line, "bash", *command), None))
        return started[-1]

    yield start
    for run in started:
        if not run.is_finished:
            run.stop()
