"""The real HPA controller, reading spate through the real aggregator."""

import json

from support.gauges import Gauges
from support.hpa_driver import HpaDriver
from support.manifests import QUICK_DOWN
from support.tls import Authority

SETTINGS = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication"


def counts_until(changes, last):
    counts = []
    for _, deployment in changes:
        if counts[-1:] != [deployment["spec"]["replicas"]]:
            counts.append(deployment["spec"]["replicas"])
        if counts[-1] == last:
            break
    return counts


def test_switching_driver_either_way_causes_no_dip(private_scene):
    scene, driver = private_scene, HpaDriver(private_scene)
    scene.deployment(3)
    changes = scene.cluster.watch(scene.target.removesuffix("/app"))
    scene.fill(20)
    scene.scaled_object(cooldownPeriod=0, advanced=QUICK_DOWN)
    scene.start_spate()
    scene.reaches(4)

    scene.controller.stop()
    driver.start()
    driver.register()
    scene.reaches("HPAActive", lambda: scene.condition("HPAActive").get("reason"))
    scene.fill(30)
    scene.reaches(6)
    assert scene.scalings() == []

    scene.controller.stop()
    scene.start_spate()
    scene.reaches({}, driver.hpas)
    scene.reaches((None, {}), lambda: (scene.status().get("hpaName"), scene.condition("HPAActive")))
    scene.fill(35)
    scene.reaches(7)
    assert counts_until(changes, 7) == [3, 4, 6, 7]


def test_fallback_sizes_a_target_whose_trigger_has_never_been_read(private_scene):
    scene, driver = private_scene, HpaDriver(private_scene)
    driver.start()
    driver.register()
    scene.deployment(0)
    with Gauges() as gauges:
        fallback = {"failureThreshold": 1, "replicas": 4}
        trigger = gauges.trigger("load", 10)
        scene.scaled_object(trigger, fallback=fallback, pollingInterval=1, cooldownPeriod=0, advanced=QUICK_DOWN)
        scene.reaches(4)
        scene.shows("Fallback", "True")
        gauges.values["load"] = 20
        scene.reaches(2)
        gauges.values["load"] = 0
        scene.reaches(0)
        scene.reaches("ScalingDisabled", lambda: scene.condition("HPAActive").get("reason"))
    assert [new for _, new in scene.scalings()] == [1, 0]


def test_the_aggregators_authority_is_followed(private_scene, authority):
    scene, driver = private_scene, HpaDriver(private_scene)
    driver.start()
    newcomer = authority.client("front-proxy")
    headers = {"X-Remote-User": "admin", "X-Remote-Group": "system:masters"}
    old = Authority(scene.cluster.dir / "front-proxy-ca").client("second-proxy")
    assert [driver.get("/apis", headers, proxy)[0] for proxy in (newcomer, old)] == [401, 401]
    # The API server merges its own settings with those of its peers, so what is added stays.
    bundle = scene.cluster.get(SETTINGS)["data"]["requestheader-client-ca-file"] + authority.cert.read_text()
    names = json.dumps(["front-proxy", "second-proxy"])
    change = {"requestheader-client-ca-file": bundle, "requestheader-allowed-names": names}
    scene.cluster.call("PATCH", SETTINGS, {"data": change})
    scene.reaches([200, 200], lambda: [driver.get("/apis", headers, proxy)[0] for proxy in (newcomer, old)])
