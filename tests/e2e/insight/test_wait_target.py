"""An object with a wait target, on a real Redis stream: under `spate run`, and on a cluster under both drivers."""

import re

import pytest
import yaml

from support.hpa_driver import HpaDriver
from support.live import Live, series
from support.node import PENDING_LABEL, set_pod_phase
from support.rollouts import Rollout
from support.spate import ROOT
from support.wait import reaches, until

TARGET = "spate.sh/target-wait"
ITEM_TIME = "spate.sh/item-time"
CPU = {"type": "cpu", "metricType": "Utilization", "metadata": {"value": "60"}}


class Stream:
    """A stream with the consumer group `workers`."""

    def __init__(self, redis, key):
        self.redis, self.key = redis, key
        self.trigger = redis.stream_trigger(key, consumerGroup="workers", lagCount="10")
        self.taken = {}
        redis.call("XGROUP", "CREATE", key, "workers", 0, "MKSTREAM")

    def put(self, count):
        return self.redis.put_entries(self.key, count)

    def unfinished(self):
        fields = self.redis.call("XINFO", "GROUPS", self.key)[0]
        return fields[fields.index("lag") + 1] + fields[fields.index("pending") + 1]

    def work(self, consumers):
        """Finishes the entries that were taken at the last call, and takes one more for each consumer."""
        if self.taken:
            self.redis.call("XACK", self.key, "workers", *self.taken.values())
        self.taken = {}
        for name in consumers:
            found = self.redis.call("XREADGROUP", "GROUP", "workers", name, "COUNT", 1, "STREAMS", self.key, ">")
            if found:
                self.taken[name] = found[0][1][0][0]


def detail(live, namespace, name="app"):
    return live.get(f"objects/ScaledObject/{namespace}/{name}")


def annotated(wait="5s", item=None):
    return {"annotations": {TARGET: wait} | ({ITEM_TIME: item} if item else {})}


def test_the_example_learns_its_item_time_and_goes_back_to_zero_with_nothing_lost(bed, spate, start, redis, worker):
    stream = Stream(redis, worker.key("orders"))
    example = (ROOT / "examples/wait-target.yaml").read_text().replace("127.0.0.1:6379", redis.address)
    # The backlog is there first, so the replica of the manifest's count must not be taken for one that has work.
    ids = stream.put(80)
    run = start([*yaml.safe_load_all(example.replace("orders", stream.key)), *worker("plain")])

    def has_learnt():
        """Keeps the backlog up, because the workers may be through with it before spate has read it twice."""
        ids.extend(stream.put(max(40 - stream.unfinished(), 0)))
        wait = detail(run.live, "default", "packer")["wait"] or {}
        return (wait.get("itemTimeFrom"), wait.get("release")) == ("Counters", "KnownIdle")

    until(has_learnt, "item time")
    told = spate.call("explain", "packer").stdout
    assert re.search(r"\nWait target\n  Expected wait: .* 5 s\.\n", told), told
    assert "measured from the items that came and went" in told and "Needed: " in told
    assert "against a target of 10" not in told
    assert series(run, "spate_wait_target_seconds") == [5]
    assert series(run, "spate_wait_item_seconds", scaledObject="packer")[0] > 0
    assert detail(run.live, "default", "plain")["wait"] is None

    # The manifest leaves the window and the cooldown at 300 s, which is far more than this waits.
    until(lambda: run.logs(msg="scaled", object="default.packer", to=0), "scale-in to zero")
    first = run.logs(msg="scaled", object="default.packer")[0]
    assert (first["from"], first["to"]) == (0, 8)
    reaches(sorted(ids), lambda: sorted(re.findall(r"finished order (\S+)", run.process.stdout())))
    assert stream.unfinished() == 0


@pytest.mark.parametrize("driver", ["direct", "hpa"])
def test_on_a_cluster_it_scales_out_and_back_to_zero_with_no_hpa(bare_scene, driver):
    scene, hpa_driver = bare_scene, HpaDriver(bare_scene)
    stream = Stream(scene.redis, scene.key())
    scene.deployment()
    scene.scaled_object(stream.trigger, metadata=annotated(item="200ms"), maxReplicaCount=4)
    hpa_driver.start() if driver == "hpa" else scene.start_spate()
    live = Live(scene.controller)
    stream.put(100)
    until(lambda: scene.replicas() > 1, "scale-out")
    assert hpa_driver.hpas() == {}

    def work():
        pods = [pod for pod in scene.items("v1", "Pod") if pod["status"]["phase"] == "Running"]
        stream.work(pod["metadata"]["name"] for pod in pods)
        return stream.unfinished()

    reaches(0, work)
    scene.reaches(0)
    seen = detail(live, scene.namespace)
    assert seen["wait"]["startMeasured"] and seen["triggers"][0]["queue"]["arrivals"] == 100
    assert "5 min" not in " ".join(seen["explanation"]["why"] + seen["explanation"]["wait"])
    assert series(scene.controller, "spate_wait_start_seconds", namespace=scene.namespace)
    assert hpa_driver.hpas() == {}


def test_the_hpa_goes_with_the_annotation_and_stays_for_a_cpu_trigger(bare_scene):
    scene, driver = bare_scene, HpaDriver(bare_scene)
    stream = Stream(scene.redis, scene.key())
    scene.deployment(resources={"requests": {"cpu": "100m"}})
    scene.scaled_object(stream.trigger, metadata=annotated(item="1s"), maxReplicaCount=6)
    driver.start()
    scene.shows("Ready", "True")
    assert driver.hpas() == {}

    scene.patch({"metadata": {"annotations": {TARGET: None}}})
    assert driver.hpa()["spec"]["minReplicas"] == 1
    scene.patch({"metadata": annotated()})
    scene.reaches({}, driver.hpas)

    scene.patch({"spec": {"triggers": [stream.trigger, CPU]}})
    assert driver.hpa()["spec"]["minReplicas"] == 1
    stream.put(200)
    scene.reaches(6, lambda: driver.hpa()["spec"]["minReplicas"])


def test_a_custom_kind_has_its_ready_pods_counted(scene):
    rollout = Rollout(scene, replicas=2)
    rollout.set_status(replicas=2, HPAReplicas=2, selector="colour=blue")
    rollout.add_pod("blue-0", "blue")
    rollout.add_pod("blue-1", "blue", pending=True)
    scene.scaled_object(scaleTargetRef=rollout.reference, metadata=annotated(), minReplicaCount=2)
    live = Live(scene.controller)
    reaches(1, lambda: detail(live, scene.namespace).get("ready"))


def test_the_grace_period_decides_whether_spare_replicas_go_early(scene):
    scene.deployment()
    scene.fill(3)
    scene.scaled_object(metadata=annotated("5m", item="10s"))
    live = Live(scene.controller)

    def release():
        return (detail(live, scene.namespace).get("wait") or {}).get("release")

    reaches("AfterWindow", release)
    assert "terminationGracePeriodSeconds to at least 40" in detail(live, scene.namespace)["explanation"]["wait"][-1]
    scene.cluster.call("PATCH", scene.target, {"spec": {"template": {"spec": {"terminationGracePeriodSeconds": 60}}}})
    reaches("BriefItems", release)


def test_pods_that_start_too_slowly_are_named_as_the_reason_for_a_missed_target(scene):
    scene.deployment(pod_labels={PENDING_LABEL: "true"})
    scene.fill(2)
    scene.scaled_object(metadata=annotated("500ms", item="1s"))
    live = Live(scene.controller)
    until(lambda: scene.pods("Pending"), "pod")
    scene.stays(0, lambda: scene.pods("Running"), seconds=1)
    set_pod_phase(scene.cluster, scene.items("v1", "Pod")[0], "Running")

    reaches({"app": "MissingTarget"}, live.states)
    seen = detail(live, scene.namespace)
    assert seen["trouble"] and "an item may wait only 500 ms" in seen["explanation"]["summary"]
    assert "MissingTarget" in [decision["state"] for decision in seen["decisions"]]
    assert series(scene.controller, "spate_wait_obstacle", obstacle="SlowStart") == [1]
    assert series(scene.controller, "keda_scaled_object_errors_total") == [0]
