from one_node.web import Web, traffic
from support.manifests import QUICK_DOWN, workload


def gateway_addresses(release):
    return {pod["status"]["podIP"] for name, pod in release.pods().items() if name.startswith("spate-gateway-")}


def test_turning_the_gateway_on_and_replacing_every_pod_fails_no_request_and_changes_no_count(scene, release):
    release.install(gateway=False)
    # With no gateway to wake it, the web server is kept running.
    web = Web(scene, mode="count")
    # No node takes these pods, so they cost the guest nothing. Any low reading would remove them at once.
    queue = workload("queue", 0)
    queue["spec"]["template"]["spec"]["nodeSelector"] = {"no-such": "node"}
    scene.create(queue)
    scene.fill(15)
    scene.scaled_object(name="queue", cooldownPeriod=1, advanced=QUICK_DOWN)
    scene.reaches(3, lambda: scene.replicas("queue"))
    pod = web.get()

    def generations():
        """A Deployment's generation grows with every change of its count, however brief."""
        return [deployment["metadata"]["generation"] for deployment in scene.items("apps/v1", "Deployment")]

    before = generations()
    with traffic(web) as answers:
        release.install(gateway=True)
        scene.reaches(gateway_addresses(release), web.gateway_addresses)
        old_pods = release.pods().keys()
        release.upgrade_image()
        assert len(release.pods().keys() - old_pods) == 4
        scene.reaches(gateway_addresses(release), web.gateway_addresses)
        scene.reaches(True, lambda: "pass through the gateway" in scene.ask("explain", "app"))
    assert set(answers) == {pod}
    assert generations() == before

    scene.fill(20)
    scene.reaches(4, lambda: scene.replicas("queue"))
