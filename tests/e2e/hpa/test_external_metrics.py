"""The external metrics API, called as the aggregator and others would call it."""

import ssl

import pytest

from support.gauges import Gauges
from support.hpa_driver import AS_ADMIN, ROOT, HpaDriver
from support.tls import Authority
from support.wait import until

GAUGE = "s0-metric-api-load"
HPA_CONTROLLER = {"X-Remote-User": "system:serviceaccount:kube-system:horizontal-pod-autoscaler"}
MASTER = {"X-Remote-User": "admin", "X-Remote-Group": "system:masters"}


@pytest.fixture
def scene(bare_scene):
    bare_scene.deployment(1)
    return bare_scene


@pytest.fixture
def driver(scene):
    return HpaDriver(scene)


@pytest.fixture
def gauges():
    with Gauges() as gauges:
        yield gauges


def token_of_new_account(scene):
    scene.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "nobody"}})
    return scene.cluster.call("POST", scene.path("v1", "ServiceAccount", "nobody") + "/token", {})["status"]["token"]


def test_only_known_and_permitted_callers_are_answered(scene, driver, authority):
    scene.fill(12)
    scene.scaled_object()
    driver.start()
    scene.reaches("12", driver.value)
    proxies, clients = Authority(scene.cluster.dir / "front-proxy-ca"), scene.cluster.authority
    aggregator = proxies.client("front-proxy")
    rows = {
        "the aggregator, for the HPA": (200, HPA_CONTROLLER, aggregator),
        "the aggregator, for a permitted group": (200, MASTER, aggregator),
        "the aggregator, for a user without a role": (403, {"X-Remote-User": "visitor"}, aggregator),
        "the aggregator, for nobody": (401, {}, aggregator),
        "no credentials": (401, {}, None),
        "headers alone": (401, MASTER, None),
        "headers from another CA's client": (401, MASTER, authority.client("front-proxy")),
        "headers from a name that is not allowed": (401, MASTER, proxies.client("other")),
        "headers from an ordinary client": (403, MASTER, clients.client("front-proxy")),
        "a permitted client certificate": (200, {}, clients.client("ann", "system:masters")),
        "the same from another CA": (401, {}, authority.client("ann", "system:masters")),
        "a permitted token": (200, {"Authorization": f"Bearer {scene.token}"}, None),
        "a token without a role": (403, MASTER | {"Authorization": f"Bearer {token_of_new_account(scene)}"}, None),
        "an unknown token": (401, {"Authorization": "Bearer unknown"}, None),
    }
    replies = {name: driver.get(driver.path(), *caller) for name, (_, *caller) in rows.items()}
    assert {name: status for name, (status, _) in replies.items()} == {name: row[0] for name, row in rows.items()}
    assert all(("items" in body) == (status == 200) for status, body in replies.values())
    assert driver.get(ROOT, {})[0] == 401


def test_values_are_current_and_an_error_is_never_a_zero(scene, driver, gauges):
    gauges.values |= {"live": 1.5, "cached": 7}
    cached = gauges.trigger("cached", 10) | {"useCachedMetrics": True}
    scene.scaled_object(gauges.trigger("live", 10), cached, pollingInterval=3600)
    driver.start("--pace=keda")
    scene.reaches("1500m", lambda: driver.value(GAUGE))
    assert driver.value(GAUGE.upper()) == "1500m"
    scene.reaches("7", lambda: driver.value(GAUGE.replace("s0", "s1")))
    gauges.values |= {"live": 40, "cached": 8}
    scene.reaches("40", lambda: driver.value(GAUGE))
    assert driver.value(GAUGE.replace("s0", "s1")) == "7"

    assert driver.value("s0-unknown") == 404
    assert driver.get(driver.path(GAUGE, name="unknown"), AS_ADMIN)[0] == 404
    assert driver.get(driver.path(GAUGE).partition("?")[0], AS_ADMIN)[0] == 400
    del gauges.values["live"]
    scene.reaches(500, lambda: driver.value(GAUGE))
    status = driver.get(driver.path(GAUGE), AS_ADMIN)[1]
    assert status["kind"] == "Status"
    assert "metrics-api" in status["message"]


def test_a_formula_is_one_metric(scene, driver):
    scene.fill(10, "a")
    scene.fill(4, "b")
    triggers = [scene.list_trigger(key) | {"name": key} for key in "ab"]
    scene.scaled_object(*triggers, advanced={"scalingModifiers": {"formula": "a / b", "target": "0.5"}})
    driver.start()
    (metric,) = (item["external"] for item in driver.hpa()["spec"]["metrics"])
    assert (metric["metric"]["name"], metric["target"]["averageValue"]) == ("composite-metric", "500m")
    scene.reaches("2500m", lambda: driver.value("composite-metric"))
    scene.fill(0, "b")
    scene.reaches(500, lambda: driver.value("composite-metric"))


def test_a_given_certificate_is_served_and_followed(scene, driver, authority):
    def install(pair):
        return scene.bed.write("tls.crt", pair.cert.read_text()), scene.bed.write("tls.key", pair.key.read_text())

    def is_signed_by(signer):
        return driver.get(ROOT, AS_ADMIN, tls=signer.client_context())[0] == 200

    certificate, key = install(authority.server())
    driver.start(f"--metrics-api-cert={certificate}", f"--metrics-api-key={key}")
    assert is_signed_by(authority)
    scene.bed.write("tls.key", "half written")
    until(lambda: is_signed_by(authority) and scene.controller.logs(msg="keeping the last serving certificate"), "log")
    successor = Authority.create(scene.bed.dir / "successor")
    install(successor.server())
    until(lambda: is_signed_by(successor), "new certificate")
    with pytest.raises(ssl.SSLCertVerificationError):
        is_signed_by(authority)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--metrics-api-cert=tls.crt"], "both a certificate and its key"),
        (["--metrics-api-cert=absent.crt", "--metrics-api-key=absent.key"], "absent.crt"),
        (["--hpa-period=15"], "with its unit"),
    ],
)
def test_wrong_flags_are_named(scene, driver, flags, cause):
    listen = f"--metrics-api-listen=127.0.0.1:{driver.port}"
    result = scene.spate.call("controller", f"--kubeconfig={scene.kubeconfig}", "--driver=hpa", listen, *flags)
    assert result.returncode == 1
    assert cause in result.stderr


def test_the_direct_driver_serves_nothing(scene, driver):
    scene.start_spate(f"--metrics-api-listen=127.0.0.1:{driver.port}")
    with pytest.raises(ConnectionRefusedError):
        driver.get(ROOT, AS_ADMIN)
    assert not [r for r in scene.requests() if "kube-system" in r["requestURI"]]
