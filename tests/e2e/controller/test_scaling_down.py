"""Windows, cooldowns, and pods that are taken back before they run."""

from support.manifests import behavior
from support.node import PENDING_LABEL, set_pod_phase

NEVER_RUN = {PENDING_LABEL: "true"}


def test_goes_to_zero_only_after_the_cooldown(scene):
    scene.deployment(0)
    scene.fill(1)
    scene.scaled_object(cooldownPeriod=10)
    scene.settles(1)
    scene.fill(0)
    scene.stays(1, seconds=6)
    scene.reaches(0)


def test_a_new_inactive_object_goes_to_zero_without_a_cooldown(scene):
    scene.deployment(3)
    scene.scaled_object()
    scene.settles(0)


def test_the_initial_cooldown_spares_a_new_object(scene):
    scene.deployment(3)
    scene.scaled_object(initialCooldownPeriod=12, cooldownPeriod=1)
    scene.stays(3, seconds=6)
    scene.reaches(0)


def test_waits_for_the_window(scene):
    scene.deployment(0)
    scene.fill(20)
    scene.scaled_object(advanced=behavior(scaleDown={"stabilizationWindowSeconds": 12}))
    scene.settles(4)
    scene.fill(5)
    scene.stays(4, seconds=6)
    scene.reaches(1)


def test_the_default_window_is_long(scene):
    scene.fill(5)
    scene.deployment(4)
    scene.scaled_object()
    scene.shows("Active", "True")
    scene.stays(4, seconds=18)


def test_a_scale_down_policy_is_honoured(scene):
    one_at_a_time = {"stabilizationWindowSeconds": 0, "policies": [{"type": "Pods", "value": 1, "periodSeconds": 2}]}
    scene.deployment(4)
    scene.fill(5)
    scene.scaled_object(advanced=behavior(scaleDown=one_at_a_time))
    scene.reaches([(4, 3), (3, 2), (2, 1)], scene.scalings)


def grown_to_ten(scene, phase, **deployment):
    scene.deployment(0, **deployment)
    scene.fill(50)
    scene.scaled_object()
    scene.settles(10, lambda: scene.pods(phase))


def test_pending_pods_are_taken_back_when_their_demand_is_gone(scene):
    grown_to_ten(scene, "Pending", pod_labels=NEVER_RUN)
    scene.fill(10)
    scene.settles(2)


def test_running_pods_are_not_taken_back(scene):
    grown_to_ten(scene, "Running")
    scene.fill(10)
    scene.stays(10, seconds=6)


def test_of_a_mix_only_the_pending_pods_go(scene):
    grown_to_ten(scene, "Pending", pod_labels=NEVER_RUN)
    started = scene.items("v1", "Pod")[:4]
    for pod in started:
        set_pod_phase(scene.cluster, pod, "Running")
    scene.settles(4, lambda: scene.cluster.get(scene.target)["status"].get("readyReplicas"))
    scene.fill(5)
    scene.settles(4)
    names = {pod["metadata"]["name"] for pod in started}
    scene.reaches(names, lambda: {pod["metadata"]["name"] for pod in scene.items("v1", "Pod")})


def test_pending_pods_that_spate_did_not_add_are_left(scene):
    scene.deployment(6, pod_labels=NEVER_RUN)
    scene.fill(5)
    scene.scaled_object()
    scene.shows("Active", "True")
    scene.stays(6, seconds=6)
