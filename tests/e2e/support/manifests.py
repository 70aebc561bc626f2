"""Builders of Kubernetes and KEDA manifests."""

from typing import Any

import yaml

Json = dict[str, Any]
KEDA = "keda.sh/v1alpha1"


def pod_template(labels: dict[str, str], **container: Any) -> Json:
    containers = [{"name": "worker", "image": "worker", **container}]
    return {"metadata": {"labels": labels}, "spec": {"containers": containers}}


def workload(
    name: str, replicas: int, kind: str = "Deployment", pod_labels: dict[str, str] | None = None, **container: Any
) -> Json:
    template = pod_template({"app": name} | (pod_labels or {}), **container)
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def keda_object(kind: str, name: str, spec: Json, **metadata: Any) -> Json:
    return {"apiVersion": KEDA, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}


def behavior(**directions: Json) -> Json:
    """A ScaledObject's `advanced` field."""
    return {"horizontalPodAutoscalerConfig": {"behavior": directions}}


QUICK_DOWN = behavior(scaleDown={"stabilizationWindowSeconds": 0})


def as_yaml(*manifests: Json) -> str:
    return str(yaml.safe_dump_all(manifests, sort_keys=False))
