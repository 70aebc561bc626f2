import contextlib
import json

import pytest

from support.frameworks import scaler
from support.live import Live
from support.manifests import as_yaml
from support.servers.redis import RedisServer
from support.wait import reaches


@pytest.fixture
def broker(bed):
    """A Redis of the test's own, because the frameworks choose their own keys."""
    return RedisServer(bed)


@pytest.fixture
def open_app(bed, broker):
    """`open_app(Celery, ...)` gives an app on `broker`, or on the server `on`."""
    with contextlib.ExitStack() as apps:
        yield lambda kind, on=broker, **options: apps.enter_context(kind(bed, f"redis://{on.address}", **options))


class Scaling:
    """A `spate run`, and what it says of the ScaledObject `worker`."""

    def __init__(self, spate, manifests):
        self._spate = spate
        self.run = spate.run(spate.bed.write("app.yaml", as_yaml(*manifests)))
        self.live = Live(self.run)

    def row(self):
        return self.live.get("objects/ScaledObject/default/worker")

    def state(self):
        """With the number of replicas. The grace periods are so short that even an idle worker may end as `Killed`."""
        return self.row().get("sizing"), self.row().get("current")

    def reading(self):
        return (self.row().get("reading") or {}).get("value")

    def counts(self):
        """Each number of replicas that spate has set."""
        return [int(record["to"]) for record in self.run.logs(msg="scaled")]

    def explain(self):
        """On one line."""
        return " ".join(self._spate.call("explain", "worker", f"--server={self.live.url}").stdout.split())

    def rests(self):
        __tracebackhide__ = True
        reaches(("Idle", 0), self.state)


@pytest.fixture
def start(spate):
    return lambda *manifests: Scaling(spate, manifests)


@pytest.fixture
def check(bed, spate):
    """The report of `spate check` on a ScaledObject with these triggers."""

    def check(*triggers, flags=("--connect", "--timeout=60")):
        result = spate.call("check", "-o", "json", *flags, bed.write("checked.yaml", as_yaml(scaler(*triggers))))
        return json.loads(result.stdout)

    return check


@pytest.fixture
def count(check):
    """What each of these triggers reads."""

    def count(*triggers):
        report = check(*triggers)
        assert report["errors"] == 0, report["problems"]
        return [reading["metrics"][0]["value"] for reading in report["readings"]]

    return count
