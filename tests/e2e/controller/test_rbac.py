"""The ClusterRole in docs/controller.md."""

import re

import yaml

from support.manifests import QUICK_DOWN
from support.spate import ROOT

RBAC = "rbac.authorization.k8s.io"


def test_the_documented_role_is_enough(private_scene):
    scene = private_scene
    role = yaml.safe_load(re.search(r"```yaml\n(.*?)```", (ROOT / "docs/controller.md").read_text(), re.S)[1])
    scene.cluster.create(role)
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
