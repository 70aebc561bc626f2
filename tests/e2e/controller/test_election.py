"""Of several replicas one acts, and another goes on when it stops, dies, freezes or is cut off."""

import signal
import time
from datetime import datetime

import pytest

from support.api_proxy import ApiProxy, Refusal
from support.hpa_driver import HpaDriver
from support.jobs import Jobs
from support.manifests import QUICK_DOWN

LEASE = "coordination.k8s.io/v1", "Lease", "spate"


@pytest.fixture
def scene(bare_scene):
    bare_scene.deployment(0)
    bare_scene.fill(10)
    bare_scene.scaled_object(advanced=QUICK_DOWN, cooldownPeriod=1)
    return bare_scene


def start(scene, name, *flags):
    return scene.start_spate("--leader-elect", *flags, env={"POD_NAME": name})


def holder(scene):
    return scene.cluster.get(scene.path(*LEASE))["spec"].get("holderIdentity", "")


def start_pair(scene):
    leader = start(scene, "one")
    scene.reaches(2)
    standby = start(scene, "two")
    scene.reaches(True, lambda: bool(standby.logs(msg="standing by")))
    return leader, standby


def changes(instance):
    return [(line["from"], line["to"]) for line in instance.logs(msg="scaled")]


@pytest.mark.parametrize("ending", ["stop", "crash"])
def test_the_standby_goes_on_from_the_same_count_without_listing_again(scene, ending):
    leader, standby = start_pair(scene)
    scene.fill(15)
    scene.reaches([(0, 2), (2, 3)], lambda: changes(leader))
    assert changes(standby) == []
    before = len(scene.requests())
    getattr(leader, ending)()
    scene.fill(20)
    scene.settles([(3, 4)], lambda: changes(standby))
    assert holder(scene).startswith("two_")
    assert [r["requestURI"] for r in scene.requests()[before:] if r["verb"] == "list"] == []


def test_a_standby_reads_no_trigger_and_writes_nothing(scene):
    leader = start(scene, "one")
    scene.shows("Active", "True")
    with ApiProxy(scene.cluster, scene.token) as proxy:
        scene.write_kubeconfig(cluster={"server": proxy.url})
        standby = start(scene, "two")
        scene.deployment(0, "wrong")
        scene.scaled_object(scene.list_trigger(address="127.0.0.1:1", colour="red"), name="wrong")
        scene.shows("Ready", "False", name="wrong")
        scene.reaches(True, lambda: bool(leader.logs(msg="not ready")))
        scene.stays([], lambda: [r for r in proxy.requests if r.method != "GET"])
        assert standby.logs(level="warning") + standby.logs(level="error") == []
        standby.stop()


def test_a_clean_stop_frees_the_lease_and_refreshes_last_active_time(scene):
    leader = start(scene, "one")
    scene.shows("Active", "True")
    first = scene.status()["lastActiveTime"]
    time.sleep(2)
    leader.stop()
    assert holder(scene) == ""
    gained = datetime.fromisoformat(scene.status()["lastActiveTime"]) - datetime.fromisoformat(first)
    assert gained.total_seconds() >= 2


def test_a_replica_that_lost_its_node_comes_back_under_the_same_name(scene):
    start(scene, "one")
    scene.reaches(2)
    old = holder(scene)
    scene.controller.crash()
    start(scene, "one")
    scene.fill(15)
    scene.reaches([(2, 3)], scene.scalings)
    assert holder(scene).startswith("one_") and holder(scene) != old


def test_a_leader_that_was_frozen_does_not_undo_its_successors_work(scene):
    leader, standby = start_pair(scene)
    leader.process.signal(signal.SIGSTOP)
    try:
        # An edit that only the successor knows of: by the old one, the count would go back to 2.
        scene.patch({"spec": {"minReplicaCount": 7}})
        scene.reaches(7)
    finally:
        leader.process.signal(signal.SIGCONT)
    scene.reaches(True, lambda: bool(leader.logs(msg="standing by")))
    scene.stays(7)
    assert changes(leader) == [(0, 2)]
    standby.stop()
    scene.fill(40)
    scene.reaches([(0, 2), (7, 8)], lambda: changes(leader))


def test_a_leader_that_cannot_renew_stops_writing_and_goes_on_when_it_can(scene):
    with ApiProxy(scene.cluster, scene.token) as proxy:
        scene.write_kubeconfig(cluster={"server": proxy.url})
        leader = start(scene, "one")
        scene.reaches(2)
        proxy.refuse = lambda request: Refusal(503, "ServiceUnavailable") if "/leases" in request.path else None
        time.sleep(6)
        scene.fill(15)
        scene.stays(2)
        proxy.refuse = lambda _: None
        scene.reaches(3)
        assert len(leader.logs(msg="leading")) == 1
        leader.stop()


def test_a_deleted_lease_is_made_again(scene):
    start(scene, "one")
    scene.reaches(2)
    scene.cluster.call("DELETE", scene.path(*LEASE))
    scene.fill(15)
    scene.reaches(3)
    scene.reaches(1, lambda: len(scene.items(*LEASE[:2])))


def test_jobs_are_not_made_again_after_a_failover(scene):
    leader, _ = start_pair(scene)
    jobs = Jobs(scene)
    jobs.create()
    scene.settles(10, jobs.count)
    leader.stop()
    scene.fill(12)
    scene.settles(12, jobs.count)


def test_every_replica_answers_the_metrics_api(scene):
    drivers = [HpaDriver(scene), HpaDriver(scene)]
    for driver in drivers:
        driver.start("--leader-elect")
        scene.reaches("10", driver.value)
    scene.fill(33)
    for driver in drivers:
        scene.reaches("33", driver.value)


def test_a_deletion_that_waited_for_a_leader_restores_the_original_count(bare_scene):
    scene = bare_scene
    scene.deployment(1)
    scene.fill(15)
    scene.scaled_object(advanced={"restoreToOriginalReplicaCount": True})
    start(scene, "one")
    scene.reaches((3, 1), lambda: (scene.replicas(), scene.status().get("originalReplicaCount")))
    scene.controller.crash()
    scene.patch({"metadata": {"finalizers": ["finalizer.keda.sh"]}})
    scene.delete()
    start(scene, "two")
    scene.reaches(1)
