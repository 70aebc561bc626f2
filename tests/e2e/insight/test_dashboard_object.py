"""The dashboard's page for one object, with its chart, in a real browser."""

import itertools
import re

from selenium.webdriver import Keys

from support.live import Live
from support.manifests import as_yaml
from support.wait import reaches, until

MAILER = "ScaledObject/default/mailer"
MARKUP = "<img src=x onerror=alert(1)>"
MOVES = "#decisions td b"


def test_an_object_explains_itself(browser, start, worker, redis):
    manifests = worker("mailer", maxReplicaCount=4) + worker("thumbnails")
    manifests[-1]["metadata"]["annotations"] = {"spate.sh/target-wait": "30s", "spate.sh/item-time": "1.5s"}
    browser.open(start(manifests).live.url, MAILER)
    until(lambda: "Deployment default/mailer" in browser.text("#heading"), "object")
    until(lambda: redis.address in browser.text("#triggers .source"), "server")
    assert worker.key("mailer") in browser.text("#triggers .source")
    assert "No decision has changed" in browser.text("main")

    redis.set_length(worker.key("mailer"), 2)
    reaches(["0 → 2"], lambda: browser.texts(MOVES))
    redis.set_length(worker.key("mailer"), 9)
    until(lambda: "AtMaximum" in browser.text("h1") and "maxReplicaCount" in browser.text("#explanation"), "maximum")
    reaches(["2 → 4", "0 → 2"], lambda: [text for text in browser.texts(MOVES) if "→" in text])
    for _ in range(20):
        browser.press(Keys.TAB)
        if browser.evaluate("document.activeElement.matches('.mark')"):
            break
    until(lambda: re.search(r"0 → 2.*which needs 2", browser.text("#readout")), "reason of the first mark")
    assert "0 → 2" in browser.texts("tr.chosen b")
    browser.screenshot("object")

    browser.go("ScaledObject/default/thumbnails")
    until(lambda: "1.5 s, from spate.sh/item-time" in browser.text("#wait"), "estimates")
    assert browser.texts("#wait dd")[0] == "30 s"
    browser.screenshot("wait")
    assert browser.errors() == []


def test_a_short_peak_shows_at_every_span(browser, start, worker, redis):
    live = start(worker("mailer", maxReplicaCount=2)).live
    reaches({"mailer": "Idle"}, live.states)
    for length in (200, 120, 0):
        redis.set_length(worker.key("mailer"), length)
        reaches(length, lambda: live.get(f"objects/{MAILER}")["reading"]["value"])
    browser.open(live.url, MAILER)
    for span in ("All", "5 min", "30 min", "3 h"):
        until(lambda: browser.text("#chart"), "chart")
        browser.click(span)
        reaches(span, lambda: browser.text("#history [aria-current]"))
        assert browser.texts(".peak") == ["peak 200", "peak 2, wanted 200 ↑"]
        line, grid = browser.boxes(".line.load")[0], browser.boxes(".grid")[0]
        assert abs(line["top"] - grid["top"]) < 2 and abs(line["bottom"] - grid["bottom"]) < 2

    # At the longest span the whole burst is narrower than the pointer.
    browser.point_at(line["right"] - 2, line["top"] + 20)
    until(lambda: "load 200wanted 200" in browser.text("#readout"), "peak under the pointer")


def test_many_decisions_are_all_listed_and_their_marks_stay_apart(browser, start, worker, redis):
    live = start(worker("mailer")).live
    reaches({"mailer": "Idle"}, live.states)
    for length in range(1, 61):
        redis.set_length(worker.key("mailer"), length % 2)
        reaches(length % 2, lambda: live.get(f"objects/{MAILER}")["current"])
    browser.open(live.url, MAILER)
    reaches("50 of 60 decisions", lambda: browser.text("#pager .muted"))
    browser.click("Show all")
    reaches(["1 → 0", "0 → 1"] * 30, lambda: browser.texts(MOVES))
    assert browser.evaluate("scrollY") > 0

    for width, span in [(1440, ""), (1440, "?minutes=180"), (360, "")]:
        browser.emulate(width, 900, "light")
        browser.go(MAILER + span)
        until(lambda: width - 150 < browser.boxes("#chart")[0]["width"] < width, "chart that fits")  # noqa: B023
        assert all(a["right"] <= b["left"] for a, b in itertools.pairwise(browser.boxes(".mark")))
        assert sum(int(count or 1) for count in browser.texts(".mark")) == 60


def test_failed_reads_are_red_and_a_pause_is_not(browser, bed, spate_run, worker, redis):
    def red_things():
        script = """[...document.querySelectorAll('main *')].filter(e => {
            const style = getComputedStyle(e), box = e.getBoundingClientRect();
            return box.width > 0 && [style.color, style.fill, style.borderLeftColor].some(colour => {
                const [red, green] = colour.match(/\\d+/g) ?? [];
                return red > 1.5 * green && red > 130;
            });
        }).map(e => e.getAttribute('class'))"""
        return browser.evaluate(script)

    manifests = worker("mailer") + worker("billing")
    manifests[1]["metadata"]["annotations"] = {"autoscaling.keda.sh/paused-replicas": "1"}
    redis.call("SET", worker.key("billing"), "not a list")
    browser.open(Live(spate_run(bed.write("app.yaml", as_yaml(*manifests)))).url, MAILER)
    until(lambda: "Paused" in browser.text("h1") and "not read" in browser.text("#legend"), "pause in the chart")
    assert red_things() == []
    browser.screenshot("paused")

    browser.go("ScaledObject/default/billing")
    until(lambda: "reads failed" in browser.text("#legend") and "blind" in red_things(), "red band")
    manifests[3]["metadata"]["annotations"] = {"autoscaling.keda.sh/paused": "true"}
    bed.write("app.yaml", as_yaml(*manifests))
    until(lambda: "Paused" in browser.text("h1") and "not read" in browser.text("#legend"), "pause after the failure")
    blind, unread = browser.boxes("path.blind")[0], browser.boxes("path.unread")[0]
    assert blind["width"] > 0 and blind["right"] <= unread["left"] + 2


def test_users_text_stays_text_and_can_be_selected(browser, start, worker, redis):
    key = worker.key(f"{MARKUP}\u202egnp")
    redis.call("SET", key, "not a list")
    manifests = worker("mailer", {"listName": key})
    manifests[1]["spec"]["triggers"][0]["name"] = "in\u2067\u202ebox"
    browser.open(start(manifests).live.url, MAILER)
    until(lambda: MARKUP in browser.text("#triggers .failing .source"), "error")
    assert browser.texts("main img") == []
    assert browser.text("#triggers b") == r"in\u2067\u202ebox (redis)"
    assert not re.search("[\u202e\u2067]", browser.evaluate("document.documentElement.outerHTML"))

    # The error stands in one text with ages that count up.
    select = """{
        const text = document.querySelector('#triggers li p:last-child').firstChild;
        const at = text.data.indexOf('wrong type');
        getSelection().setBaseAndExtent(text, at, text, at + 10);
    }"""
    browser.driver.execute_script(select)
    for _ in range(2):
        before = browser.text("#triggers")
        until(lambda: browser.text("#triggers") != before, "refresh")  # noqa: B023
    assert browser.evaluate("getSelection().toString()") == "wrong type"

    refused = "(() => { try { document.createElement('p').innerHTML = '<b>' } catch (error) { return error.name } })()"
    assert browser.errors() == []
    assert browser.evaluate(refused) == "TypeError"
