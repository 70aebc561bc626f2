"""Where the queues are: patterns, key prefixes, Sentinel and Cluster."""

import pytest

from support.frameworks import FRAMEWORKS, BullMq, NewCelery, Rq, Sidekiq, scaler
from support.servers.redis import RedisCluster, RedisSentinel, master_and_replica
from support.wait import reaches, stays
from support.workers import shell_workload


@pytest.mark.parametrize("kind", FRAMEWORKS)
def test_a_pattern_finds_a_queue_that_appears_later(open_app, start, kind):
    app = open_app(kind)
    app.add("a", queue="tenant-1")
    app.add("b", queue="mail-10")
    scaling = start(shell_workload(replicas=0), scaler(app.trigger(queues="tenant-*, mail-?"), pollingInterval=1))
    reaches(1, scaling.reading)
    app.add("c", "d", queue="tenant-2")
    app.add("e", queue="mail-1")
    reaches(4, scaling.reading)


@pytest.mark.parametrize(
    ("kind", "settings", "parameter"),
    [
        (NewCelery, {"broker_transport_options": {"global_keyprefix": "shop:"}}, {"keyPrefix": "shop:"}),
        (Sidekiq, {"namespace": "shop"}, {"keyPrefix": "shop:"}),
        (BullMq, {"prefix": "shop"}, {"prefix": "shop"}),
    ],
    ids=["celery", "sidekiq", "bullmq"],
)
def test_a_key_prefix(open_app, start, count, kind, settings, parameter):
    app = open_app(kind, **settings)
    app.add("long")
    assert count(app.trigger(**parameter), app.trigger()) == [1, 0]
    scaling = start(app.deployment(), scaler(app.trigger(**parameter)))
    app.starts("long")
    stays([1], scaling.counts, 4)
    app.finish("long")
    scaling.rests()


def test_rq_behind_a_sentinel_is_followed_to_the_new_master(bed, open_app, start):
    master, replica = master_and_replica(bed)
    sentinel = RedisSentinel(bed, master)
    before, after = open_app(Rq, on=master), open_app(Rq, on=replica)
    before.add("a", "b")
    trigger = before.trigger(address=sentinel.address, sentinelMaster="main")
    scaling = start(shell_workload(replicas=0), scaler(trigger))
    reaches(2, scaling.reading)
    promoted = sentinel.fail_over(to=replica)
    after.add("c")
    reaches(3, scaling.reading)
    promoted.call("DEL", after.list_name)
    scaling.rests()


def test_bullmq_on_a_cluster(bed, open_app, start, count):
    cluster = RedisCluster(bed)
    app = open_app(BullMq, on=cluster.nodes[-1], queue="{jobs}", cluster=True)
    app.add("long")
    assert count(app.trigger(cluster="true"), app.trigger(cluster="true", queues="{j*}")) == [1, 1]
    scaling = start(app.deployment(), scaler(app.trigger(cluster="true")))
    app.starts("long")
    stays([1], scaling.counts, 4)
    app.finish("long")
    scaling.rests()
