"""Replica-hours, idle shares and waits, and `spate record` from the running spate."""

import csv
import json
import re

import pytest

from support.jobs import scaled_job
from support.live import Live, series
from support.spate import ROOT
from support.wait import reaches, until

WORKER = "objects/ScaledObject/default/worker"


@pytest.fixture
def example(bed, redis):
    """The tutorial's workers, which take 0.4 s for an item, on a list of this test's own."""
    text = (ROOT / "examples/redis-queue.yaml").read_text().replace("127.0.0.1:6379", redis.address)
    text = text.replace("blpop jobs", f"blpop {bed.dir.name}").replace("listName: jobs", f"listName: {bed.dir.name}")
    return bed.write("worker.yaml", text.replace("maxReplicaCount: 20", "maxReplicaCount: 4"))


def rows_of(trace):
    return list(csv.DictReader(line for line in trace.splitlines() if not line.startswith("#")))


def test_a_burst_is_charted_measured_recorded_and_simulated(bed, spate, spate_run, redis, example):
    run = spate_run(example, listen=True)
    live = Live(run)
    reaches({"worker": "Idle"}, live.states)
    assert series(run, "spate_items_total") == [0]
    refused = spate.call("record", "worker")
    assert (refused.returncode, refused.stdout) == (1, "") and "no item has arrived" in refused.stderr

    redis.set_length(bed.dir.name, 60)
    until(lambda: run.logs(msg="scaled", to=0), "return to zero")
    assert max(point[1] for point in live.get(f"{WORKER}/history")["points"]) == 60
    usage = live.get(WORKER)["usage"]
    assert usage["items"] == pytest.approx(60, abs=6) == series(run, "spate_items_total")[0]
    # Four workers need at least 6 s, and the last item waits for all but the last round.
    assert usage["replicaHours"] >= 60 * 0.4 / 3600 and 0 < usage["idleShare"] < 1
    assert 5 <= usage["longestWaitSeconds"] > usage["meanWaitSeconds"] >= 2
    assert "replicaHours" not in usage["estimated"] and {"items", "idleShare"} <= set(usage["estimated"])
    header, row = (re.split(r" {3,}", line) for line in spate.call("status", "-owide").stdout.splitlines())
    cells = dict(zip(header, row, strict=False))
    assert re.fullmatch(r"\d\.\d\d ~\d+% ~[\d.]+s", f"{cells['REPLICA-HOURS']} {cells['IDLE']} {cells['MEAN WAIT']}")

    trace = spate.call("record", "deploy/worker").stdout
    assert max(float(row["items"]) for row in rows_of(trace)) >= 60
    assert "estimated" in trace and float(re.search(r"# item-time: ([\d.]+)s", trace)[1]) >= 0.35
    simulated = spate.call("simulate", example, "--load", bed.write("trace.csv", trace), "-o", "json")
    assert json.loads(simulated.stdout)["variants"][0]["peak_replicas"] == 4


def test_items_that_waiting_workers_take_at_once_are_counted(bed, spate_run, redis, example):
    example.write_text(example.read_text().replace("cooldownPeriod: 2", "minReplicaCount: 4"))
    run = spate_run(example, listen=True)
    until(lambda: Live(run).get(WORKER).get("ready") == 4 and series(run, "spate_items_basis"), "a reading")
    for count in range(1, 6):
        redis.call("RPUSH", bed.dir.name, count)
        until(lambda count=count: series(run, "spate_items_total")[0] >= count - 0.5, "the item")
    assert series(run, "spate_items_total")[0] < 10


def test_a_scaled_jobs_backlog_is_recorded_with_the_time_that_a_job_takes(bed, spate, start, redis):
    redis.set_length(bed.dir.name, 12)
    trigger = redis.trigger(bed.dir.name)
    trigger["metadata"]["listLength"] = "1"
    script = f"redis-cli -u redis://{redis.address} lpop {bed.dir.name}; sleep 0.3"
    job = scaled_job(trigger, container={"command": ["bash", "-c", script]}, maxReplicaCount=4)
    live = start([job]).live
    until(lambda: redis.call("LLEN", bed.dir.name) == 0, "an empty list")
    reaches({"app": "Idle"}, live.states)
    usage = live.get("objects/ScaledJob/default/app")["usage"]
    assert usage["items"] == pytest.approx(12, abs=4) and usage["replicaHours"] >= 12 * 0.3 / 3600
    assert usage["idleShare"] is None and usage["longestWaitSeconds"] >= 0.3
    trace = spate.call("record", "sj/app").stdout
    assert float(rows_of(trace)[0]["items"]) >= 12
    assert float(re.search(r"# item-time: ([\d.]+)s", trace)[1]) >= 0.15


def test_the_most_costly_come_first_and_the_workload_is_found_by_name(spate, start, worker, redis):
    manifests = [*worker("a-small"), *worker("b-none"), *worker("c-large")]
    manifests[5]["metadata"]["name"] = "by-queue"
    redis.set_length(worker.key("a-small"), 1)
    redis.set_length(worker.key("c-large"), 6)
    live = start(manifests).live

    def names(query):
        return [row["name"] for row in live.get(f"objects?{query}")["items"]]

    reaches(["by-queue", "a-small", "b-none"], lambda: names("sort=replicaHours"))
    assert names("sort=replicaHours&offset=1&limit=1") == ["a-small"]
    assert names("sort=wait")[-1] == names("sort=idle&state=Idle")[0] == "b-none"
    assert (names("q=C-LARGE"), names("q=redis+small")) == (["by-queue"], ["a-small"])
    assert live.ask("/api/v1/objects?sort=size")[0] == 400
    listed = spate.call("status", "--sort-by=replica-hours", "--no-headers").stdout
    assert [line.split()[0] for line in listed.splitlines()] == ["by-queue", "a-small", "b-none"]


def test_record_says_why_it_cannot(spate, start, worker):
    manifests = worker("office")
    hours = {"timezone": "UTC", "start": "0 8 * * *", "end": "0 9 * * *", "desiredReplicas": "1"}
    manifests[1]["spec"]["triggers"] = [{"type": "cron", "metadata": hours}]
    live = start(manifests).live
    until(lambda: live.get("objects/ScaledObject/default/office").get("usage"), "usage")
    assert live.get("objects")["items"][0]["usage"]["items"] is None
    for arguments, code, words in [
        (["office"], 1, "give --prometheus URL and the --counter"),
        (["ofice"], 1, 'did you mean "office"?'),
        (["office", "--last=2d"], 1, "remembers only 24 h"),
        (["office", "--last=5"], 1, "--last must be a time such as"),
        (["office", "--last", "d"], 1, "--last must be a time such as"),
        (["office", "--counter=a"], 1, "need --prometheus"),
        ([], 2, "give the NAME"),
    ]:
        result = spate.call("record", *arguments)
        assert (result.returncode, result.stdout) == (code, "") and words in result.stderr, result.stderr


def test_a_stream_is_counted_exactly_on_a_cluster(scene):
    stream = scene.key("orders")
    scene.redis.call("XGROUP", "CREATE", stream, "workers", 0, "MKSTREAM")

    def finish(count):
        scene.redis.put_entries(stream, count)
        scene.redis.call("XREADGROUP", "GROUP", "workers", "one", "NOACK", "STREAMS", stream, ">")

    finish(1000)
    scene.deployment(1)
    scene.scaled_object(scene.redis.stream_trigger(stream, consumerGroup="workers", lagCount="5"), minReplicaCount=1)
    until(lambda: series(scene.controller, "spate_items_basis", basis="Counter"), "a reading")
    finish(37)
    reaches([37], lambda: series(scene.controller, "spate_items_total"))
    result = scene.spate.call("record", "app", "--kubeconfig", scene.kubeconfig, "-n", scene.namespace)
    assert sum(float(row["items"]) for row in rows_of(result.stdout)) == 37, result.stderr
    assert "estimated" not in result.stdout


def test_a_shadow_measures_the_real_replicas_and_not_those_that_it_would_have(bare_scene):
    scene = bare_scene
    scene.deployment(0)
    scene.fill(15)
    scene.scaled_object(scene.list_trigger())
    live = Live(scene.start_spate("--shadow"))

    def row():
        return live.get(f"objects/ScaledObject/{scene.namespace}/app")

    until(lambda: row().get("current"), "replicas that spate would have")
    seconds = row()["usage"]["seconds"]
    until(lambda: row()["usage"]["seconds"] > seconds + 0.1, "some time")
    assert (row()["usage"]["replicaHours"], row()["usage"]["items"]) == (0, 15)
