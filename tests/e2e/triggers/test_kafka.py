"""The kafka trigger: lag, sharing, moving brokers and faults."""

import time

import pytest

from support.cases import expect
from support.kafka_front import (
    API_VERSIONS,
    FIND_COORDINATOR,
    LEFT_OUT,
    LIST_OFFSETS,
    METADATA,
    OFFSET_FETCH,
    KafkaFront,
)
from support.manifests import QUICK_DOWN
from support.queues import WatchedQueue
from support.relay import Relay

NOT_COORDINATOR, TOPIC_AUTHORIZATION_FAILED, GROUP_AUTHORIZATION_FAILED = 16, 29, 30
UNKNOWN_PARTITION, LEADER_NOT_AVAILABLE, NOT_LEADER, STORAGE_ERROR = 3, 5, 6, 56


@pytest.fixture
def scene(kafka_scene):
    return kafka_scene


def scaled_to_three(scene, kafka, **metadata):
    scene.deployment(0)
    kafka.put(30)
    scene.scaled_object(kafka.trigger(**metadata), cooldownPeriod=1, advanced=QUICK_DOWN)
    scene.reaches(3)


def test_follows_the_lag_up_to_the_cap_and_back_to_zero(scene, kafka):
    group = "größe a/b"
    kafka.create_topic("three", partitions=3)
    kafka.commit(0, 0, 0, topic="three", group=group)
    scene.deployment(0)
    trigger = kafka.trigger("three", consumerGroup=group, offsetResetPolicy=None)
    scene.scaled_object(trigger, cooldownPeriod=1, advanced=QUICK_DOWN)
    queue = WatchedQueue(scene, trigger)
    scene.shows("Active", "False")
    for partition in range(3):
        kafka.put(13, "three", partition)
    scene.settles(3)
    kafka.commit(13, 13, 2, topic="three", group=group)
    scene.reaches(2)
    scene.reaches((11, None, 39, True, 3), lambda: queue("lengthIncludesTaken", "mostConsumers"))
    kafka.commit(13, 13, 13, topic="three", group=group)
    scene.reaches(0)


def test_expired_messages_are_no_lag_under_earliest(scene, kafka):
    # The mock keeps 5 MiB of a partition.
    kafka.put(9, size=900_000)
    kept = 9 - kafka.log_start()
    assert kept < 9
    scene.deployment(0)
    scene.scaled_object(kafka.trigger(lagThreshold="1", allowIdleConsumers="true"))
    scene.settles(kept)


def test_without_a_topic_only_the_groups_own_topics_count(scene, kafka):
    kafka.create_topic("other")
    kafka.put(50, "other")
    kafka.put(25)
    scene.deployment(0)
    scene.scaled_object(kafka.trigger(None))
    scene.shows("Ready", "True")
    scene.stays(0)
    kafka.commit(5)
    scene.settles(2)


def test_partition_limitation(scene, kafka):
    for partition in range(4):
        kafka.put(7, partition=partition)
    scene.deployment(0)
    scene.scaled_object(kafka.trigger(partitionLimitation="1,3-5"))
    scene.settles(2)
    scene.patch({"spec": {"triggers": [kafka.trigger(partitionLimitation="20-30")]}})
    scene.tells("partitionLimitation names no partition")


def test_a_stuck_partition_keeps_one_replica(scene, kafka):
    kafka.put(30)
    kafka.commit(0)
    scene.deployment(0)
    trigger = kafka.trigger(excludePersistentLag="true")
    scene.scaled_object(trigger, pollingInterval=2, cooldownPeriod=1, advanced=QUICK_DOWN)
    scene.reaches(True, lambda: (0, 3) in scene.scalings())
    scene.settles(1)


def test_partitions_that_never_get_a_commit_keep_one_replica(scene, kafka):
    for partition in range(4):
        kafka.put(10, partition=partition)
    scene.deployment(0)
    trigger = kafka.trigger(excludePersistentLag="true")
    scene.scaled_object(trigger, pollingInterval=2, cooldownPeriod=1, advanced=QUICK_DOWN)
    scene.reaches(True, lambda: (0, 4) in scene.scalings())
    scene.settles(1)


def test_a_huge_lag_gets_a_consumer_for_every_partition(scene, kafka):
    kafka.create_topic("wide", partitions=24)
    kafka.put(1000, "wide")
    scene.deployment(22)
    scene.scaled_object(kafka.trigger("wide"))
    scene.settles(24)


def missing(scene):
    return scene.condition("MetricsMissing").get("message", "")


def follows_all_but_partition_one(scene, kafka, spoil, mend, **metadata):
    """Partition 1 holds the lag of two of the three replicas."""
    kafka.commit(0, 0, 0)
    kafka.put(10, partition=0)
    kafka.put(20, partition=1)
    scene.deployment(0)
    scene.scaled_object(kafka.trigger(**metadata), cooldownPeriod=1, advanced=QUICK_DOWN)
    scene.reaches(3)
    spoil()
    scene.reaches(True, lambda: 'partition 1 of topic "jobs":' in missing(scene))
    kafka.commit(10)
    scene.stays(3)
    kafka.put(50, partition=2)
    scene.reaches(5)
    assert scene.condition("Ready")["status"] == "True"
    mend()
    scene.reaches(7)
    scene.reaches("", lambda: missing(scene))
    assert all(to > before for before, to in scene.scalings())


@pytest.mark.parametrize(
    ("request_kind", "fault"),
    [
        pytest.param(LIST_OFFSETS, LEFT_OUT, id="end-left-out"),
        pytest.param(LIST_OFFSETS, STORAGE_ERROR, id="storage-error"),
        pytest.param(LIST_OFFSETS, NOT_LEADER, id="not-leader"),
        pytest.param(LIST_OFFSETS, LEADER_NOT_AVAILABLE, id="leader-not-available"),
        pytest.param(OFFSET_FETCH, LEFT_OUT, id="commit-left-out"),
        pytest.param(OFFSET_FETCH, UNKNOWN_PARTITION, id="commit-refused"),
    ],
)
def test_one_partition_without_offsets_holds_up_no_other(scene, kafka, request_kind, fault):
    with KafkaFront(kafka) as front:

        def spoil():
            front.faults[request_kind] = {1: fault}

        follows_all_but_partition_one(scene, kafka, spoil, front.faults.clear, bootstrapServers=front.address)


@pytest.mark.parametrize("leader", [-1, 3], ids=["none", "down"])
def test_one_partition_without_a_working_leader_holds_up_no_other(scene, kafka_trio, leader):
    kafka = kafka_trio
    kafka.create_topic(partitions=8)
    kafka.control("coordinator_set", "group", "workers", 1)
    for partition in range(8):
        kafka.control("partition_set_leader", "jobs", partition, 3 if partition == 1 else 1)

    def spoil():
        kafka.control("partition_set_leader", "jobs", 1, leader)
        kafka.control("broker_set_down", 3)

    follows_all_but_partition_one(scene, kafka, spoil, lambda: kafka.control("partition_set_leader", "jobs", 1, 1))


def test_a_missing_topic_holds_the_count_and_is_not_created(scene, kafka):
    scene.deployment(2)
    scene.scaled_object(kafka.trigger("later"), cooldownPeriod=1, advanced=QUICK_DOWN)
    scene.tells("kafka", kafka.address, '"later" does not exist')
    scene.stays(2)
    assert kafka.topics() == {"jobs"}
    kafka.create_topic("later")
    kafka.put(40, "later")
    scene.reaches(4)


def test_objects_share_one_client_that_only_reads(scene, kafka):
    names = [f"worker-{number}" for number in range(30)]
    with KafkaFront(kafka) as front:
        for name in names:
            kafka.create_topic(name)
            scene.deployment(0, name=name)
            scene.scaled_object(kafka.trigger(name, bootstrapServers=front.address, consumerGroup=name), name=name)
        for name in names:
            scene.shows("Ready", "True", name=name)
        earlier, began = front.requests.total(), time.monotonic()
        scene.stays(0, lambda: scene.replicas(names[0]), seconds=5)
        assert front.requests.total() - earlier < len(names) * (time.monotonic() - began) * 0.8
        kafka.put(20, names[-1])
        scene.reaches(2, lambda: scene.replicas(names[-1]))
        assert front.connections <= 3
        assert set(front.requests) == {API_VERSIONS, METADATA, FIND_COORDINATOR, OFFSET_FETCH, LIST_OFFSETS}


def test_moved_leaders_and_coordinators_are_followed(scene, kafka_trio):
    kafka = kafka_trio
    kafka.create_topic()
    kafka.control("coordinator_set", "group", "workers", 1)
    scaled_to_three(scene, kafka)
    kafka.control("coordinator_set", "group", "workers", 2)
    kafka.refuse(OFFSET_FETCH, NOT_COORDINATOR)
    kafka.put(10)
    scene.reaches(4)
    for partition in range(8):
        kafka.control("partition_set_leader", "jobs", partition, 3)
    kafka.control("broker_set_down", 1)
    kafka.put(10)
    scene.reaches(5)
    scene.shows("Ready", "True")


@pytest.mark.parametrize(
    ("request_kind", "code", "words"),
    [(OFFSET_FETCH, GROUP_AUTHORIZATION_FAILED, "group"), (LIST_OFFSETS, TOPIC_AUTHORIZATION_FAILED, "topic")],
    ids=["group", "topic"],
)
def test_a_refusal_holds_the_count(scene, kafka, request_kind, code, words):
    scaled_to_three(scene, kafka)
    kafka.refuse(request_kind, code, times=1000)
    scene.tells(f"{words} authorization failed")
    scene.stays(3)
    kafka.control("clear_request_errors", request_kind)
    scene.shows("Ready", "True")


def test_a_dead_cluster_holds_the_count_and_logs_only_through_spate(scene, kafka):
    scaled_to_three(scene, kafka)
    kafka.control("broker_set_down", 1)
    scene.tells("kafka", kafka.address, "connection refused")
    scene.stays(3)
    kafka.control("broker_set_up", 1)
    kafka.put(20)
    scene.reaches(5)
    assert len(scene.controller.logs()) == len(scene.controller.process.stderr().splitlines())


def test_a_silent_cluster_holds_the_count_and_delays_no_other(scene, kafka, kafka_trio):
    scaled_to_three(scene, kafka)
    kafka.control("broker_set_rtt", 1, 600_000)
    kafka_trio.create_topic()
    kafka_trio.put(20)
    scene.deployment(0, name="other")
    scene.scaled_object(kafka_trio.trigger(), name="other")
    scene.reaches(2, lambda: scene.replicas("other"))
    scene.tells("no answer within")
    scene.stays(3)
    kafka.control("broker_set_rtt", 1, 0)
    scene.shows("Ready", "True")


def test_a_silently_dead_connection_is_replaced(scene, kafka):
    with KafkaFront(kafka) as front, Relay(front.port) as relay:
        front.port = relay.port
        scaled_to_three(scene, kafka, bootstrapServers=relay.address)
        relay.silence()
        kafka.put(20)
        scene.reaches(5)


def test_apache_kafka_sums_a_list_of_topics(scene, kafka):
    kafka.create_topic("other")
    kafka.put(30)
    kafka.put(20, "other")

    def trigger(topics):
        return kafka.trigger(topics, allowIdleConsumers="true") | {"type": "apache-kafka"}

    expect(scene, {"both": (trigger("jobs, other"), 5), "typo": (trigger("jobs,otter"), '"otter" does not exist')})
