"""The redis-streams trigger: length, pending entries and lag."""

import pytest

from support.manifests import QUICK_DOWN
from support.queues import WatchedQueue

LAG = {"consumerGroup": "workers", "lagCount": "5"}


@pytest.fixture
def stream(scene):
    return scene.key('größe "a b"/c')


def scale_on(scene, stream, replicas=0, **metadata):
    scene.deployment(replicas)
    scene.scaled_object(scene.redis.stream_trigger(stream, **metadata), cooldownPeriod=1, advanced=QUICK_DOWN)


def create_group(scene, stream):
    scene.redis.call("XGROUP", "CREATE", stream, "workers", 0, "MKSTREAM")


def deliver(scene, stream, count, pending=False):
    """A pending entry is a running job, which would hold up a scale-in."""
    acknowledged = [] if pending else ["NOACK"]
    scene.redis.call("XREADGROUP", "GROUP", "workers", "one", "COUNT", count, *acknowledged, "STREAMS", stream, ">")


def test_length(scene, stream):
    scale_on(scene, stream, streamLength="4")
    scene.shows("Active", "False")
    scene.redis.put_entries(stream, 12)
    scene.reaches(3, within=30)
    scene.redis.call("XTRIM", stream, "MAXLEN", 0)
    scene.reaches(0, within=30)


def test_pending_entries_from_before_the_stream_and_the_group_exist(scene, stream):
    scale_on(scene, stream, replicas=1, consumerGroup="workers")
    scene.reaches(0)
    scene.shows("Ready", "True")
    ids = scene.redis.put_entries(stream, 40)
    scene.settles(1)
    scene.reaches(True, lambda: 'no consumer group "workers"' in scene.condition("MetricsMissing").get("message", ""))
    create_group(scene, stream)
    deliver(scene, stream, 15, pending=True)
    scene.reaches(3, within=30)
    scene.redis.call("XACK", stream, "workers", *ids[:15])
    scene.reaches(0, within=30)


def test_lag_from_before_the_stream_exists_until_it_is_trimmed_away(scene, stream):
    scale_on(scene, stream, **LAG)
    scene.shows("Ready", "True")
    scene.redis.put_entries(stream, 20)
    scene.reaches(4, within=30)
    create_group(scene, stream)
    deliver(scene, stream, 10)
    scene.reaches(2, within=30)
    scene.redis.call("XTRIM", stream, "MAXLEN", 0)
    scene.reaches(0, within=30)


@pytest.mark.parametrize(("entries", "per_replica", "replicas"), [(41, 1, 30), (12_000, 1000, 12)])
def test_a_lag_that_redis_cannot_tell_is_counted(scene, stream, entries, per_replica, replicas):
    create_group(scene, stream)
    ids = scene.redis.put_entries(stream, entries)
    deliver(scene, stream, 10)
    scene.redis.call("XDEL", stream, ids[20])
    assert scene.redis.call("XINFO", "GROUPS", stream)[0][-2:] == ["lag", None]
    scale_on(scene, stream, consumerGroup="workers", lagCount=str(per_replica))
    scene.reaches(replicas)
    deliver(scene, stream, entries)
    scene.reaches(0)


@pytest.mark.parametrize("mode", [{}, {"lagCount": "10"}], ids=["pending", "lag"])
def test_entries_without_the_group_are_no_ground_for_scaling_in(scene, stream, mode):
    scene.redis.put_entries(stream, 2)
    scale_on(scene, stream, replicas=4, consumerGroup="misspelt", **mode)
    scene.shows("MetricsMissing", "True")
    scene.stays(4)


@pytest.mark.parametrize("loss", ["XDEL", "XTRIM"])
def test_entries_that_are_lost_unread_leave_no_lag(scene, stream, loss):
    create_group(scene, stream)
    ids = scene.redis.put_entries(stream, 20)
    deliver(scene, stream, 3)
    scene.redis.call(loss, stream, *(ids[3:8] if loss == "XDEL" else ["MAXLEN", 12]))
    deliver(scene, stream, 20)
    assert scene.redis.call("XINFO", "GROUPS", stream)[0][-2:] == ["lag", 5]
    scale_on(scene, stream, replicas=2, consumerGroup="workers", lagCount="1")
    scene.reaches(0)
    scene.redis.put_entries(stream, 3)
    scene.settles(3)
    deliver(scene, stream, 3)
    scene.reaches(0)


def test_a_wait_target_is_told_what_waits_runs_and_came(scene, stream):
    create_group(scene, stream)
    modes = {"length": {}, "lag": LAG, "pending": {"consumerGroup": "workers"}}
    queues = [WatchedQueue(scene, scene.redis.stream_trigger(stream, **mode), name) for name, mode in modes.items()]

    def tell(whole, group):
        scene.reaches([whole, group, group], lambda: [queue() for queue in queues])

    ids = scene.redis.put_entries(stream, 10)
    tell((10, None, 10), (10, 0, 10))
    scene.shows("Active", "True", name="pending")
    deliver(scene, stream, 4, pending=True)
    scene.redis.call("XACK", stream, "workers", ids[0])
    tell((10, None, 10), (6, 3, 10))
    # Redis then has no lag for the group.
    scene.redis.call("XDEL", stream, ids[7])
    scene.redis.put_entries(stream, 2)
    tell((11, None, 12), (7, 3, 12))


def test_the_oldest_wait_is_that_of_the_first_undelivered_entry(scene, stream):
    create_group(scene, stream)
    now = int(scene.redis.call("TIME")[0])
    for hours in (3, 2):
        scene.redis.call("XADD", stream, f"{(now - hours * 3600) * 1000}-0", "job", "x")
    numbered = scene.key("numbered")
    create_group(scene, numbered)
    scene.redis.call("XADD", numbered, "1-1", "job", "x")
    queue = WatchedQueue(scene, scene.redis.stream_trigger(stream, **LAG))
    without_times = WatchedQueue(scene, scene.redis.stream_trigger(numbered, **LAG), "numbered")

    def hours_waited():
        return (queue("oldestWaitSeconds")[-1] or 0) // 3600

    scene.reaches(3, hours_waited)
    deliver(scene, stream, 1)
    scene.reaches(2, hours_waited)
    scene.reaches((1, 0, 1, None), lambda: without_times("oldestWaitSeconds"))


def test_a_key_of_another_type_is_named(scene, stream):
    scene.redis.put(stream, 1)
    scale_on(scene, stream, replicas=2, **LAG)
    scene.tells("wrong type: list")
    assert scene.replicas() == 2
