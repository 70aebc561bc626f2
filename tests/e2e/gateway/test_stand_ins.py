"""The stand-ins for the kubelet and kube-proxy, which the other tests take on trust."""

import pytest


def test_a_service_reaches_its_ready_pods_and_refuses_when_it_has_none(bare_scene):
    scene = bare_scene
    scene.app(replicas=2)
    scene.reaches(2, lambda: len(scene.routed_ips()))
    assert {scene.ask().pod for _ in range(40)} == {pod.name for pod in scene.app_pods()}
    scene.unready.add("app")
    scene.reaches(set(), scene.routed_ips)
    with pytest.raises(ConnectionRefusedError):
        scene.ask()
    scene.set_replicas(0)
    scene.reaches([], lambda: scene.items("v1", "Pod"))
    scene.reaches([set()], scene.history.slices_at_sleeps)
