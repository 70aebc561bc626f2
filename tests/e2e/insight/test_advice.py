"""`spate advise NAME` on a running object, and its page in a browser."""

import json
import subprocess

import pytest

from support.advice import apply_advice
from support.bed import environment
from support.manifests import as_yaml, behavior, workload
from support.schedules import schedule
from support.wait import reaches, until
from support.workers import reloads

pytestmark = pytest.mark.optimized

TRACE = "# item-time: 2s\n# start-time: 5s\nseconds,items\n" + "".join(
    f"{at},60\n{at + 10},0\n" for at in (0, 400, 800)
)
SLOW = {"cooldownPeriod": 900, "advanced": behavior(scaleDown={"stabilizationWindowSeconds": 600})}


def test_advice_for_spate_run_comes_from_its_own_traffic_and_applies_to_its_file(spate, bed, start, worker, redis):
    run = start(worker("mailer", maxReplicaCount=4, **SLOW))
    reaches({"mailer": "Idle"}, run.live.states)
    redis.set_length(worker.key("mailer"), 30)
    reaches({"mailer": "AtMaximum"}, run.live.states)
    flags = ("--wait=1m", "--item-time=1s", "--runs=1")
    until(lambda: spate.call("advise", "mailer", *flags).returncode == 0, "advice")
    told = spate.call("advise", "deployment/mailer", *flags).stdout
    assert "Recorded traffic: 30 items" in told
    assert "10 min to finish its items, the terminationGracePeriodSeconds of Deployment default/mailer" in told
    assert "- cooldownPeriod: 900" in told
    assert "kubectl" not in told
    apply_advice(told, bed.dir)
    reloads(run)
    assert run.logs(msg="reloaded the files")[0]["errors"] == 0
    assert "Change nothing" in spate.call("advise", "mailer", *flags).stdout


def test_advice_on_a_cluster_is_applied_by_its_kubectl_commands(bare_scene):
    scene = bare_scene
    scene.start_spate()
    app = workload("app", 0)
    app["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 45
    scene.create(app)
    scene.create(schedule(cron="5 0 * * *", timeZone="UTC", duration="1m", floor=1))
    slow_pace = {"annotations": {"spate.sh/pace": "keda"}}
    scene.scaled_object(scene.list_trigger(key="hunter2", listLength="1"), metadata=slow_pace, **SLOW)
    scene.shows("Ready", "True")
    scene.bed.write("load.csv", TRACE)
    path = scene.path("keda.sh/v1alpha1", "ScaledObject")

    def advise(*flags, kubeconfig=scene.cluster.admin_kubeconfig):
        where = [f"--kubeconfig={kubeconfig}", "-n", scene.namespace, f"--spate-namespace={scene.namespace}"]
        result = scene.spate.call("advise", "app", "--wait=30s", "--runs=1", "-ojson", *where, *flags)
        assert result.returncode == 0, result.stderr
        assert "hunter2" not in result.stdout
        return json.loads(result.stdout)

    answer = advise("--load=load.csv")
    assert scene.cluster.get(path)["metadata"]["generation"] == 1
    setup = " ".join(answer["setup"])
    assert "A removed pod has 45 s" in setup
    assert "Schedule plan applies" in setup
    assert len(answer["commands"]) == 2
    variables = environment() | {"HOME": str(scene.bed.dir)}
    for command in answer["commands"]:
        subprocess.run(["sh", "-c", command], check=True, env=variables, timeout=60)
    again = advise("--load=load.csv")
    assert (again["verdict"], again["before"]) == ("keep", answer["after"])
    # The patch was made for the spec as it was.
    assert subprocess.run(["sh", "-c", answer["commands"][0]], check=False, env=variables, timeout=60).returncode == 1

    scene.fill(40, key="hunter2")
    until(lambda: scene.replicas() > 0, "replicas")
    assert "Recorded traffic: 40 items" in advise("--item-time=2s")["setup"][0]


@pytest.mark.parametrize(("width", "scheme"), [(1200, "light"), (1200, "dark"), (380, "dark")])
def test_the_chart_places_each_mark_and_fits_the_window(spate, bed, worker, browser, width, scheme):
    bed.write("app.yaml", as_yaml(*worker("mailer", **SLOW)))
    bed.write("load.csv", TRACE)
    spate.call("advise", "app.yaml", "--load=load.csv", "--wait=30s", "--runs=1", "--chart=chart.html")
    browser.emulate(width, 1300, scheme)
    browser.driver.get((bed.dir / "chart.html").as_uri())
    browser.screenshot(f"advice-{width}-{scheme}")
    names = [label.split(" (")[0] for label in browser.texts(".mark text")]
    marks = dict(zip(names, browser.boxes(".mark circle"), strict=True))
    [wanted] = browser.boxes(".wanted")
    assert marks["advised"]["top"] > marks["today"]["top"]
    assert marks["today"]["left"] < marks["advised"]["left"] < wanted["left"] < marks["KEDA's pace"]["left"]
    labels = browser.boxes(".mark text")
    assert all(label["left"] >= 0 and label["right"] <= width for label in labels)
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    assert browser.errors() == []
