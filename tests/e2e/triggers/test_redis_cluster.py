"""The Redis cluster triggers: discovery, slots that move, and a master that fails."""

from support.manifests import QUICK_DOWN
from support.ports import free_port
from support.servers.redis import RedisCluster

# Shorter than the poll that backs up a push.
SOON = 30


def test_a_key_is_followed_as_its_slot_moves(scene):
    cluster = RedisCluster(scene.bed, password="sesame")
    first, second, _ = cluster.nodes
    scene.deployment(0)
    scene.scaled_object(cluster.trigger("{größe}:q") | scene.authentication(password="sesame"), cooldownPeriod=1)
    scene.shows("Active", "False")

    # The key does not exist, so no push tells of this move.
    cluster.begin_move("{größe}:q", first, second)
    cluster.finish_move("{größe}:q", first, second)
    second.put("{größe}:q", 10)
    scene.reaches(2, within=SOON)

    cluster.begin_move("{größe}:q", second, first)
    first.call("ASKING")
    first.put("{größe}:q", 5)
    scene.reaches(3, within=SOON)
    cluster.finish_move("{größe}:q", second, first)
    first.put("{größe}:q", 5)
    scene.reaches(4, within=SOON)
    assert not scene.controller.logs(level="error") + scene.controller.logs(level="warning")


def test_a_failed_master_holds_the_count_until_its_replica_takes_over(scene):
    cluster = RedisCluster(scene.bed)
    master = cluster.nodes[0]
    replica = cluster.add_replica(master)
    replica.call("CONFIG", "SET", "cluster-replica-no-failover", "yes")
    master.put_entries("s", 15)
    master.call("WAIT", 1, 0)
    trigger = master.stream_trigger("s", address=f"127.0.0.1:{free_port()}, {master.address}")
    scene.deployment(0)
    scene.scaled_object(trigger | {"type": "redis-cluster-streams"}, cooldownPeriod=1, advanced=QUICK_DOWN)
    scene.reaches(3)

    master.process.kill()
    scene.tells("redis-cluster-streams", f"node {master.address}")
    scene.stays(3, seconds=2)
    replica.call("CLUSTER", "FAILOVER", "TAKEOVER")
    scene.shows("Ready", "True")
    replica.put_entries("s", 10)
    scene.reaches(5, within=SOON)


def test_the_wrong_trigger_type_is_named(scene):
    mistakes = {
        "plain": (RedisCluster(scene.bed).trigger("q") | {"type": "redis"}, "use the redis-cluster"),
        "cluster": (scene.list_trigger() | {"type": "redis-cluster"}, "not part of a cluster"),
        "sentinel": (scene.list_trigger(sentinelMaster="main") | {"type": "redis-sentinel"}, "not a sentinel"),
    }
    for name, (trigger, cause) in mistakes.items():
        scene.deployment(1, name=name)
        scene.scaled_object(trigger, name=name)
        scene.tells(cause, name=name)
