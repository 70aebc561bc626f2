"""A stand-in for KEDA: a chart that owns its CRDs as KEDA's does, and what its operator leaves in a cluster."""

import os
import time
from pathlib import Path

import yaml

from .bed import Bed
from .helm import CHART
from .hpa_driver import HPA
from .jobs import scaled_job
from .kube_api import Json
from .manifests import KEDA, as_yaml, keda_object, workload
from .metrics_server import timestamp
from .scene import Scene

FINALIZER = "finalizer.keda.sh"
LEASE = "coordination.k8s.io/v1", "Lease"
KEDA_LEASE = "operator.keda.sh"
# As if KEDA were newer than spate: its CRDs have this field in every spec and status.
UNKNOWN = {"fieldOfALaterKeda": "kept"}
KINDS = "ScaledObject", "ScaledJob", "TriggerAuthentication"


def keda_lease(seconds: int) -> Json:
    now = time.strftime("%Y-%m-%dT%H:%M:%S.000000Z", time.gmtime())
    spec = {"holderIdentity": "keda-operator-0", "leaseDurationSeconds": seconds, "renewTime": now}
    return {"apiVersion": LEASE[0], "kind": LEASE[1], "metadata": {"name": KEDA_LEASE}, "spec": spec}


def provide_chart(bed: Bed) -> Path:
    """As the folder `kedacore/keda`, which Helm takes in place of that repository's chart."""
    chart = bed.dir / "kedacore/keda"
    if real := os.environ.get("REAL_KEDA_CHART"):
        chart.parent.mkdir()
        chart.symlink_to(Path(real).resolve())
        return chart
    crds = [crd for crd in yaml.safe_load_all((CHART / "files/crds.yaml").read_text()) if crd]
    crds = [crd for crd in crds if crd["spec"]["group"] == "keda.sh"]
    for crd in crds:
        for part in ("spec", "status"):
            schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"][part]
            schema.setdefault("properties", {}).update({field: {"type": "string"} for field in UNKNOWN})
    files = {
        "Chart.yaml": "{apiVersion: v2, name: keda, version: 2.20.2}",
        "values.yaml": "crds: {install: true}",
        "templates/crds.yaml": "{{ if .Values.crds.install }}\n" + as_yaml(*crds) + "{{ end }}\n",
        "templates/operator.yaml": as_yaml(workload("keda-operator", 1)),
    }
    for name, text in files.items():
        bed.write(f"kedacore/keda/{name}", text)
    return chart


def leave_work_in_progress(scene: Scene) -> None:
    """`app` has 4 replicas and an HPA, `cooling` has 2 and an empty queue, and the ScaledJob has 2 Jobs."""
    held = {"finalizers": [FINALIZER]}
    scene.secret("auth", address=scene.redis.address)
    reference = {"parameter": "address", "name": "auth", "key": "address"}
    scene.create(keda_object("TriggerAuthentication", "app", {"secretTargetRef": [reference]} | UNKNOWN, **held))
    trigger = scene.list_trigger(address=None) | {"authenticationRef": {"name": "app"}}
    scene.fill(20)
    for name, replicas, triggers in (("app", 4, [trigger]), ("cooling", 2, [scene.list_trigger("empty")])):
        scene.deployment(replicas, name)
        created = scene.scaled_object(*triggers, name=name, metadata=held, **UNKNOWN)
        _set_status(scene, "ScaledObject", name, hpaName=f"keda-hpa-{name}", originalReplicaCount=1)
        scene.create(_hpa(created))

    scene.fill(2, "jobs")
    created = scene.create(scaled_job(scene.list_trigger("jobs", listLength="1"), metadata=held, **UNKNOWN))
    _set_status(scene, "ScaledJob", "app")
    for _ in range(2):
        scene.create(_job(created))


def _set_status(scene: Scene, kind: str, name: str, **status: object) -> None:
    conditions = [{"type": condition, "status": "True"} for condition in ("Ready", "Active")]
    status |= {"conditions": conditions, "lastActiveTime": timestamp(time.time() - 60)} | UNKNOWN
    scene.cluster.call("PATCH", scene.path(KEDA, kind, name) + "/status", {"status": status})


def _owned_by(owner: Json) -> Json:
    identity = {"apiVersion": KEDA, "kind": owner["kind"]} | {key: owner["metadata"][key] for key in ("name", "uid")}
    return {"ownerReferences": [identity | {"controller": True, "blockOwnerDeletion": True}]}


def _hpa(owner: Json) -> Json:
    name = owner["metadata"]["name"]
    metric = {"name": "s0-redis-q", "selector": {"matchLabels": {"scaledobject.keda.sh/name": name}}}
    external = {"metric": metric, "target": {"type": "AverageValue", "averageValue": "5"}}
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
        "maxReplicas": 100,
        "metrics": [{"type": "External", "external": external}],
    }
    metadata = {"name": f"keda-hpa-{name}", "labels": {"app.kubernetes.io/managed-by": "keda-operator"}}
    return {"apiVersion": HPA[0], "kind": HPA[1], "metadata": metadata | _owned_by(owner), "spec": spec}


def _job(owner: Json) -> Json:
    labels = {"scaledjob.keda.sh/name": "app"}
    annotations = {"scaledjob.keda.sh/generation": str(owner["metadata"]["generation"])}
    metadata = {"generateName": "app-", "labels": labels, "annotations": annotations} | _owned_by(owner)
    template = {"metadata": {"labels": labels}, "spec": owner["spec"]["jobTargetRef"]["template"]["spec"]}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": template}}
