"""A wrong ScaledObject says what is wrong with it, and harms no other."""

import pytest

from support.manifests import behavior


@pytest.mark.parametrize(
    ("parameters", "spec", "field"),
    [
        ({"listLength": "many"}, {}, "listLength"),
        ({"listLength": "0"}, {}, "listLength"),
        ({"listName": None}, {}, "listName"),
        ({"address": None}, {}, "address"),
        ({"databaseIndex": "first"}, {}, "databaseIndex"),
        ({}, {"minReplicaCount": 5, "maxReplicaCount": 3}, "minReplicaCount"),
        ({}, {"minReplicaCount": 2, "idleReplicaCount": 2}, "idleReplicaCount"),
        ({}, {"advanced": behavior(scaleUp={"selectPolicy": "Fastest"})}, "selectPolicy"),
    ],
)
def test_the_field_is_named_and_other_objects_go_on(scene, parameters, spec, field):
    scene.fill(15)
    scene.deployment(1, name="wrong")
    scene.scaled_object(scene.list_trigger(**parameters), name="wrong", **spec)
    scene.shows("Ready", "False", name="wrong")
    scene.tells(field, name="wrong")
    scene.deployment(0)
    scene.scaled_object()
    scene.reaches(3)
    assert scene.replicas("wrong") == 1


def test_an_unknown_trigger_type_is_named_and_can_be_mended(scene):
    scene.deployment(2)
    scene.scaled_object({"type": "reddis", "metadata": {}})
    scene.shows("Ready", "False")
    scene.tells("reddis")
    scene.stays(2)
    scene.fill(20)
    scene.patch({"spec": {"triggers": [scene.list_trigger()]}})
    scene.reaches(4)
    scene.shows("Ready", "True")


def test_an_unknown_parameter_is_only_a_warning(scene):
    scene.deployment(0)
    scene.fill(15)
    scene.scaled_object(scene.list_trigger(colour="blue"))
    scene.reaches(3)
    scene.shows("Ready", "True")
    assert "colour" in scene.controller.process.stderr()
