"""Workers that crash, cannot start, drain or are killed, on a real control plane. The tests play the kubelet."""

import json
import time

import pytest

from support.live import Live
from support.manifests import QUICK_DOWN, workload
from support.node import PENDING_LABEL, set_pod_phase
from support.wait import until


def stamp():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def ended(code, reason, **more):
    return {"terminated": {"exitCode": code, "reason": reason, "startedAt": stamp(), "finishedAt": stamp(), **more}}


class App:
    """A Deployment with work for one replica. Its pods are on a node, so they go only when a kubelet says so."""

    def __init__(self, scene, grace=600):
        self.scene, self.live = scene, Live(scene.controller)
        manifest = workload("app", 0, pod_labels={PENDING_LABEL: "true"})
        manifest["spec"]["template"]["spec"] |= {"nodeName": "node", "terminationGracePeriodSeconds": grace}
        scene.create(manifest)
        scene.fill(1)
        scene.scaled_object(cooldownPeriod=0, advanced=QUICK_DOWN, maxReplicaCount=1)

    def pods(self, count=1):
        self.scene.reaches(count, lambda: len(self.scene.items("v1", "Pod")))
        return self.scene.items("v1", "Pod")

    def run(self):
        [pod] = self.pods()
        set_pod_phase(self.scene.cluster, pod, "Running")
        self.scene.reaches(1, lambda: self.detail().get("ready"))
        return pod

    def path(self, pod):
        return self.scene.path("v1", "Pod", pod["metadata"]["name"])

    def report(self, pod, state, last=None, restarts=0, phase="Running"):
        ready = "running" in state
        container = {"name": "worker", "image": "worker", "imageID": "", "ready": ready, "restartCount": restarts}
        status = {
            "phase": phase,
            "conditions": [{"type": "Ready", "status": str(ready), "lastTransitionTime": stamp()}],
            "containerStatuses": [container | {"state": state, "lastState": last or {}}],
        }
        self.scene.cluster.call("PATCH", self.path(pod) + "/status", {"status": status})

    def finish_deleting(self, pod):
        self.scene.cluster.call("DELETE", self.path(pod) + "?gracePeriodSeconds=0")

    def detail(self):
        return self.live.get(f"objects/ScaledObject/{self.scene.namespace}/app")

    def state(self):
        return self.detail().get("state")

    def note(self):
        return self.detail().get("note")

    def pod_requests(self):
        return [r["verb"] for r in self.scene.requests() if r.get("objectRef", {}).get("resource") == "pods"]


def stored_row(scene):
    where = [f"--kubeconfig={scene.kubeconfig}", "--spate-namespace=no-spate-here"]
    listed = json.loads(scene.spate.call("status", "-ojson", *where).stdout)
    assert not listed["live"]
    return listed["items"][0]


def test_a_crash_loop_without_a_probe_is_shown_steadily_and_costs_little(scene):
    app = App(scene)
    pod = app.run()
    crash = ended(137, "OOMKilled", message="Traceback:\n  \x1b[2JMemoryError\n")
    for restarts in range(1, 4):
        app.report(pod, {"waiting": {"reason": "CrashLoopBackOff"}}, crash, restarts - 1)
        scene.reaches(("Failing", 0), lambda: (app.state(), app.detail()["ready"]))
        app.report(pod, {"running": {"startedAt": stamp()}}, crash, restarts)
        scene.reaches(1, lambda: app.detail()["ready"])
        scene.stays("Failing", app.state, seconds=0.6)
    cause = r"exit code 137: OOMKilled: Traceback: \x1b[2JMemoryError"
    told = scene.spate.call("explain", "app", f"--server={app.live.url}").stdout
    assert f"Failing: 1 replica is failing: {cause}, after 3 restarts." in told
    assert f"kubectl logs -n {scene.namespace} pod/{pod['metadata']['name']} -c worker --previous" in told
    assert "resources.limits.memory" in told
    assert app.pod_requests().count("watch") == 1

    scene.shows("WorkersFailing", "True")
    assert scene.condition("Ready")["status"] == "True"
    row = stored_row(scene)
    assert (row["state"], row["trouble"], row["note"]) == ("Failing", True, f"1 replica failing ({cause})")
    scene.reaches(1, lambda: sum(event["reason"] == "WorkersFailing" for event in scene.events()))

    app.finish_deleting(pod)
    app.run()
    scene.reaches({}, lambda: scene.condition("WorkersFailing"))
    assert not app.detail()["trouble"] and app.note().startswith("failed lately (exit code 137")
    assert scene.scalings() == [(0, 1)]


def test_a_missing_image_is_shown_and_survives_a_restart(scene):
    app = App(scene)
    [pod] = app.pods()
    waiting = {"reason": "ImagePullBackOff", "message": 'Back-off pulling image "worker"'}
    app.report(pod, {"waiting": waiting}, phase="Pending")
    scene.reaches("Failing", app.state)
    explanation = app.detail()["explanation"]
    assert explanation["summary"] == '1 replica cannot start: ImagePullBackOff: Back-off pulling image "worker".'
    assert "look at their events" not in str(explanation)
    scene.shows("WorkersFailing", "True")
    scene.controller.stop()
    app.live = Live(scene.start_spate())
    scene.stays("True", lambda: scene.condition("WorkersFailing").get("status"))
    scene.reaches("Failing", app.state)


def test_a_rollout_whose_new_pod_crashes_is_shown_although_the_old_one_is_ready(scene):
    app = App(scene)
    old = app.run()
    scene.cluster.call("PATCH", scene.target, {"spec": {"template": {"metadata": {"annotations": {"new": "yes"}}}}})
    [new] = [pod for pod in app.pods(2) if pod["metadata"]["name"] != old["metadata"]["name"]]
    app.report(new, {"waiting": {"reason": "CrashLoopBackOff"}}, ended(3, "Error"), 2)
    scene.reaches("1 replica failing (exit code 3: Error, after 2 restarts)", app.note)


def test_a_pod_that_waits_for_a_node_is_pending_with_its_cause(scene):
    app = App(scene)
    [pod] = app.pods()
    held = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/3 nodes are available."}
    scene.cluster.call("PATCH", app.path(pod) + "/status", {"status": {"conditions": [held]}})
    scene.reaches("not ready (Unschedulable: 0/3 nodes are available)", app.note)
    assert not app.detail()["trouble"]
    app.run()
    scene.reaches(None, lambda: app.detail()["health"])


def test_a_pod_that_a_quota_refuses_is_shown(scene):
    full = {"hard": {"pods": "0"}, "used": {"pods": "0"}}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "app"}, "spec": {"hard": full["hard"]}}
    scene.create(quota)
    scene.cluster.call("PATCH", scene.path("v1", "ResourceQuota") + "/status", {"status": full})
    app = App(scene)
    scene.reaches("Failing", app.state)
    assert "1 replica cannot start (FailedCreate: " in app.note() and "exceeded quota" in app.note()


@pytest.mark.parametrize(
    ("grace", "end", "state"), [(600, (0, "Completed"), "Idle"), (600, None, "Idle"), (2, (137, "Error"), "Killed")]
)
def test_a_removed_pod_drains_and_then_ends_or_is_killed(scene, grace, end, state):
    app = App(scene, grace)
    pod = app.run()
    scene.fill(0)
    scene.reaches(("Draining", "1 draining"), lambda: (app.state(), app.note()))
    if end:
        app.report(pod, ended(*end), phase="Failed" if end[0] else "Succeeded")
    app.finish_deleting(pod)
    scene.settles(state, app.state)
    if state == "Killed":
        assert app.note() == "1 killed when the grace period ended"
        scene.reaches("Killed", lambda: stored_row(scene)["state"])
    else:
        assert app.detail()["health"] is None


def test_it_says_so_if_it_may_not_list_pods(bare_scene):
    scene, rbac = bare_scene, "rbac.authorization.k8s.io"
    rules = [
        {"apiGroups": ["apps", "autoscaling", "keda.sh", "spate.sh", "coordination.k8s.io"], "resources": ["*"]},
        {"apiGroups": [""], "resources": ["configmaps", "events"]},
    ]
    metadata = {"name": "no-pods"}
    scene.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
    rules = [rule | {"verbs": ["*"]} for rule in rules]
    scene.create({"apiVersion": f"{rbac}/v1", "kind": "Role", "metadata": metadata, "rules": rules})
    subjects = [{"kind": "ServiceAccount", "namespace": scene.namespace, **metadata}]
    binding = {"roleRef": {"apiGroup": rbac, "kind": "Role", **metadata}, "subjects": subjects}
    scene.create({"apiVersion": f"{rbac}/v1", "kind": "RoleBinding", "metadata": metadata, **binding})
    scene.write_kubeconfig({"token": scene.cluster.token_of(scene.namespace, "no-pods")})
    scene.start_spate()
    app = App(scene)
    [told] = until(lambda: app.detail().get("explanation", {}).get("workers"), "sentence about the workers")
    assert told.startswith("spate cannot see all that the pods do: pods is forbidden")
