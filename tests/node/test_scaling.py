"""Deployments whose pods work off a real Redis."""

from support.manifests import QUICK_DOWN

COST = "controller.kubernetes.io/pod-deletion-cost"


def test_a_pod_starts_for_the_items_takes_them_and_goes(scene):
    scene.deployment(**scene.redis_client("list-worker.sh", scene.key()))
    scene.scaled_object(cooldownPeriod=5)
    scene.reaches({"app": "Idle"}, scene.live_states)
    assert not scene.pods_of()

    scene.fill(5)
    scene.reaches(1, lambda: len(scene.pods_of()))
    (pod,) = scene.pods_of()
    scene.reaches(5, lambda: scene.redis.call("LLEN", f"done:{pod}"))
    scene.reaches({}, scene.pods_of)
    scene.reaches({"app": "Idle"}, scene.live_states)


def test_a_scale_in_removes_the_idle_pod_and_waits_for_the_busy_one(scene):
    redis, stream = scene.redis, scene.key("stream")

    def entries_taken():
        return {consumer: entry for entry, consumer, *_ in redis.call("XPENDING", stream, "workers", "-", "+", 10)}

    redis.call("XGROUP", "CREATE", stream, "workers", 0, "MKSTREAM")
    redis.put_entries(stream, 2)
    scene.deployment(**scene.redis_client("stream-worker.sh", stream))
    # The list keeps both replicas until each has its entry.
    scene.fill(10)
    lag = redis.stream_trigger(stream, consumerGroup="workers", lagCount="1")
    scene.scaled_object(lag, scene.list_trigger(), cooldownPeriod=1, advanced=QUICK_DOWN)
    scene.reaches((2, 2), lambda: (len(entries_taken()), scene.ready_pods()))
    scene.fill(0)
    scene.reaches({"app": "Busy"}, scene.live_states)
    assert scene.replicas() == 2

    # Left to itself, Kubernetes would tend to keep the pod that started first.
    (idle, first_entry), (busy, second_entry) = entries_taken().items()
    changes = scene.cluster.watch(scene.path("v1", "Pod", "").rstrip("/"))
    redis.call("XACK", stream, "workers", first_entry)
    scene.reaches([busy], lambda: list(scene.pods_of()))
    removed = next(pod["metadata"] for change, pod in changes if change == "DELETED")
    kept = scene.pods_of()[busy]["metadata"]
    assert removed["name"] == idle and "deletionTimestamp" not in kept
    assert int(removed["annotations"][COST]) < int(kept.get("annotations", {}).get(COST, 0))

    redis.call("XACK", stream, "workers", second_entry)
    scene.reaches(0)
