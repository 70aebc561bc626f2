"""Status, events and logs."""

import json


def event_reasons(scene, event_type):
    return {event["reason"] for event in scene.events() if event["type"] == event_type}


def test_status_has_kedas_fields(scene):
    scene.deployment(2)
    scene.fill(15)
    scene.scaled_object()
    scene.shows("Active", "True")
    scene.shows("Ready", "True")
    status = scene.status()
    assert status["scaleTargetKind"] == "apps/v1.Deployment"
    assert status["scaleTargetGVKR"]["resource"] == "deployments"
    assert status["originalReplicaCount"] == 2
    assert status["triggersTypes"] == "redis"
    assert scene.condition("Ready")["reason"] == "ScaledObjectReady"
    assert scene.condition("Active")["reason"] == "ScalerActive"


def test_last_active_time_follows_activity(scene):
    scene.deployment(0)
    scene.scaled_object(cooldownPeriod=1)
    scene.shows("Active", "False")
    assert "lastActiveTime" not in scene.status()
    scene.fill(1)
    scene.shows("Active", "True")
    first = scene.status()["lastActiveTime"]
    scene.stays(1)
    scene.fill(0)
    scene.reaches(True, lambda: scene.status()["lastActiveTime"] > first)


def test_waking_and_sleeping_are_events(scene):
    scene.deployment(0)
    scene.fill(5)
    scene.scaled_object(cooldownPeriod=1)
    scene.reaches(1)
    scene.fill(0)
    expected = {"KEDAScaleTargetActivated", "KEDAScaleTargetDeactivated"}
    scene.reaches(expected, lambda: expected & event_reasons(scene, "Normal"))
    assert event_reasons(scene, "Warning") == set()


def test_a_failing_trigger_is_one_warning_event(scene):
    scene.redis.call("SET", scene.key(), "not a list")
    scene.deployment(1)
    scene.scaled_object(pollingInterval=1)

    def warnings():
        return [(scene.key() in e["message"], e.get("count", 1)) for e in scene.events() if e["type"] == "Warning"]

    scene.settles([(True, 1)], warnings)


def test_each_change_of_replicas_is_one_json_line_with_its_reason(scene):
    scene.deployment(0)
    scene.fill(15)
    scene.scaled_object(cooldownPeriod=1)
    scene.settles(3, lambda: scene.pods("Running"))
    scene.fill(0)
    scene.settles([(0, 3), (3, 0)], scene.scalings)
    up, down = scene.controller.logs(msg="scaled", kind="ScaledObject")
    assert "" != up["reason"] != down["reason"] != ""
    for line in scene.controller.process.stderr().splitlines():
        assert json.loads(line).keys() >= {"time", "level", "msg"}
    assert scene.controller.process.stdout() == ""
