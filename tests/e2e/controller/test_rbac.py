"""The role in the manual is enough."""

import re

import yaml

from support.jobs import scaled_job
from support.spate import ROOT

RBAC = "rbac.authorization.k8s.io"


def test_the_documented_role_is_enough_in_one_namespace(bare_scene):
    scene = bare_scene
    role = yaml.safe_load(re.search(r"```yaml\n(.*?)```", (ROOT / "docs/controller.md").read_text(), re.DOTALL)[1])
    scene.cluster.call("DELETE", f"/apis/{RBAC}/v1/clusterrolebindings/{scene.namespace}-spate")
    scene.create(role | {"kind": "Role"})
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
