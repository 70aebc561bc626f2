"""What can be scaled, and targets that come and go."""

from support.manifests import KEDA

OCTOPUS_CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "octopi.spate.test"},
    "spec": {
        "group": "spate.test",
        "scope": "Namespaced",
        "names": {"kind": "Octopus", "plural": "octopi"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
                "subresources": {"scale": {"specReplicasPath": ".spec.arms", "statusReplicasPath": ".status.arms"}},
            }
        ],
    },
}


def test_scales_a_stateful_set(scene):
    scene.deployment(0, kind="StatefulSet")
    scene.target = scene.path("apps/v1", "StatefulSet")
    scene.fill(15)
    scene.scaled_object(scaleTargetRef={"kind": "StatefulSet", "name": "app"})
    scene.settles(3)


def test_scales_a_kind_that_is_installed_later(scene):
    scene.fill(15)
    scene.scaled_object(scaleTargetRef={"apiVersion": "spate.test/v1", "kind": "Octopus", "name": "app"})
    scene.shows("Ready", "False")
    scene.tells("Octopus")
    scene.cluster.create(OCTOPUS_CRD)
    octopi = f"/apis/spate.test/v1/namespaces/{scene.namespace}/octopi"
    scene.reaches([], lambda: scene.cluster.get(octopi)["items"])
    octopus = {"apiVersion": "spate.test/v1", "kind": "Octopus", "metadata": {"name": "app"}, "spec": {"arms": 0}}
    scene.cluster.call("POST", octopi, octopus)
    scene.target = f"{octopi}/app"
    scene.settles(3)


def test_a_target_may_come_later_go_and_return(scene):
    scene.fill(10)
    scene.scaled_object()
    for _ in range(2):
        scene.shows("Ready", "False")
        scene.tells("Deployment", "app")
        scene.deployment(0)
        scene.reaches(2)
        scene.shows("Ready", "True")
        scene.cluster.call("DELETE", scene.target)


def test_an_object_can_be_pointed_at_another_target(scene):
    scene.deployment(0)
    scene.deployment(0, name="other")
    scene.fill(10)
    scene.scaled_object()
    scene.reaches(2)
    scene.patch({"spec": {"scaleTargetRef": {"name": "other"}}})
    scene.reaches(2, lambda: scene.replicas("other"))
    scene.fill(20)
    scene.settles((2, 4), lambda: (scene.replicas(), scene.replicas("other")))


def test_deleting_the_object_leaves_the_replicas(scene):
    scene.deployment(0)
    scene.fill(15)
    scene.scaled_object()
    scene.reaches(3)
    scene.delete()
    scene.settles([], lambda: scene.items(KEDA, "ScaledObject"))
    scene.fill(100)
    scene.stays(3)


def test_only_the_given_namespaces_are_served(bare_scene):
    scene = bare_scene
    given, other = scene.neighbour(), scene.neighbour()
    for each in (scene, given, other):
        each.deployment(0)
        each.fill(10)
        each.scaled_object()
    scene.start_spate(f"--namespace={given.namespace}")
    scene.settles([2, 2, 0], lambda: [each.replicas() for each in (scene, given, other)])
    assert other.status() == {}
