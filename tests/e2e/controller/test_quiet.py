"""What spate costs the API server and the log when little happens."""

import time
from pathlib import Path

from support.servers.redis import RedisServer
from support.spate import LOADED_LIBRARIES


def status_writes(scene):
    return [r for r in scene.requests() if r["verb"] != "get" and r.get("objectRef", {}).get("subresource") == "status"]


def test_no_request_is_made_at_rest(scene):
    scene.fill(5)
    scene.deployment(0)
    scene.scaled_object(pollingInterval=1)
    scene.deployment(0, name="idle")
    scene.scaled_object(scene.list_trigger("empty"), name="idle")
    scene.shows("Active", "True")
    scene.shows("Active", "False", name="idle")
    scene.stays(1, seconds=6)
    earlier = len(scene.requests())
    assert earlier > 0
    scene.stays([], lambda: [(r["verb"], r["requestURI"]) for r in scene.requests()[earlier:]], seconds=18)


def test_a_flickering_queue_costs_few_writes(scene):
    scene.deployment(0)
    scene.fill(1)
    scene.scaled_object()
    scene.shows("Active", "True")
    scene.stays(1)
    earlier_writes, earlier_requests = len(status_writes(scene)), len(scene.requests())
    assert earlier_writes > 0
    for flicker in range(60):
        scene.fill(flicker % 2)
        time.sleep(0.25)
    assert len(status_writes(scene)) - earlier_writes <= 4
    assert len(scene.requests()) - earlier_requests <= 8
    scene.reaches([(0, 1)], scene.scalings)


def test_status_is_written_after_the_scale_and_not_ahead_of_it(scene):
    scene.deployment(0)
    scene.scaled_object()
    scene.shows("Active", "False")
    scene.stays(0)
    earlier = len(scene.requests())
    scene.fill(5)
    scene.shows("Active", "True")

    def subresources_written():
        records = sorted(scene.requests()[earlier:], key=lambda record: record["requestReceivedTimestamp"])
        return [r["objectRef"].get("subresource") for r in records if r["verb"] in ("patch", "update")][:2]

    scene.reaches(["scale", "status"], subresources_written)


def test_a_lasting_error_is_not_logged_at_every_try(scene):
    redis = RedisServer(scene.bed)
    redis.process.kill()
    scene.deployment(1)
    scene.scaled_object(scene.list_trigger(address=redis.address), pollingInterval=1)
    scene.shows("Ready", "False")
    scene.stays(1, seconds=12)
    assert 1 <= sum(redis.address in str(record) for record in scene.controller.logs()) <= 3


def test_sources_that_are_not_in_use_add_no_thread_connection_or_library(scene):
    scene.deployment(0)
    scene.fill(15)
    scene.scaled_object()
    scene.reaches(3)
    process = Path("/proc", str(scene.controller.process.pid))

    def threads_and_sockets():
        sockets = [file for file in (process / "fd").iterdir() if str(file.readlink()).startswith("socket:")]
        return len(list((process / "task").iterdir())), len(sockets)

    # The loop and the log; the health and live ports, the API server and Redis.
    scene.reaches((2, 4), threads_and_sockets)
    assert not scene.controller.libraries() & LOADED_LIBRARIES.keys()
