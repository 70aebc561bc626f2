"""The Redis sentinel triggers: failovers, and sentinels that are stale or gone."""

from support.manifests import QUICK_DOWN
from support.ports import free_port
from support.servers.redis import RedisSentinel, RedisServer, master_and_replica

# Shorter than the poll that backs up a push.
SOON = 30


def test_a_replaced_master_that_is_still_up_is_not_believed(scene):
    # It can be neither demoted nor made to drop its clients.
    stubborn = ["--user", "default", "on", ">sesame", "~*", "&*", "+@all", "-slaveof", "-replicaof"]
    master, replica = master_and_replica(scene.bed, *stubborn, password="sesame")
    sentinel = RedisSentinel(scene.bed, master, master_password="sesame", password="watchman")
    # Without the master's password, this one never hears of the other, nor of the failover.
    stale = RedisSentinel(scene.bed, master, password="watchman")
    trigger = sentinel.trigger("q", address=f"127.0.0.1:{free_port()}, {stale.address}, {sentinel.address}")
    master.put("q", 10)
    scene.deployment(0)
    scene.scaled_object(trigger | scene.authentication(password="sesame", sentinelPassword="watchman"))
    scene.reaches(2)

    promoted = sentinel.fail_over(to=replica)
    for replicas in (3, 4):
        promoted.set_length("q", 5 * replicas)
        scene.reaches(replicas, within=SOON)
    assert master.call("LLEN", "q") == 10
    assert stale.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main")[1] == str(master.port)


def test_a_dead_master_holds_the_count_until_the_failover(scene):
    master, replica = master_and_replica(scene.bed)
    sentinel = RedisSentinel(scene.bed, master)
    master.put_entries("s", 15)
    master.call("WAIT", 1, 0)
    trigger = sentinel.stream_trigger("s", sentinelMaster="main") | {"type": "redis-sentinel-streams"}
    scene.deployment(0)
    scene.scaled_object(trigger, cooldownPeriod=1, advanced=QUICK_DOWN)
    scene.reaches(3)

    master.process.kill()
    scene.tells("redis-sentinel-streams", f"master {master.address}")
    scene.stays(3, seconds=2)
    sentinel.fail_over(to=replica).put_entries("s", 10)
    scene.reaches(5, within=SOON)
    scene.shows("Ready", "True")


def test_a_master_that_no_sentinel_names_is_not_read(scene):
    master = RedisServer(scene.bed)
    sentinel = RedisSentinel(scene.bed, master)
    master.put("q", 15)
    scene.deployment(0)
    scene.scaled_object(sentinel.trigger("q", sentinelMaster="later"))
    scene.tells("monitors no master of this name")
    sentinel.call("SENTINEL", "MONITOR", "later", "127.0.0.1", master.port, 1)
    scene.reaches(3)
    sentinel.process.kill()
    scene.tells("no sentinel names the master", sentinel.address)
