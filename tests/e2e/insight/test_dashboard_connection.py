"""How `spate dashboard` leads to the page, and what the page does when spate hangs, stops or is replaced."""

import signal
import time
from urllib.parse import urlsplit

import pytest

from support.kubelet import Kubelet
from support.live import Live, ask
from support.ports import free_port
from support.wait import reaches, until

SERVER_IDLE_TIMEOUT = 30


class Pods:
    """Controllers that run in pods, as far as the API server can tell."""

    def __init__(self, scene, kubelet):
        self.scene, self.kubelet = scene, kubelet
        self.flags = [f"--kubeconfig={scene.kubeconfig}", f"--spate-namespace={scene.namespace}"]

    def lead(self, pod, *flags):
        scene = self.scene
        self.kubelet.add_pod(scene.namespace, pod)
        self.kubelet.ports.add(Live(scene.start_spate(*flags, env={"POD_NAME": pod})).port)
        lease = scene.path("coordination.k8s.io/v1", "Lease", "spate")
        until(lambda: scene.items("coordination.k8s.io/v1", "Lease"), "Lease")
        reaches(pod, lambda: scene.cluster.get(lease)["metadata"]["annotations"]["spate.sh/pod"])
        return scene.controller

    def dashboard(self):
        return until(self.scene.spate.start("dashboard", *self.flags).process.stdout, "URL").strip()


@pytest.fixture
def pods(bare_scene):
    bare_scene.deployment()
    bare_scene.scaled_object()
    with Kubelet(bare_scene.cluster, bare_scene.namespace) as kubelet:
        yield Pods(bare_scene, kubelet)


def status(browser):
    return browser.text("#about span").partition(" ·")[0].strip()


def test_figures_are_stale_within_five_seconds_of_a_hang(browser, start, worker):
    run = start(worker("mailer"))
    browser.open(run.live.url)
    reaches("Idle", lambda: browser.text("#objects .badge"))
    reaches(("Live", "none"), lambda: (status(browser), browser.style("main", "filter")))
    try:
        run.process.signal(signal.SIGSTOP)
        reaches("Stale", lambda: status(browser))
        assert "spate does not answer. These figures are from" in browser.text("#banner")
        assert browser.style("main", "filter") == "grayscale(1)" and browser.driver.title.startswith("(stale)")
        browser.screenshot("stale")
        browser.click("mailer")
        reaches("Waiting for spate", lambda: browser.text(".empty h2"))
        run.process.signal(signal.SIGCONT)
        until(lambda: "mailer" in browser.text("#heading"), "object")
        assert (status(browser), browser.text("#banner"), browser.style("main", "filter")) == ("Live", "", "none")

        browser.stop_the_clock()
        run.process.signal(signal.SIGSTOP)
        time.sleep(1)  # Lets a reply that is under way arrive.
        browser.advance_the_clock(5)
        reaches("Stale", lambda: status(browser))
    finally:
        run.process.signal(signal.SIGCONT)


def test_the_page_outlasts_a_restart(browser, start, worker):
    address = f"--live-listen=127.0.0.1:{free_port()}"
    run = start(worker("billing"), address)
    browser.open(run.live.url, "ScaledObject/default/billing")
    until(lambda: "billing" in browser.text("h1"), "object")
    run.stop()
    until(lambda: "spate does not answer" in browser.text("#banner"), "banner")
    assert "billing" in browser.text("h1")
    start(worker("other"), address)
    reaches("there is no ScaledObject default/billing", lambda: browser.text(".empty h2"))
    assert browser.text("#banner") == ""


def test_the_command_prints_a_local_url_or_how_to_turn_it_on(spate, start, worker):
    off = start(worker("mailer"), "--dashboard=false")
    result = spate.call("dashboard")
    assert (result.returncode, result.stdout) == (1, "") and "--dashboard=true" in result.stderr
    assert off.live.ask("/main.js")[0] == 404

    on = start(worker("mailer"))
    assert spate.call("dashboard").stdout == f"{on.live.url}/\n"
    assert [on.live.ask(path)[0] for path in ("/", "/main.js", "/absent.js", "/../api.cpp")] == [200, 200, 404, 404]


def test_the_first_request_after_a_long_rest_is_answered(pods, spate):
    pods.lead("first")
    port = urlsplit(pods.dashboard()).port
    watch = spate.start("status", "--watch", *pods.flags).process
    until(lambda: "Idle" in watch.stdout(), "first table")
    watch.signal(signal.SIGSTOP)
    time.sleep(SERVER_IDLE_TIMEOUT + 1)
    watch.signal(signal.SIGCONT)
    assert [ask(port, path)[0] for path in ("/api/v1/info", "/")] == [200, 200]
    pods.scene.fill(10)
    until(lambda: "Steady" in watch.stdout(), "new row")
    assert watch.stderr() == ""


def test_the_first_request_after_a_handover_reaches_the_new_leader(pods, spate):
    first = pods.lead("first")
    port = urlsplit(pods.dashboard()).port
    first.stop()
    second = pods.lead("second")
    assert ask(port, "/api/v1/objects?q=a+b")[0] == 200
    for path in ("/", "/api/v1/info"):
        assert ask(port, path, host="elsewhere.example")[0] == 403
        assert ask(port, path, "POST")[0] == 405
    assert ask(port, "/absent.js")[0] == 404

    second.stop()
    pods.lead("third", "--dashboard=false")
    result = spate.call("dashboard", *pods.flags)
    assert result.returncode == 1 and "dashboard.enabled=true" in result.stderr


def test_the_page_loads_without_a_leader_and_recovers_by_itself(browser, pods):
    pods.lead("first").stop()
    browser.open(pods.dashboard())
    until(lambda: "leader cannot be reached" in browser.text("#banner"), "banner")
    assert f"{pods.scene.namespace}/first" in browser.text("#banner")
    assert (status(browser), browser.text(".empty h2")) == ("Not connected", "Waiting for spate")
    browser.screenshot("no-leader")

    second = pods.lead("second")
    reaches(("Live", "Idle"), lambda: (status(browser), browser.text("#objects .badge")))
    try:
        second.process.signal(signal.SIGSTOP)
        reaches("Stale", lambda: status(browser))
        pods.scene.fill(10)
        pods.lead("third")
        reaches(("Live", "Steady"), lambda: (status(browser), browser.text("#objects .badge")))
    finally:
        second.crash()


def test_the_command_ends_at_once_without_the_right_to_port_forward(pods, spate):
    pods.lead("first")
    scene, rbac = pods.scene, "rbac.authorization.k8s.io"
    scene.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "reader"}})
    named = {"apiVersion": f"{rbac}/v1", "metadata": {"name": "reader"}}
    rule = {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["get", "list"]}
    scene.create(named | {"kind": "Role", "rules": [rule]})
    binding = {"kind": "RoleBinding", "roleRef": {"apiGroup": rbac, "kind": "Role", "name": "reader"}}
    scene.create(named | binding | {"subjects": [{"kind": "ServiceAccount", "name": "reader"}]})
    user = {"token": scene.cluster.token_of(scene.namespace, "reader")}
    kubeconfig = scene.bed.write("reader.kubeconfig", scene.cluster.kubeconfig(user, scene.namespace))
    result = spate.call("dashboard", f"--kubeconfig={kubeconfig}", f"--spate-namespace={scene.namespace}")
    assert (result.returncode, result.stdout) == (1, "") and "you may not port-forward" in result.stderr
