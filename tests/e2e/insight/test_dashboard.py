"""The dashboard in a real browser, and the command that leads to it."""

import re
from urllib.parse import urlsplit

from selenium.webdriver import Keys

from support.browser import open_browser
from support.kubelet import Kubelet
from support.live import Live, ask
from support.manifests import as_yaml
from support.ports import free_port
from support.wait import reaches, until
from support.workers import shell_workload

MARKUP = "<img src=x onerror=alert(1)>"
NAMES = "td a"


def test_in_a_browser(bed, spate_run, worker, redis):
    """One walk through it all, as a browser is slow to start."""
    address = f"--live-listen=127.0.0.1:{free_port()}"
    file = bed.write("app.yaml", as_yaml(shell_workload(name="unscaled", replicas=0)))
    run = spate_run(file, address)
    with open_browser(bed) as browser:
        browser.emulate(1200, 800, "light")
        browser.driver.get(Live(run).url)
        reaches("No objects yet", lambda: browser.text(".empty h2"))

        redis.call("SET", worker.key(MARKUP), "not a list")
        redis.set_length(worker.key("thumbnails"), 3)
        manifests = worker("mailer", maxReplicaCount=4) + worker("billing", {"listName": worker.key(MARKUP)})
        manifests += worker("thumbnails", {"activationListLength": "5"})
        manifests[-1]["metadata"]["annotations"] = {"spate.sh/target-wait": "30s", "spate.sh/item-time": "1.5s"}
        for number in range(100):
            manifests += worker(f"worker-{number:03}")
        bed.write("app.yaml", as_yaml(*manifests))
        find_an_object(browser)
        follow_its_decisions(browser, lambda length: redis.set_length(worker.key("mailer"), length))
        see_a_wait_target(browser)
        see_markup_as_text(browser)
        look_at_it_in_the_dark_on_a_phone(browser)
        assert browser.errors() == []
        assert browser.evaluate("performance.getEntriesByType('resource').every(r => r.name.startsWith(origin))")

        run.stop()
        until(lambda: "spate does not answer" in browser.text("#banner"), "banner")
        assert "billing" in browser.text("h1")
        browser.screenshot("disconnected")
        spate_run(bed.write("other.yaml", as_yaml(*worker("other"))), address)
        reaches("there is no ScaledObject default/billing", lambda: browser.text(".empty h2"))
        assert browser.text("#banner") == ""


def find_an_object(browser):
    reaches(["All103", "Needs mending1", "BelowActivation1", "Blind1", "Idle101"], lambda: chips(browser))
    assert len(browser.texts(NAMES)) == 100
    browser.screenshot("list")
    browser.click("Next")
    reaches(["default/worker-097", "default/worker-098", "default/worker-099"], lambda: browser.texts(NAMES))
    browser.evaluate("location.hash = '#/?state=Idle&offset=300'")
    reaches("101 to 101 of 101", lambda: browser.text(".pager .muted"))
    browser.evaluate("location.hash = '#/?state=Paused'")
    reaches("Paused0", lambda: browser.text(".chip[aria-current]"))
    browser.click("Needs mending")
    reaches(["default/billing"], lambda: browser.texts(NAMES))
    browser.press("/", "a&b=c")
    reaches("No object matches", lambda: browser.text(".empty h2"))
    browser.click("Show all objects")
    reaches(100, lambda: len(browser.texts(NAMES)))
    browser.press("/", "MAIL")
    reaches(["default/mailer"], lambda: browser.texts(NAMES))


def chips(browser):
    found = browser.texts(".chips .chip")
    return found[:2] + sorted(found[2:])


def follow_its_decisions(browser, fill):
    browser.press(Keys.ARROW_DOWN)
    fill(2)
    reaches("2", lambda: browser.text("td:nth-child(6)"))
    # The focus has outlasted those refreshes.
    browser.press(Keys.ENTER)
    until(lambda: "Deployment default/mailer" in browser.text(".heading"), "object")
    fill(9)
    until(lambda: "AtMaximum" in browser.text("h1") and "maxReplicaCount" in browser.text("#explanation"), "maximum")
    reaches(["2 → 4", "0 → 2"], lambda: [text for text in browser.texts("td b") if "→" in text])
    assert len(browser.texts(".mark")) == len(browser.texts("td b"))
    until(lambda: browser.evaluate("document.querySelector('.line.load').getBBox().height") > 60, "rise in the load")

    for _ in range(20):
        browser.press(Keys.TAB)
        if "0 → 2" in browser.text("#readout"):
            break
    assert "0 → 2" in browser.text("#readout") and "which needs 2" in browser.text("#readout")
    assert browser.text("tr.chosen b") == "0 → 2"
    browser.screenshot("object")
    browser.point_at(".line.load")
    until(lambda: re.search(r"load \d+wanted \d+current \d+", browser.text("#legend")), "values under the pointer")
    browser.press(Keys.ESCAPE)
    reaches(["default/mailer"], lambda: browser.texts(NAMES))


def see_a_wait_target(browser):
    browser.evaluate("location.hash = '#/ScaledObject/default/thumbnails'")
    until(lambda: "1.5 s, from spate.sh/item-time" in browser.text("#wait"), "estimates")
    assert browser.texts("#wait dd")[0] == "30 s"
    browser.screenshot("wait")


def see_markup_as_text(browser):
    browser.evaluate("location.hash = '#/ScaledObject/default/billing'")
    until(lambda: MARKUP in browser.text(".triggers"), "trigger's error")
    assert browser.texts("main img") == []
    refused = "(() => { try { document.createElement('p').innerHTML = '<b>' } catch (error) { return error.name } })()"
    assert browser.errors() == []
    assert browser.evaluate(refused) == "TypeError"
    browser.errors()


def look_at_it_in_the_dark_on_a_phone(browser):
    def brightness():
        return int(re.search(r"\d+", browser.evaluate("getComputedStyle(document.body).backgroundColor"))[0])

    assert brightness() > 200
    browser.emulate(400, 800, "dark")
    until(lambda: brightness() < 50, "dark page")
    until(lambda: browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), "page that fits")
    browser.screenshot("phone")
    # Too narrow for the chart's margins, so that its axis of time runs backwards.
    sliver = """import('./chart.js').then(({chart}) => chart(
        {}, {now: '2030-01-01T00:01:00Z', points: [[1893456059000, 1, 1, 1, 1]], decisions: []}, 0, {x: null}, 40
    ).length)"""
    assert browser.evaluate(sliver) == 3


def test_the_command_prints_a_local_url_or_how_to_turn_it_on(spate, start, worker):
    off = start(worker("mailer"), "--dashboard=false")
    result = spate.call("dashboard")
    assert (result.returncode, result.stdout) == (1, "") and "--dashboard=true" in result.stderr
    assert off.live.ask("/main.js")[0] == 404

    on = start(worker("mailer"))
    assert spate.call("dashboard").stdout == f"{on.live.url}/\n"
    assert [on.live.ask(path)[0] for path in ("/", "/main.js", "/absent.js", "/../api.cpp")] == [200, 200, 404, 404]


def test_the_command_forwards_to_whichever_pod_leads(bare_scene, spate):
    scene = bare_scene
    command = ["dashboard", f"--kubeconfig={scene.kubeconfig}", f"--spate-namespace={scene.namespace}"]
    with Kubelet(scene.cluster, scene.namespace) as kubelet:

        def lead(pod, *flags):
            kubelet.add_pod(scene.namespace, pod)
            kubelet.ports.add(Live(scene.start_spate(*flags, env={"POD_NAME": pod})).port)
            lease = scene.path("coordination.k8s.io/v1", "Lease", "spate")
            until(lambda: scene.items("coordination.k8s.io/v1", "Lease"), "Lease")
            reaches(pod, lambda: scene.cluster.get(lease)["metadata"]["annotations"]["spate.sh/pod"])

        lead("first")
        forwarding = spate.start(*command)
        port = urlsplit(until(forwarding.process.stdout, "URL").strip()).port
        status, page = ask(port, "/")
        assert status == 200 and "<title>spate</title>" in page
        assert ask(port, "/", host="elsewhere.example")[0] == 403
        assert ask(port, "/api/v1/info", "POST")[0] == 405

        scene.controller.stop()
        reaches(502, lambda: ask(port, "/api/v1/info")[0])
        lead("second")
        reaches(200, lambda: ask(port, "/api/v1/objects?q=a+b")[0])

        scene.controller.stop()
        lead("third", "--dashboard=false")
        result = spate.call(*command)
        assert result.returncode == 1 and "dashboard.enabled=true" in result.stderr
