"""Waking a web server by connecting to its Service's ClusterIP."""

import pytest

from one_node.release import SETTLE_SECONDS
from one_node.web import COOLDOWN_SECONDS, Web, traffic


@pytest.mark.parametrize("mode", ["wake", "count"])
def test_no_request_fails_while_a_service_wakes_sleeps_and_wakes_again(scene, release, mode):
    release.install(gateway=True)
    web = Web(scene, mode)
    scene.reaches((2, 0, {}), lambda: (len(web.gateway_addresses()), web.replicas(), scene.pods_of()))

    first_pod = web.first_get()
    assert list(scene.pods_of()) == [first_pod]
    # The traffic goes on while kube-proxy turns from the gateway to the pod, and for longer than the cooldown.
    with traffic(web) as answers:
        scene.reaches(True, lambda: f"in mode {mode}" in scene.ask("explain", "app"))
        scene.reaches(0 if mode == "wake" else 2, lambda: len(web.gateway_addresses()))
        scene.stays(1, seconds=COOLDOWN_SECONDS + SETTLE_SECONDS + 5)
    assert set(answers) == {first_pod}

    # These requests begin while the last pod is still stopping, and may reach it until kube-proxy knows.
    scene.reaches(0)
    assert len(web.gateway_addresses()) == 2
    with traffic(web) as answers:
        scene.reaches(True, lambda: bool(set(answers) - {first_pod}))
        scene.reaches(False, lambda: first_pod in scene.pods_of())
    assert list(scene.pods_of()) == [answers[-1]]
