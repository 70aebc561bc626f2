"""The admission webhook, as the real API server calls it."""

import base64
import contextlib
import http.client
import json
import shutil

import pytest

from support.jobs import scaled_job
from support.kube_api import ApiError
from support.live import series
from support.manifests import KEDA, as_yaml, keda_object
from support.ports import free_port
from support.schedules import schedule
from support.tls import Authority

ADMISSION = "admissionregistration.k8s.io/v1"
CPU = {"type": "cpu", "metricType": "Utilization", "metadata": {"value": "50"}}


class Hook:
    """A spate whose webhook is registered for the scene's namespace alone."""

    def __init__(self, scene, authority, *flags):
        self.scene, self.port, self.pair = scene, free_port(), authority.server()
        files = [f"--webhook-cert={self.pair.cert}", f"--webhook-key={self.pair.key}"]
        scene.start_spate(f"--webhook-listen=127.0.0.1:{self.port}", *files, *flags)
        groups = {"apiGroups": ["keda.sh", "spate.sh"], "apiVersions": ["v1alpha1"], "resources": ["*"]}
        trust = base64.b64encode(authority.cert.read_bytes()).decode()
        webhook = {
            "name": "validate.spate.sh",
            "clientConfig": {"url": f"https://127.0.0.1:{self.port}/validate", "caBundle": trust},
            "rules": [groups | {"operations": ["CREATE", "UPDATE"], "scope": "Namespaced"}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": scene.namespace}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
        }
        kind = {"apiVersion": ADMISSION, "kind": "ValidatingWebhookConfiguration"}
        scene.cluster.create(kind | {"metadata": {"name": scene.namespace}, "webhooks": [webhook]})
        scene.reaches(True, lambda: "denied" in self.verdict(self.object(name="probe", idleReplicaCount=3)))

    def object(self, *triggers, name="app", metadata=None, **spec):
        defaults = {"scaleTargetRef": {"name": "app"}, "triggers": list(triggers) or [self.scene.list_trigger()]}
        return keda_object("ScaledObject", name, defaults | spec, **(metadata or {}))

    def verdict(self, manifest, dry_run=True):
        """The refusal, or an empty text."""
        path = self.scene.path(manifest["apiVersion"], manifest["kind"], "").rstrip("/")
        try:
            self.scene.cluster.call("POST", path + ("?dryRun=All" if dry_run else ""), manifest)
        except ApiError as error:
            return str(error)
        return ""

    def ask(self, authority, method="POST", path="/validate", body=""):
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=authority.client_context())
        with contextlib.closing(connection):
            connection.request(method, path, body)
            return connection.getresponse().status


@pytest.fixture
def hook(bare_scene, authority):
    return Hook(bare_scene, authority)


def test_reviews_are_counted_under_kedas_names(hook):
    spate, labels = hook.scene.controller, {"namespace": hook.scene.namespace, "action": "create"}
    (before,) = series(spate, "keda_webhook_scaled_object_validations_total", **labels)
    assert not hook.verdict(hook.object()) and hook.verdict(hook.object(name="n" * 64))
    assert series(spate, "keda_webhook_scaled_object_validations_total", **labels) == [before + 2]
    assert series(spate, "keda_webhook_scaled_object_validation_errors_total", reason="name-too-long", **labels) == [1]


def test_each_kind_is_denied_with_field_and_fix(hook):
    queue = hook.scene.list_trigger()
    named = queue | {"name": "q"}
    fallback = {"failureThreshold": 1, "replicas": 1}
    identity = {"podIdentity": {"provider": "aws", "externalID": "x"}}
    rows = [
        (hook.object(minReplicaCount=5, maxReplicaCount=2), "spec.minReplicaCount: 5 is above"),
        (hook.object(named, named), "spec.triggers[1].name"),
        (hook.object(hook.scene.list_trigger(listLength="many")), "spec.triggers[0].metadata.listLength"),
        (hook.object(queue | {"type": "rediss"}), "did you mean"),
        (hook.object(name="n" * 64), "longer than 63"),
        (hook.object(name="n" * 60), "HPA name"),
        (hook.object(CPU), "cannot wake"),
        (hook.object(CPU, minReplicaCount=1, fallback=fallback), "spec.fallback"),
        (hook.object(queue, CPU | {"useCachedMetrics": True}), "useCachedMetrics"),
        (hook.object(fallback=fallback | {"behavior": "scalingModifiers"}), "needs a formula"),
        (hook.object(named, advanced={"scalingModifiers": {"formula": "q +", "target": "1"}}), "formula"),
        (scaled_job(queue, restart="Always"), "restartPolicy"),
        (keda_object("TriggerAuthentication", "auth", identity), "needs a role"),
        (schedule(cron="0 25 * * *", timeZone="UTC", floor=1, duration="1h"), "not a valid hour"),
    ]
    for manifest, words in rows:
        verdict = hook.verdict(manifest)
        assert "denied the request" in verdict and words in verdict and "(fix: " in verdict, (words, verdict)
    # What an object refers to may be applied after it.
    later = hook.scene.list_trigger(address=None) | {"authenticationRef": {"name": "later"}}
    for sound in (hook.object(later), scaled_job(queue), schedule(at="2099-01-01T00:00:00Z", floor=1, duration="1h")):
        assert hook.verdict(sound) == ""


def test_kubectl_shows_warnings_and_stores_the_object(hook, bed):
    scene = hook.scene
    doubtful = hook.object(scene.list_trigger(listLenght="5"), minReplicaCount=1, cooldownPeriod=5)
    path = bed.write("doubtful.yaml", as_yaml(doubtful))
    with pytest.raises(RuntimeError) as warned:
        scene.cluster.kubectl("apply", "--warnings-as-errors", f"--namespace={scene.namespace}", "-f", str(path))
    assert "Warning: spec.triggers[0].metadata.listLenght" in str(warned.value)
    assert "Warning: spec.cooldownPeriod: has no effect" in str(warned.value)
    assert len(scene.items(KEDA, "ScaledObject")) == 1


def test_a_target_has_one_owner(hook):
    scene = hook.scene
    scene.create(hook.object())
    scene.reaches(True, lambda: "already scaled by ScaledObject" in hook.verdict(hook.object(name="rival")))
    same_hpa = {"horizontalPodAutoscalerConfig": {"name": "keda-hpa-app"}}
    assert "HPA of ScaledObject" in hook.verdict(hook.object(name="b", scaleTargetRef={"name": "b"}, advanced=same_hpa))
    scene.patch({"spec": {"maxReplicaCount": 7}})
    scene.delete()
    scene.reaches("", lambda: hook.verdict(hook.object(name="rival")))

    spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "app"}, "maxReplicas": 2}
    hpa = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "old"}}
    scene.create(hpa | {"spec": spec})
    scene.reaches(True, lambda: "also scaled by HorizontalPodAutoscaler" in hook.verdict(hook.object()))
    transfer = {"annotations": {"scaledobject.keda.sh/transfer-hpa-ownership": "true"}}
    old_name = {"horizontalPodAutoscalerConfig": {"name": "old"}}
    assert hook.verdict(hook.object(metadata=transfer, advanced=old_name)) == ""
    assert hook.verdict(hook.object(metadata={"annotations": {"validations.keda.sh/hpa-ownership": "false"}})) == ""


def test_a_service_wakes_one_scaled_object(hook):
    scene, trigger = hook.scene, {"type": "connections", "metadata": {"serviceName": "shop"}}
    rival = hook.object(trigger, name="rival", scaleTargetRef={"name": "rival"})
    assert "does not apply to a ScaledJob" in hook.verdict(scaled_job(trigger))
    scene.create(hook.object(trigger))
    scene.reaches(True, lambda: "already wakes the target of ScaledObject" in hook.verdict(rival))
    scene.patch({"spec": {"maxReplicaCount": 7}})
    scene.delete()
    scene.reaches("", lambda: hook.verdict(rival))


def test_cpu_needs_a_request_or_a_default(hook):
    scene, on_cpu = hook.scene, hook.object(CPU, minReplicaCount=1)
    assert hook.verdict(on_cpu) == ""
    assert "does not exist" in hook.verdict(on_cpu, dry_run=False)
    scene.deployment(0)
    assert "has no cpu request" in hook.verdict(on_cpu, dry_run=False)
    scene.deployment(0, "limited", resources={"limits": {"cpu": "1"}})
    limited = hook.object(CPU, name="limited", scaleTargetRef={"name": "limited"}, minReplicaCount=1)
    assert hook.verdict(limited, dry_run=False) == ""
    defaults = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "100m"}}]}
    scene.create({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "defaults"}, "spec": defaults})
    assert hook.verdict(on_cpu, dry_run=False) == ""


def test_an_object_stored_with_a_fault_can_be_paused_and_deleted(bare_scene, authority):
    scene = bare_scene
    scene.scaled_object(minReplicaCount=5, maxReplicaCount=2, metadata={"finalizers": ["example.com/hold"]})
    Hook(scene, authority)
    scene.patch({"metadata": {"labels": {"team": "a"}, "annotations": {"autoscaling.keda.sh/paused": "true"}}})
    with pytest.raises(ApiError, match="paused-replicas"):
        scene.patch({"metadata": {"annotations": {"autoscaling.keda.sh/paused-replicas": "few"}}})
    with pytest.raises(ApiError, match="above maxReplicaCount"):
        scene.patch({"spec": {"maxReplicaCount": 3}})
    scene.delete()
    scene.patch({"metadata": {"finalizers": None}})
    assert scene.items(KEDA, "ScaledObject") == []


def test_a_standby_answers_and_refuses_schedules_while_the_scheduler_is_off(bare_scene, authority):
    flags = ("--leader-elect", "--scheduler=false")
    bare_scene.start_spate(*flags)
    lease = bare_scene.path("coordination.k8s.io/v1", "Lease", "spate")
    bare_scene.reaches(True, lambda: bool(bare_scene.cluster.get(lease)["spec"].get("holderIdentity")))
    hook = Hook(bare_scene, authority, *flags)
    assert "scheduler.enabled=true" in hook.verdict(schedule(at="2099-01-01T00:00:00Z", floor=1, duration="1h"))


def test_it_follows_its_certificate_and_refuses_what_is_no_review(hook, bed):
    renewed = Authority.create(bed.dir / "renewed")
    pair = renewed.server()
    shutil.copy(pair.cert, hook.pair.cert)
    shutil.copy(pair.key, hook.pair.key)
    hook.scene.reaches(400, lambda: hook.ask(renewed, body="{"))
    assert hook.ask(renewed, method="GET") == 405
    assert hook.ask(renewed, path="/other") == 404
    odd = {"uid": "1", "object": {"apiVersion": KEDA, "kind": "ScaledObject", "spec": 3}}
    assert hook.ask(renewed, body=json.dumps({"apiVersion": "admission.k8s.io/v1", "request": odd})) == 200


@pytest.mark.parametrize(
    ("flag", "words"), [("--webhook-listen=127.0.0.1:0", "--webhook-cert"), ("--webhook-cert=x", "--webhook-listen")]
)
def test_half_of_its_flags_is_an_error(bare_scene, flag, words):
    controller = bare_scene.start_spate(flag, wait=False)
    assert controller.wait() == 1
    assert words in controller.process.stderr()
