"""A restart of spate changes nothing."""

import signal

from support.manifests import behavior


def test_the_window_starts_again_from_the_current_count(scene):
    scene.deployment(0)
    scene.fill(30)
    scene.scaled_object(advanced=behavior(scaleDown={"stabilizationWindowSeconds": 12}))
    scene.settles(6, lambda: scene.pods("Running"))
    scene.controller.crash()
    scene.fill(5)
    scene.start_spate()
    scene.stays(6, seconds=5)
    scene.reaches(1)


def test_a_target_that_was_active_gets_a_whole_cooldown(scene):
    scene.deployment(0)
    scene.fill(1)
    scene.scaled_object(cooldownPeriod=10)
    scene.shows("Active", "True")
    scene.controller.stop()
    scene.fill(0)
    scene.stays(1, seconds=11)
    scene.start_spate()
    scene.stays(1, seconds=4)
    scene.reaches(0)


def test_a_steady_object_is_left_as_it_was(scene):
    scene.deployment(0)
    scene.fill(15)
    scene.scaled_object()
    scene.shows("Active", "True")
    scene.settles(3)
    scene.controller.stop(signal.SIGINT)
    conditions = scene.status()["conditions"]
    scene.start_spate()
    scene.stays((3, conditions), lambda: (scene.replicas(), scene.status()["conditions"]))
    assert scene.scalings() == []
