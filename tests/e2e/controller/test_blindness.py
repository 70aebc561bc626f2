"""A failed reading is not an empty queue."""

from support.manifests import QUICK_DOWN, behavior


def break_key(scene, key="q"):
    scene.redis.call("SET", scene.key(key), "a string has no length to scale on")


def test_a_failing_trigger_stops_scale_in_but_not_scale_out(scene):
    scene.deployment(0)
    scene.fill(15, "working")
    triggers = scene.list_trigger("working"), scene.list_trigger("failing")
    scene.scaled_object(*triggers, cooldownPeriod=1, advanced=QUICK_DOWN)
    scene.reaches(3)
    break_key(scene, "failing")
    scene.tells(scene.key("failing"))
    scene.fill(25, "working")
    scene.reaches(5)
    scene.fill(0, "working")
    scene.stays(5, seconds=5)
    scene.redis.call("DEL", scene.key("failing"))
    scene.reaches(0)


def test_an_object_that_was_never_read_keeps_its_replicas(scene):
    break_key(scene)
    scene.deployment(3)
    scene.scaled_object(cooldownPeriod=0, advanced=QUICK_DOWN)
    scene.shows("Ready", "False")
    scene.stays(3)


def test_the_cooldown_stands_still(scene):
    scene.deployment(0)
    scene.fill(1)
    scene.scaled_object(cooldownPeriod=10)
    scene.settles(1)
    scene.fill(0)
    scene.stays(1, seconds=1)
    break_key(scene)
    scene.stays(1, seconds=11)
    scene.redis.call("DEL", scene.key())
    scene.stays(1, seconds=4)
    scene.reaches(0)


def test_the_window_stands_still(scene):
    scene.deployment(0)
    scene.fill(20)
    scene.scaled_object(advanced=behavior(scaleDown={"stabilizationWindowSeconds": 10}))
    scene.settles(4)
    scene.fill(5)
    scene.stays(4, seconds=1)
    break_key(scene)
    scene.stays(4, seconds=11)
    scene.fill(5, "repaired")
    scene.redis.call("RENAME", scene.key("repaired"), scene.key())
    scene.stays(4, seconds=4)
    scene.reaches(1)
