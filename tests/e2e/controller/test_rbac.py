"""The ClusterRole in docs/controller.md."""

import re

import yaml

from support.jobs import scaled_job
from support.manifests import QUICK_DOWN
from support.spate import ROOT

RBAC = "rbac.authorization.k8s.io"
ROLE = yaml.safe_load(re.search(r"```yaml\n(.*?)```", (ROOT / "docs/controller.md").read_text(), re.S)[1])


def test_the_documented_role_is_enough(private_scene):
    scene = private_scene
    scene.cluster.create(ROLE)
    binding = f"/apis/{RBAC}/v1/clusterrolebindings/{scene.namespace}-spate"
    admin = scene.cluster.get(binding)
    scene.cluster.call("DELETE", binding)
    scene.cluster.create(admin | {"metadata": {"name": "spate"}, "roleRef": admin["roleRef"] | {"name": "spate"}})
    scene.start_spate(whole_cluster=True)

    scene.deployment(0, env=[{"name": "ADDRESS", "value": scene.redis.address}])
    trigger = scene.list_trigger(address=None, addressFromEnv="ADDRESS") | scene.authentication(username="")
    scene.scaled_object(trigger, cooldownPeriod=1, advanced=QUICK_DOWN)
    scene.fill(15)
    scene.reaches(3)
    scene.shows("Active", "True")
    scene.fill(0)
    scene.reaches(0)
    scene.reaches(True, lambda: bool(scene.events()))
    assert [r["requestURI"] for r in scene.requests() if r["responseStatus"]["code"] == 403] == []


def test_the_documented_role_is_enough_in_one_namespace(bare_scene):
    scene = bare_scene
    scene.cluster.call("DELETE", f"/apis/{RBAC}/v1/clusterrolebindings/{scene.namespace}-spate")
    scene.create(ROLE | {"kind": "Role"})
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": "spate"},
        "subjects": [{"kind": "ServiceAccount", "namespace": scene.namespace, "name": "spate"}],
    }
    scene.create({"apiVersion": f"{RBAC}/v1", "kind": "RoleBinding", "metadata": {"name": "spate"}} | binding)
    scene.start_spate()
    scene.deployment(0)
    scene.fill(15)
    trigger = scene.list_trigger(address=None) | scene.authentication(address=scene.redis.address)
    scene.scaled_object(trigger)
    scene.create(scaled_job(trigger))
    scene.reaches(3)
    scene.reaches(3, lambda: len(scene.items("batch/v1", "Job")))
    scene.shows("Ready", "True")
    scene.shows("Ready", "True", "ScaledJob")
    scene.reaches(True, lambda: bool(scene.events()))
    assert scene.controller.logs(level="warning") == []
