"""The steps on the way up: spate's own, a manifest's `behavior`, and KEDA's pace."""

import time

import pytest

from support.manifests import behavior


def running_at(scene, replicas, **spec):
    scene.deployment(replicas)
    scene.fill(5 * replicas)
    scene.scaled_object(**spec)
    scene.shows("Active", "True")


def test_from_zero_the_right_size_takes_one_write(scene):
    scene.deployment(0)
    scene.scaled_object()
    scene.shows("Active", "False")
    scene.fill(150)
    scene.settles([(0, 30)], scene.scalings)
    assert scene.replicas() == 30


def test_above_zero_one_hpa_step_comes_first_and_then_the_rest(scene):
    running_at(scene, 2)
    scene.fill(150)
    scene.settles([(2, 6), (6, 30)], scene.scalings)
    assert scene.replicas() == 30


def test_a_blip_buys_one_step_at_most(scene):
    running_at(scene, 2)
    scene.fill(500)
    time.sleep(0.2)
    scene.fill(10)
    scene.stays([], lambda: [step for step in scene.scalings() if step[1] > 6], seconds=5)


def test_a_scale_up_policy_is_honoured(scene):
    running_at(scene, 1, advanced=behavior(scaleUp={"policies": [{"type": "Pods", "value": 2, "periodSeconds": 12}]}))
    scene.fill(100)
    scene.reaches(3)
    scene.stays(3, seconds=6)
    scene.reaches(5)


def test_a_scale_up_window_is_honoured(scene):
    running_at(scene, 1, advanced=behavior(scaleUp={"stabilizationWindowSeconds": 12}))
    scene.fill(15)
    scene.stays(1, seconds=5)
    scene.reaches(3)


def test_scaling_up_can_be_disabled(scene):
    running_at(scene, 2, advanced=behavior(scaleUp={"selectPolicy": "Disabled"}))
    scene.fill(100)
    scene.stays(2, seconds=5)


@pytest.mark.parametrize(
    ("flags", "annotations"), [(["--pace=keda"], {}), ([], {"spate.sh/pace": "keda"})], ids=["flag", "annotation"]
)
def test_kedas_pace_takes_the_hpas_steps(bare_scene, flags, annotations):
    scene = bare_scene
    scene.start_spate(*flags)
    scene.deployment(1)
    scene.fill(100)
    scene.scaled_object(metadata={"annotations": annotations})
    scene.reaches(4)
    scene.stays(4, seconds=6)
    scene.reaches([(1, 4), (4, 8)], lambda: scene.scalings()[:2])
