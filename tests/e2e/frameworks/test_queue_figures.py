"""What each framework's trigger tells a wait target."""

import pytest

from support.frameworks import FRAMEWORKS, TOMORROW, BullMq, NewBullMq, scaler
from support.queues import WAIT_TARGET, figures
from support.wait import reaches


@pytest.mark.parametrize("kind", [*FRAMEWORKS, NewBullMq])
def test_tomorrows_job_neither_waits_nor_has_arrived(open_app, start, kind):
    app = open_app(kind)
    manifest = scaler(app.trigger(), maxReplicaCount=1)
    manifest["metadata"] |= WAIT_TARGET
    scaling = start(app.deployment(), manifest)
    counts_arrivals = issubclass(kind, BullMq)
    app.add("first", "second", "third")
    app.add("tomorrow", delay=TOMORROW)
    app.starts("first")

    def unfinished_and_arrived():
        """How many jobs are in flight depends on what the worker prefetches."""
        waiting, in_flight, arrivals = figures(scaling.row())
        return in_flight and (waiting + in_flight, arrivals)

    reaches((3, 3 if counts_arrivals else None), unfinished_and_arrived)
    app.finish("first", "second", "third")
    reaches((0, 0, 3 if counts_arrivals else None), lambda: figures(scaling.row()))
