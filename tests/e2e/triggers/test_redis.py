"""The redis trigger: keys, addresses, pushes and faults."""

import signal

import pytest

from support.manifests import QUICK_DOWN
from support.ports import free_port
from support.relay import Relay
from support.servers.redis import RedisServer

# Shorter than the poll that backs up a push, so only a push can meet it.
BEFORE_THE_NEXT_POLL = 30


def scaled_to_three(scene, redis, **spec):
    scene.deployment(0)
    scene.fill(15, redis=redis)
    scene.scaled_object(scene.list_trigger(address=redis.address), **spec)
    scene.reaches(3)


@pytest.mark.parametrize(
    ("command", "item"),
    [("RPUSH", "{}"), ("SADD", "{}"), ("ZADD", "1 {}"), ("HSET", "{} value")],
    ids=["list", "set", "zset", "hash"],
)
def test_every_collection_is_counted(scene, command, item):
    scene.deployment(0)
    scene.scaled_object(cooldownPeriod=1)
    scene.shows("Active", "False")
    scene.redis.call(command, scene.key(), *(word for number in range(12) for word in item.format(number).split()))
    scene.reaches(3)
    scene.redis.call("DEL", scene.key())
    scene.reaches(0)


def test_a_key_may_change_its_type(scene):
    scaled_to_three(scene, scene.redis)
    scene.redis.call("SADD", scene.key("set"), *range(25))
    scene.redis.call("RENAME", scene.key("set"), scene.key())
    scene.reaches(5)


@pytest.mark.parametrize("command", [["SET", "text"], ["XADD", "*", "field", "value"]], ids=["string", "stream"])
def test_a_key_of_another_type_holds_the_count_and_is_named(scene, command):
    scene.redis.call(command[0], scene.key(), *command[1:])
    scene.deployment(2)
    scene.scaled_object(cooldownPeriod=1, advanced=QUICK_DOWN)
    scene.shows("Ready", "False")
    scene.tells("redis", scene.redis.address, scene.key())
    scene.stays(2)


def test_a_key_with_odd_characters_reaches_the_server_intact(scene):
    key = 'größe "a b"/{c}\r\n*'
    scene.deployment(0)
    scene.fill(15, key)
    scene.scaled_object(scene.list_trigger(key))
    scene.reaches(3)


def test_list_length_defaults_to_five(scene):
    scene.deployment(0)
    scene.fill(21)
    scene.scaled_object(scene.list_trigger(listLength=None))
    scene.settles(5)


def test_one_key_in_two_databases(scene):
    redis = RedisServer(scene.bed)
    scaled_to_three(scene, redis)
    scene.deployment(0, name="other")
    scene.scaled_object(scene.list_trigger(address=redis.address, databaseIndex="7"), name="other")
    scene.shows("Active", "False", name="other")
    redis.call("SELECT", 7)
    scene.fill(25, redis=redis)
    scene.settles((3, 5), lambda: (scene.replicas(), scene.replicas("other")))


@pytest.mark.parametrize(
    "parameters",
    [
        {"address": "localhost:{port}"},
        {"host": "127.0.0.1", "port": "{port}"},
        {"hosts": "127.0.0.1, 127.0.0.1", "ports": "{port}, {unused}"},
        {"addresses": "127.0.0.1:{port}, 127.0.0.1:{unused}"},
    ],
    ids="-".join,
)
def test_ways_to_name_the_server(scene, parameters):
    filled = {name: text.format(port=scene.redis.port, unused=free_port()) for name, text in parameters.items()}
    scene.deployment(0)
    scene.fill(15)
    scene.scaled_object(scene.list_trigger(**{"address": None} | filled))
    scene.reaches(3)


def test_hosts_and_ports_must_pair_up(scene):
    scene.deployment(1)
    scene.scaled_object(scene.list_trigger(address=None, hosts="127.0.0.1,127.0.0.1", ports=str(scene.redis.port)))
    scene.shows("Ready", "False")
    scene.tells("host", "port")


def test_a_push_is_heard_whatever_the_polling_interval(scene):
    scene.deployment(0)
    scene.scaled_object(pollingInterval=300)
    scene.shows("Active", "False")
    scene.fill(60)
    scene.reaches(12, within=BEFORE_THE_NEXT_POLL)


def test_objects_share_connections_and_are_not_polled_at_rest(scene):
    redis, names = RedisServer(scene.bed), [f"worker-{number}" for number in range(20)]
    for name in names:
        scene.deployment(0, name=name)
        scene.scaled_object(scene.list_trigger(name, address=redis.address), name=name)
    for name in names:
        scene.shows("Ready", "True", name=name)
    earlier = redis.statistic("total_commands_processed")
    scene.stays(0, lambda: scene.replicas(names[0]), seconds=5)
    polled_every_second = 5 * len(names)
    assert redis.statistic("total_commands_processed") - earlier < polled_every_second / 2
    our_own = 1
    assert redis.statistic("connected_clients") - our_own <= 4


@pytest.mark.parametrize(
    "options",
    [
        ["--rename-command", "HELLO", ""],
        ["--rename-command", "CLIENT", ""],
        ["--user", "default", "on", "nopass", "~*", "&*", "+@all", "-client|tracking"],
    ],
    ids=["no-hello", "no-client", "acl"],
)
def test_a_server_that_refuses_tracking_is_polled(scene, options):
    redis = RedisServer(scene.bed, *options)
    scaled_to_three(scene, redis)
    scene.fill(25, redis=redis)
    scene.reaches(5, within=BEFORE_THE_NEXT_POLL)
    scene.shows("Ready", "True")
    assert redis.statistic("tracking_clients") == 0


def test_a_long_polling_interval_does_not_slow_a_running_workload(scene):
    redis = RedisServer(scene.bed, "--rename-command", "CLIENT", "")
    scaled_to_three(scene, redis, pollingInterval=600)
    scene.fill(25, redis=redis)
    scene.reaches(5)


def test_flushall_is_heard_and_so_is_the_next_push(scene):
    redis = RedisServer(scene.bed)
    scaled_to_three(scene, redis, cooldownPeriod=1)
    redis.call("FLUSHALL")
    scene.reaches(0, within=BEFORE_THE_NEXT_POLL)
    scene.fill(10, redis=redis)
    scene.reaches(2, within=BEFORE_THE_NEXT_POLL)


def test_pushes_are_heard_again_after_client_kill(scene):
    redis = RedisServer(scene.bed)
    scaled_to_three(scene, redis)
    assert redis.call("CLIENT", "KILL", "TYPE", "normal") > 0
    for replicas in (4, 5):
        scene.fill(5 * replicas, redis=redis)
        scene.reaches(replicas, within=BEFORE_THE_NEXT_POLL)
    assert redis.statistic("tracking_clients") > 0


def test_a_dead_server_is_not_an_empty_queue(scene):
    redis = RedisServer(scene.bed)
    scaled_to_three(scene, redis, cooldownPeriod=5, advanced=QUICK_DOWN)
    redis.process.kill()
    scene.shows("Ready", "False")
    scene.tells("redis", redis.address, scene.key())
    scene.stays(3, seconds=7)
    scene.fill(25, redis=RedisServer(scene.bed, port=redis.port))
    scene.settles(5)
    scene.shows("Ready", "True")


def test_a_frozen_server_holds_the_count_and_delays_no_other_object(scene):
    redis = RedisServer(scene.bed)
    scaled_to_three(scene, redis, pollingInterval=1, cooldownPeriod=1, advanced=QUICK_DOWN)
    redis.process.signal(signal.SIGSTOP)
    scene.deployment(0, name="other")
    scene.fill(10)
    scene.scaled_object(name="other")
    scene.reaches(2, lambda: scene.replicas("other"))
    scene.shows("Ready", "False")
    scene.tells("redis", redis.address, scene.key())
    scene.stays(3)
    redis.process.signal(signal.SIGCONT)
    scene.fill(25, redis=redis)
    scene.reaches(5)
    scene.shows("Ready", "True")


def test_a_silently_dead_connection_is_replaced(scene):
    with Relay(scene.redis.port) as relay:
        scene.deployment(0)
        scene.scaled_object(scene.list_trigger(address=relay.address), pollingInterval=1)
        scene.shows("Ready", "True")
        relay.silence()
        scene.fill(15)
        scene.reaches(3)


def test_a_frozen_server_is_noticed_though_nothing_is_polled(scene):
    redis = RedisServer(scene.bed)
    scaled_to_three(scene, redis)
    scene.shows("Ready", "True")
    redis.process.signal(signal.SIGSTOP)
    scene.reaches("False", lambda: scene.condition("Ready")["status"], within=BEFORE_THE_NEXT_POLL)
    scene.tells("no answer within 3 s")


def test_an_idle_timeout_is_not_a_failure(scene):
    redis = RedisServer(scene.bed)
    scaled_to_three(scene, redis)
    redis.call("CONFIG", "SET", "timeout", 2)
    earlier = redis.statistic("total_connections_received")
    scene.reaches(True, lambda: redis.statistic("total_connections_received") >= earlier + 2)
    scene.fill(25, redis=redis)
    scene.reaches(5, within=BEFORE_THE_NEXT_POLL)
    assert not scene.controller.logs(level="warning") + scene.controller.logs(level="error")
