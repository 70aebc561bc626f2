"""The dashboard's list of objects, in a real browser."""

import re

from selenium.webdriver import Keys

from support.jobs import scaled_job
from support.live import Live
from support.manifests import as_yaml
from support.spate import ROOT
from support.wait import reaches, stays, until
from support.workers import ANNOUNCE, IDLE, STUBBORN, shell_workload

NAMES = "#objects td a"
SELECTED = "getSelection().toString()"
FOCUSED = "document.activeElement.textContent"


def row(name):
    return f"#objects tbody[data-key$='/{name}']"


def fleet(worker, count):
    return [manifest for number in range(count) for manifest in worker(f"worker-{number:03}")]


def test_filters_pages_and_search_find_an_object(browser, bed, spate_run, worker, redis):
    run = spate_run(bed.write("app.yaml", as_yaml(shell_workload(name="unscaled", replicas=0))))
    browser.open(Live(run).url)
    reaches("No objects yet", lambda: browser.text(".empty h2"))

    redis.call("SET", worker.key("billing"), "not a list")
    redis.set_length(worker.key("thumbnails"), 3)
    manifests = worker("billing") + worker("thumbnails", {"activationListLength": "5"}) + worker("postman")
    manifests[-1]["metadata"]["name"] = "mailer"
    bed.write("app.yaml", as_yaml(*manifests, *fleet(worker, 100)))
    reaches(["All103", "Needs mending1", "Blind1", "BelowActivation1", "Idle101"], lambda: browser.texts("#filters a"))
    assert len(browser.texts(NAMES)) == 100
    browser.click("Next")
    reaches(["default/worker-097", "default/worker-098", "default/worker-099"], lambda: browser.texts(NAMES))
    browser.go("?state=Idle&offset=300")
    reaches("101 to 101 of 101", lambda: browser.text("#pager .muted"))
    browser.go("?state=Paused")
    reaches("Paused0", lambda: browser.text(".chip[aria-current]"))
    browser.click("Needs mending")
    reaches(["default/billing"], lambda: browser.texts(NAMES))
    assert "wrong type" in browser.text(".note")
    browser.press("/", "a&b=c")
    reaches("No object matches", lambda: browser.text(".empty h2"))
    browser.click("Show all objects")
    reaches(100, lambda: len(browser.texts(NAMES)))
    browser.press("/", "MAIL")
    reaches(["default/mailer"], lambda: browser.texts(NAMES))

    browser.go("")
    reaches(100, lambda: len(browser.texts(NAMES)))
    browser.press("/", "postman")
    reaches(["default/mailer"], lambda: browser.texts(NAMES))
    assert browser.text(".about") == "redis · Deployment postman"
    assert browser.errors() == []
    assert browser.evaluate("performance.getEntriesByType('resource').every(r => r.name.startsWith(origin))")


def test_the_list_keeps_the_users_place(browser, start, worker, redis):
    def top():
        return browser.evaluate("scrollY")

    browser.open(start(fleet(worker, 80)).live.url, "?state=Idle")
    reaches(80, lambda: len(browser.texts(NAMES)))
    browser.evaluate("scrollTo(0, 1200)")
    browser.press(Keys.ARROW_DOWN, Keys.ARROW_DOWN)
    name = browser.evaluate(FOCUSED)
    browser.evaluate("getSelection().selectAllChildren(document.activeElement)")
    redis.set_length(worker.key("worker-079"), 1)
    reaches(79, lambda: len(browser.texts(NAMES)))
    assert (top(), browser.evaluate(FOCUSED), browser.evaluate(SELECTED)) == (1200, name, name)

    for go_back in (lambda: browser.press(Keys.ESCAPE), browser.driver.back, lambda: browser.click("← Objects")):
        browser.press(Keys.ENTER)
        until(lambda: name in browser.text("#heading h1"), "object")
        assert top() == 0
        go_back()
        reaches((79, 1200, name), lambda: (len(browser.texts(NAMES)), top(), browser.evaluate(FOCUSED)))

    browser.driver.refresh()
    reaches(1200, top)


def test_the_most_wasteful_sort_to_the_top(browser, start, worker, redis):
    cron = {"type": "cron", "metadata": {"timezone": "UTC", "start": "0 0 1 1 *", "end": "1 0 1 1 *"}}
    cron["metadata"]["desiredReplicas"] = "1"
    manifests = (
        worker("asleep") + worker("backlog", maxReplicaCount=1) + worker("spare", minReplicaCount=3, pollingInterval=1)
    )
    manifests += worker("clock", triggers=[cron], minReplicaCount=2)
    browser.open(start(manifests).live.url)
    reaches(4, lambda: len(browser.texts(NAMES)))
    redis.set_length(worker.key("backlog"), 5)
    assert re.search(r"of the last \d+ s.* ~ marks an estimate.* spate advise NAME", browser.text(".caption"))

    def order():
        return [name.removeprefix("default/") for name in browser.texts(NAMES)]

    browser.click("Replica-hours")
    reaches(["spare", "clock", "backlog", "asleep"], order)
    browser.evaluate("document.querySelector('th.idle a').click()")
    reaches(["Idle"], lambda: browser.texts("th[aria-sort=descending]"))
    browser.driver.refresh()
    reaches((["spare"], ["clock"]), lambda: (order()[:1], order()[-1:]))
    assert browser.driver.current_url.endswith("#/?sort=idle")
    assert re.fullmatch(r"~0\.\d\d h \(~\d+%\)", browser.text(f"{row('spare')} .idle"))
    assert browser.texts(f"{row('clock')} :is(.idle, .wait)") == ["–", "–"]
    assert "~" not in browser.text(f"{row('clock')} .hours")
    browser.screenshot("sorted")

    browser.click("Mean wait")
    redis.set_length(worker.key("backlog"), 4)
    reaches(["backlog"], lambda: order()[:1])
    browser.click("backlog")
    until(lambda: re.search(r"in the last \d+ s.*Mean wait~\d.*spate advise backlog", browser.text("#usage")), "card")


def test_a_row_that_changes_its_rank_keeps_focus_and_selection(browser, start, worker, redis):
    browser.open(start(fleet(worker, 3)).live.url, "?sort=replicaHours")
    reaches(3, lambda: len(browser.texts(NAMES)))
    browser.press(*[Keys.ARROW_DOWN] * 3)
    browser.evaluate("getSelection().selectAllChildren(document.activeElement)")
    for name, replicas in [("worker-002", 1), ("worker-001", 8)]:
        redis.set_length(worker.key(name), replicas)
        reaches(f"default/{name}", lambda: browser.texts(NAMES)[0])
        assert browser.evaluate(FOCUSED) == browser.evaluate(SELECTED) == "default/worker-002"


def test_workers_that_fail_drain_or_are_killed_are_shown(browser, bed, start, worker, redis):
    def scaled(name, script, **options):
        return [shell_workload(script, name, replicas=0, **options), worker(name)[1]]

    def shown(name):
        return browser.text(f"{row(name)} .badge"), browser.text(f"{row(name)} .note")

    finishing = f"trap 'until [ -e {bed.dir}/done ]; do sleep 0.2; done; exit' TERM; {ANNOUNCE}; {IDLE}"
    jobs = scaled_job(redis.trigger(worker.key("jobs"), listLength="1"), "jobs", container={"command": ["false"]})
    manifests = scaled("crashing", "exit 3") + scaled("slow", finishing) + scaled("killed", STUBBORN, grace=1)
    for name in ("crashing", "slow", "killed", "jobs"):
        redis.set_length(worker.key(name), 1)
    run = start([*manifests, jobs])
    browser.open(run.live.url)
    until(lambda: run.process.stdout().count(" | up ") == 2, "workers")
    for name in ("slow", "killed"):
        redis.set_length(worker.key(name), 0)
    expected = {
        "crashing": ("Failing", "exit code 3"),
        "jobs": ("Failing", "exit code 1"),
        "killed": ("Killed", "killed"),
        "slow": ("Draining", "1 draining"),
    }
    for name, (state, words) in expected.items():
        until(lambda: shown(name)[0] == state and words in shown(name)[1], f"{state} with {words!r}")  # noqa: B023
    assert browser.texts("#objects .badge.bad") == ["Failing", "Failing", "Killed"]
    assert "Needs mending3" in browser.texts("#filters a")
    browser.screenshot("failing")

    browser.click("crashing")
    until(lambda: "exit code 3" in browser.text("#workers.trouble"), "failure")
    assert browser.text("#workers h2") == "Workers 1 failing"
    browser.screenshot("workers")
    browser.go("ScaledObject/default/slow")
    reaches("Workers 1 draining", lambda: browser.text("#workers:not(.trouble) h2"))
    bed.write("done", "")
    reaches("", lambda: browser.text("#workers"))


def test_mistakes_in_the_files_have_a_file_a_line_and_a_fix(browser, bed, spate_run, worker):
    def edit(text):
        """Returns the place of the first mistake."""
        bed.write("app.yaml", text)
        return "app.yaml:{}".format(text[: text.index("many")].count("\n") + 1)

    plain = [shell_workload(name=f"plain-{number}", replicas=1) for number in range(5)]
    good = as_yaml(*worker("mailer", maxReplicaCount=4), *plain)
    browser.open(Live(spate_run(bed.write("app.yaml", good).name)).url)
    reaches("Idle", lambda: browser.text("#objects .badge"))

    place = edit(good.replace("maxReplicaCount: 4", "maxReplicaCount: many"))
    reaches("EditRefused", lambda: browser.text("#objects .badge.bad"))
    assert re.search(f"{place}: .*maxReplicaCount.*fix: ", browser.text(".note"))
    browser.click("mailer")
    until(lambda: re.search(f"{place}: .*fix: ", browser.text("#explanation.trouble")), "refused edit")
    browser.screenshot("refused")

    # These workloads have no ScaledObject, and so no row.
    browser.go("")
    place = edit(good.replace("replicas: 1", "replicas: many"))
    reaches("2 more", lambda: browser.text("#mistakes summary"))
    first = browser.texts("#mistakes li")[0]
    assert re.search(f"{place} Deployment default/plain-0.*replicas.*Fix: .", first)
    browser.screenshot("mistakes")
    browser.evaluate("document.querySelector('#mistakes summary').click()")
    stays(True, lambda: browser.evaluate("document.querySelector('#mistakes details').open"), 1.5)
    bed.write("app.yaml", good)
    reaches(("", []), lambda: (browser.text("#mistakes"), browser.texts(".badge.bad")))


def test_exactly_the_states_that_need_mending_are_red(browser, start, worker):
    live = start(worker("mailer")).live
    browser.open(live.url)
    states = live.get("info")["states"]
    red = browser.evaluate("import('./parts.js').then(p => arguments[0].filter(s => p.toneOf(s) === 'bad'))", states)
    guide = (ROOT / "docs/guides/status.md").read_text()
    table = guide.partition("These states need fixing")[2].split("\n\n")[1]
    assert set(red) == set(re.findall(r"^\| `(\w+)`", table, re.MULTILINE))
