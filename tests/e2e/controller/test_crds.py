"""`spate crds`, which every test cluster has installed."""

import pytest
import yaml

from support.kube_api import ApiError
from support.manifests import KEDA, behavior, keda_object


def test_all_four_kinds_have_kedas_names_and_scopes(spate):
    crds = [crd["spec"] for crd in yaml.safe_load_all(spate.call("crds", "--scheduler=false").stdout) if crd]
    assert {crd["names"]["kind"]: (crd["scope"], sorted(crd["names"]["shortNames"])) for crd in crds} == {
        "ScaledObject": ("Namespaced", ["so"]),
        "ScaledJob": ("Namespaced", ["sj"]),
        "TriggerAuthentication": ("Namespaced", ["ta", "triggerauth"]),
        "ClusterTriggerAuthentication": ("Cluster", ["clustertriggerauth", "cta"]),
    }


def test_kubectl_get_shows_kedas_columns(scene):
    scene.deployment(0)
    scene.fill(5)
    scene.scaled_object(minReplicaCount=1, maxReplicaCount=7)
    scene.shows("Active", "True")
    header, row = scene.cluster.kubectl("get", "so", f"--namespace={scene.namespace}").splitlines()
    assert header.split()[:7] == ["NAME", "SCALETARGETKIND", "SCALETARGETNAME", "MIN", "MAX", "READY", "ACTIVE"]
    assert row.split()[:7] == ["app", "apps/v1.Deployment", "app", "1", "7", "True", "True"]


def test_no_field_of_a_scaled_object_is_pruned(bare_scene):
    scale_up = {"selectPolicy": "Min", "policies": [{"type": "Pods", "value": 2, "periodSeconds": 15}]}
    trigger = {"name": "q", "metricType": "Value", "useCachedMetrics": True, "authenticationRef": {"name": "auth"}}
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "app", "envSourceContainerName": "c"},
        "pollingInterval": 5,
        "cooldownPeriod": 6,
        "initialCooldownPeriod": 7,
        "idleReplicaCount": 0,
        "minReplicaCount": 1,
        "maxReplicaCount": 9,
        "fallback": {"failureThreshold": 3, "replicas": 4, "behavior": "static"},
        "advanced": behavior(scaleUp=scale_up)
        | {"restoreToOriginalReplicaCount": True, "scalingModifiers": {"formula": "q", "target": "2"}},
        "triggers": [bare_scene.list_trigger() | trigger],
    }
    assert bare_scene.create(keda_object("ScaledObject", "app", spec))["spec"] == spec


def test_a_field_of_the_wrong_type_is_refused(bare_scene):
    with pytest.raises(ApiError, match="maxReplicaCount"):
        bare_scene.scaled_object(maxReplicaCount="many")
    assert bare_scene.items(KEDA, "ScaledObject") == []


def test_a_job_and_an_unsupported_provider_are_stored_whole(bare_scene):
    pod = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "c", "image": "i"}], "newField": 1}}
    job = {
        "jobTargetRef": {"backoffLimit": 2, "template": pod},
        "rollout": {"strategy": "gradual"},
        "scalingStrategy": {"strategy": "custom", "customScalingRunningJobPercentage": "0.5"},
        "triggers": [bare_scene.list_trigger()],
    }
    secret = {"parameter": "cert", "path": "p", "key": "k", "type": "pki", "pkiData": {"ttl": "1h"}}
    vault = {"hashiCorpVault": {"address": "vault", "authentication": "token", "secrets": [secret]}}
    for kind, spec in (("ScaledJob", job), ("TriggerAuthentication", vault)):
        assert bare_scene.create(keda_object(kind, "app", spec))["spec"] == spec
