"""Waking web servers by connecting to their Services' cluster IPs."""

from contextlib import ExitStack

from one_node.guest import SLOW
from one_node.release import SETTLE_SECONDS
from one_node.web import COOLDOWN_SECONDS, Web, traffic
from support.wait import until


def test_no_request_fails_while_services_wake_sleep_and_wake_again(scene, release):
    """There is one Service in each mode. They share a test so that their waits overlap."""
    release.install(gateway=True)
    webs = wake, count = Web(scene, "wake", name="wake"), Web(scene, "count", name="count")

    def gateways_in_path():
        return [len(web.gateway_addresses()) for web in webs]

    def replicas():
        return [web.replicas() for web in webs]

    scene.reaches(([2, 2], [0, 0]), lambda: (gateways_in_path(), replicas()))
    assert not scene.items("v1", "Pod")

    with traffic(wake) as woken, traffic(count) as counted:
        scene.reaches(True, lambda: bool(woken and counted))
        scene.reaches([0, 2], gateways_in_path)
        for web in webs:
            scene.reaches(True, lambda mode=web.name: f"in mode {mode}" in scene.ask("explain", mode))
        scene.stays([1, 1], replicas, seconds=COOLDOWN_SECONDS + SETTLE_SECONDS + 5)
    (wake_pod,), (count_pod,) = set(woken), set(counted)
    first_pods = {wake_pod, count_pod}

    # Requests begin again as soon as a count is zero, while the pod is still stopping and kube-proxy may not know.
    with ExitStack() as clients:
        answers = {}

        def next_at_zero():
            return next((web for web in webs if web not in answers and web.replicas() == 0), None)

        for _ in webs:
            web = until(next_at_zero, "count of zero", within=SLOW)
            assert len(web.gateway_addresses()) == 2
            answers[web] = clients.enter_context(traffic(web))
        scene.reaches([1, 1], lambda: [len(set(answers[web]) - first_pods) for web in webs])
        scene.reaches(set(), lambda: first_pods & {*scene.pods_of("wake"), *scene.pods_of("count")})
        scene.reaches([0, 2], gateways_in_path)
