"""Pausing, fallback, formulas, schedules and restoring the count."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from support.manifests import QUICK_DOWN
from support.ports import free_port


def annotate(scene, name, value):
    scene.patch({"metadata": {"annotations": {f"autoscaling.keda.sh/{name}": value}}})


def test_paused_replicas_pins_the_count_until_it_is_removed(scene):
    scene.deployment(0)
    scene.fill(20)
    scene.scaled_object()
    scene.reaches(4)
    annotate(scene, "paused-replicas", "0")
    scene.settles(0)
    scene.reaches(0, lambda: scene.status().get("pausedReplicaCount"))
    annotate(scene, "paused-replicas", None)
    scene.reaches(4)
    scene.shows("Paused", "False")


def test_the_original_count_is_restored(scene):
    scene.deployment(2)
    scene.fill(25)
    scene.scaled_object(advanced={"restoreToOriginalReplicaCount": True})
    scene.reaches(5)
    scene.delete()
    scene.reaches(2)


def test_fallback_wakes_a_target_and_hands_back(scene):
    scene.deployment(0)
    dead = scene.list_trigger(address=f"127.0.0.1:{free_port()}")
    scene.scaled_object(dead, fallback={"failureThreshold": 1, "replicas": 6}, pollingInterval=1, advanced=QUICK_DOWN)
    scene.reaches(6)
    scene.shows("Fallback", "True")
    scene.fill(10)
    scene.patch({"spec": {"triggers": [scene.list_trigger()]}})
    scene.reaches(2)
    scene.shows("Fallback", "False")


def test_a_formula_combines_triggers_and_a_wrong_one_is_placed(scene):
    scene.deployment(0)
    scene.fill(10, "a")
    scene.fill(4, "b")
    triggers = scene.list_trigger("a") | {"name": "fast"}, scene.list_trigger("b") | {"name": "slow"}
    scene.scaled_object(*triggers, advanced={"scalingModifiers": {"formula": "(fast + 2 * slow) / 2", "target": "2"}})
    scene.settles(5)
    scene.patch({"spec": {"advanced": {"scalingModifiers": {"formula": "fast + slwo"}}}})
    scene.tells("scalingModifiers.formula", "at position 8", 'did you mean "slow"')


def test_a_cron_window_opens_at_its_edge_in_another_zone(scene):
    start = datetime.now(ZoneInfo("Asia/Kolkata")) + timedelta(seconds=65)
    # It closes twenty hours later, which is nearly always overnight.
    lines = {"start": f"{start.minute} {start.hour} * * *", "end": f"0 {(start.hour + 20) % 24} * * *"}
    scene.deployment(0)
    window = {"type": "cron", "metadata": {"timezone": "Asia/Kolkata", "desiredReplicas": "3"} | lines}
    scene.scaled_object(window, pollingInterval=3600)
    scene.reaches(3, within=120)
    assert datetime.now(start.tzinfo) >= start.replace(second=0, microsecond=0)
