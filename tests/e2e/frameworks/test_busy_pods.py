"""On a cluster. The workers run beside it, under the names of its pods."""

import pytest

from support.frameworks import BullMq, Celery, Rq, Sidekiq
from support.hpa_driver import HpaDriver
from support.manifests import QUICK_DOWN

COST = "controller.kubernetes.io/pod-deletion-cost"


def pod_names(scene):
    return sorted(pod["metadata"]["name"] for pod in scene.items("v1", "Pod"))


def start_workers(scene, app, replicas):
    scene.deployment(replicas)
    scene.reaches(replicas, lambda: scene.pods("Running"))
    return {pod: app.start_worker(pod) for pod in pod_names(scene)}


@pytest.mark.parametrize("kind", [Celery, Sidekiq, BullMq])
def test_the_idle_pod_gets_the_lower_deletion_cost_and_goes(scene, open_app, kind):
    app = open_app(kind)
    workers = start_workers(scene, app, 2)
    changes = scene.cluster.watch(scene.path("v1", "Pod").removesuffix("/app"))
    idle, busy = workers
    job = app.occupy(busy)
    scene.scaled_object(app.list_trigger(), cooldownPeriod=1, advanced=QUICK_DOWN)
    scene.settles([busy], lambda: pod_names(scene))
    workers[idle].popen.terminate()

    def cost(pod):
        return int(pod["metadata"].get("annotations", {}).get(COST, 0))

    removed = next(pod for change, pod in changes if change == "DELETED")
    assert cost(removed) < cost(*scene.items("v1", "Pod"))
    app.finish(job)
    scene.reaches(0)


def test_a_busy_worker_holds_the_count_against_the_real_hpa(private_scene, broker, open_app):
    scene, driver, app = private_scene, HpaDriver(private_scene), open_app(BullMq)
    _, busy = start_workers(scene, app, 2)
    job = app.occupy(busy)
    driver.start()
    driver.register()
    broker.set_length("extra", 2)
    extra = broker.trigger("extra", listLength="1")
    scene.scaled_object(app.list_trigger(), extra, cooldownPeriod=1, advanced=QUICK_DOWN)
    scene.reaches("HPAActive", lambda: scene.condition("HPAActive").get("reason"))
    broker.set_length("extra", 1)
    scene.reaches(2, lambda: driver.hpa()["spec"]["minReplicas"])
    scene.stays(2)
    app.finish(job)
    scene.reaches((1, 1), lambda: (scene.replicas(), driver.hpa()["spec"]["minReplicas"]))
    assert scene.scalings() == []


def test_the_blocking_pop_of_a_leaving_pod_is_found_by_its_address_and_ended(scene, broker, open_app):
    app = open_app(Rq)
    (pod,) = start_workers(scene, app, 1)
    address = {"podIP": "127.0.0.1", "podIPs": [{"ip": "127.0.0.1"}]}
    scene.cluster.call("PATCH", scene.path("v1", "Pod", pod) + "/status", {"status": address})
    # With no kubelet, the pod would be gone as soon as it was deleted.
    scene.cluster.call("PATCH", scene.path("v1", "Pod", pod), {"metadata": {"finalizers": ["rig/stopping"]}})
    scene.reaches(1, lambda: broker.statistic("blocked_clients"))
    scene.scaled_object(app.trigger(), cooldownPeriod=1)
    scene.reaches(0)
    scene.reaches(True, lambda: "cmdstat_client|unblock" in broker.call("INFO", "commandstats"))


def test_an_event_tells_that_the_workers_cannot_be_seen(scene, broker, open_app):
    app = open_app(Sidekiq)
    broker.call("ACL", "SETUSER", "scaler", "on", ">sesame", "+llen", f"%R~{app.list_name}")
    scene.deployment(1)
    scene.scaled_object(
        app.list_trigger() | scene.authentication(username="scaler", password="sesame"), cooldownPeriod=1
    )
    scene.reaches(0)
    scene.reaches(True, lambda: "WorkersUnknown" in [event["reason"] for event in scene.events()])
