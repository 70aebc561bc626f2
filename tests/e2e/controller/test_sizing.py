"""How many replicas a ScaledObject gets."""

import pytest

from support.manifests import QUICK_DOWN, behavior
from support.node import PENDING_LABEL


def test_wakes_from_zero_and_rounds_up(scene):
    scene.deployment(0)
    scene.scaled_object()
    scene.shows("Ready", "True")
    scene.shows("Active", "False")
    scene.stays(0)
    scene.fill(31)
    scene.settles(7)
    scene.shows("Active", "True")


def test_stays_between_min_and_max(scene):
    scene.deployment(0)
    scene.scaled_object(minReplicaCount=2, maxReplicaCount=4)
    scene.settles(2)
    scene.fill(1000)
    scene.settles(4)


def test_a_count_above_the_maximum_is_cut_without_a_window(scene):
    scene.deployment(9)
    scene.fill(100)
    scene.scaled_object(maxReplicaCount=4)
    scene.settles(4)


def test_activation_needs_more_than_the_threshold(scene):
    scene.deployment(0)
    scene.fill(10)
    scene.scaled_object(scene.list_trigger(activationListLength="10"))
    scene.shows("Ready", "True")
    scene.stays(0)
    scene.fill(11)
    scene.settles(3)


def test_the_largest_trigger_wins(scene):
    scene.deployment(0)
    scene.fill(10, "a")
    scene.fill(10, "b")
    scene.scaled_object(scene.list_trigger("a"), scene.list_trigger("b", listLength="2"))
    scene.settles(5)


@pytest.mark.parametrize("idle", [0, 1])
def test_the_idle_count_holds_below_the_minimum(scene, idle):
    scene.deployment(2)
    scene.scaled_object(idleReplicaCount=idle, minReplicaCount=3, cooldownPeriod=1)
    scene.settles(idle)
    scene.fill(1)
    scene.settles(3)
    scene.fill(0)
    scene.settles(idle)


def test_a_change_within_tolerance_is_ignored(scene):
    scene.fill(50)
    scene.deployment(10)
    scene.scaled_object()
    scene.shows("Active", "True")
    scene.fill(53)
    scene.stays(10)
    scene.fill(57)
    scene.settles(12)


def test_tolerance_can_be_set(scene):
    scene.fill(50)
    scene.deployment(10)
    scene.scaled_object(advanced=behavior(scaleUp={"tolerance": "0.5"}))
    scene.shows("Active", "True")
    scene.fill(70)
    scene.stays(10)
    scene.fill(80)
    scene.settles(16)


def test_tolerance_is_measured_against_the_count_asked_for(scene):
    # A StatefulSet whose first pod never runs makes no more, so its status.replicas stays at 1.
    scene.deployment(10, kind="StatefulSet", pod_labels={PENDING_LABEL: "true"})
    scene.target = scene.path("apps/v1", "StatefulSet")
    scene.reaches(1, lambda: scene.cluster.get(scene.target)["status"]["replicas"])
    scene.fill(53)
    scene.scaled_object(scaleTargetRef={"kind": "StatefulSet", "name": "app"})
    scene.shows("Active", "True")
    scene.stays(10)


def test_an_edit_takes_effect(scene):
    scene.deployment(0)
    scene.fill(20)
    scene.scaled_object(advanced=QUICK_DOWN)
    scene.reaches(4)
    scene.patch({"spec": {"triggers": [scene.list_trigger(listLength="10")]}})
    scene.settles(2)


def test_a_manual_change_is_corrected(scene):
    scene.deployment(0)
    scene.fill(15)
    scene.scaled_object()
    scene.settles(3)
    scene.set_replicas(1)
    scene.settles(3)
