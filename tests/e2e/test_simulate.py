"""`spate simulate`."""

import json
import re

import pytest

from support.manifests import as_yaml, keda_object, workload
from support.schedules import schedule

LIST = {"type": "redis", "metadata": {"address": "127.0.0.1:1", "listName": "jobs"}}
STREAM = {"type": "redis-streams", "metadata": {"address": "127.0.0.1:1", "stream": "jobs"}}
CRON = {
    "type": "cron",
    "metadata": {"timezone": "Europe/Berlin", "start": "0 9 * * *", "end": "0 10 * * *", "desiredReplicas": "7"},
}
POD = {"spec": {"restartPolicy": "Never", "containers": [{"name": "worker", "image": "worker"}]}}


def scaled(name="app", triggers=(LIST,), **spec):
    return keda_object("ScaledObject", name, {"scaleTargetRef": {"name": name}, "triggers": list(triggers)} | spec)


@pytest.fixture
def simulate(spate, bed):
    def call(*flags, objects=None):
        bed.write("app.yaml", "---\n".join(map(as_yaml, objects or [scaled()])))
        return spate.call("simulate", "app.yaml", "--runs=1", *flags)

    return call


def figures(result):
    assert result.returncode == 0, result.stderr
    return {variant["label"]: variant for variant in json.loads(result.stdout)["variants"]}


def test_settings_are_compared_beside_kedas_pace(simulate):
    rows = figures(simulate("--set=listLength=20", "--set=maxReplicaCount=20,cooldownPeriod=30", "-o", "json"))
    # 200 items of 2 s on 40, 10 and 20 pods that start in 5 s, and go a cooldown after the last item is taken.
    assert [(row["peak_replicas"], row["mean_wait_s"]) for row in rows.values()][:3] == [(40, 9), (10, 24), (20, 14)]
    assert rows["maxReplicaCount=20,cooldownPeriod=30"]["replica_s"] == pytest.approx(20 * (23 + 30), abs=10)
    assert rows["--pace=keda"]["mean_wait_s"] > 40


def test_a_pod_metrics_trigger_is_simulated_from_zero_like_any_queue(simulate):
    trigger = {"type": "pod-metrics", "metadata": {"metric": "jobs", "targetValue": "5"}}
    row = figures(simulate("-o", "json", objects=[scaled(triggers=[trigger])]))["as written"]
    assert (row["peak_replicas"], row["pods_started"]) == (40, 40)


def test_a_connections_trigger_gets_the_load_unless_another_measures_traffic(simulate):
    bare = {"type": "connections", "metadata": {"serviceName": "shop"}}
    counting = bare | {"metadata": {"serviceName": "shop", "targetConnections": "20"}}
    metrics = {"type": "pod-metrics", "metadata": {"metric": "jobs", "targetValue": "5"}}
    for triggers, peak, note in (([counting], 10, "as one connection"), ([bare, metrics], 40, "would wake the target")):
        row = figures(simulate("-o", "json", objects=[scaled(triggers=triggers)]))["as written"]
        assert row["peak_replicas"] == peak and note in " ".join(row["notes"])
    assert "with --target" in simulate(objects=[scaled(triggers=[bare])]).stderr


def test_a_short_cooldown_interrupts_long_items_unless_they_may_finish(simulate):
    flags = ("--load=long", "--pace=fast", "--set=listLength=1,cooldownPeriod=30", "--duration=60", "-o", "json")
    for grace, interrupted in (("0", 20), ("2m", 0)):
        rows = figures(simulate(*flags, "--grace", grace))
        assert [row["interrupted"] for row in rows.values()] == [0, interrupted]


def deployment(name="app", container=None, **pod):
    manifest = workload(name, 0, **(container or {}))
    manifest["spec"]["template"]["spec"] |= pod
    return manifest


@pytest.mark.parametrize(
    ("others", "flags", "grace", "interrupted", "note"),
    [
        (
            [deployment(terminationGracePeriodSeconds=120)],
            [],
            120,
            0,
            "the terminationGracePeriodSeconds of Deployment",
        ),
        ([deployment(terminationGracePeriodSeconds=120)], ["--grace=0"], 0, 20, "as --grace says"),
        ([deployment()], [], 30, 20, "Deployment default/app sets no terminationGracePeriodSeconds"),
        ([deployment("other", terminationGracePeriodSeconds=120)], [], 30, 20, "Deployment default/app was not found"),
    ],
)
def test_the_grace_period_is_the_workloads(simulate, others, flags, grace, interrupted, note):
    objects = [
        *others,
        scaled(triggers=[LIST | {"metadata": LIST["metadata"] | {"listLength": "1"}}], cooldownPeriod=30),
    ]
    row = figures(simulate("--load=long", "--duration=60", "-ojson", *flags, objects=objects))["as written"]
    assert (row["grace_s"], row["interrupted"]) == (grace, interrupted)
    assert note in " ".join(row["notes"])


def test_the_workload_may_be_in_another_file(simulate, bed):
    bed.write("workload.yaml", as_yaml(deployment(terminationGracePeriodSeconds=7)))
    rows = figures(simulate("workload.yaml", "-ojson"))
    assert {label: row["grace_s"] for label, row in rows.items()} == {"as written": 7, "--pace=keda": 7}


def test_schedules_hold_floors_and_ceilings(simulate):
    def run(*flags, **spec):
        plan = schedule(**{"cron": "0 9 * * *", "timeZone": "Europe/Berlin", "duration": "1h"} | spec)
        return figures(simulate("--pace=fast", "-ojson", *flags, objects=[scaled(), plan]))["as written"]

    during = "--begin=2027-01-04T08:30:00Z"
    assert run(during, floor=60)["peak_replicas"] == 60
    assert run(during, ceiling=4)["peak_replicas"] == 4
    # The run goes on until the ceiling has ended, half an hour later.
    held = run(during, ceiling=0)
    assert (held["unfinished"], held["mean_wait_s"]) == (0, pytest.approx(1809, abs=2))
    for row, note in (
        (run(ceiling=4), "Schedule plan does not fire during the load"),
        (run(during, ceiling=4, duration="soon"), "Schedule plan is left out for its error: spec.duration"),
        (run(during, ceiling=4, target="other"), "A removed pod has"),
    ):
        assert row["peak_replicas"] == 40
        assert row["notes"][-1].startswith(note)


def test_a_schedule_starts_jobs(simulate):
    job = keda_object("ScaledJob", "app", {"jobTargetRef": {"template": POD}, "triggers": [LIST]})
    plan = schedule(at="2027-01-04T00:10:00Z", jobs=7)
    flags = ("--load=long", "--item-time=1s", "--duration=1h", "-ojson")
    plain, planned = (figures(simulate(*flags, objects=[job, *more]))["as written"] for more in ([], [plan]))
    assert (planned["pods_started"], planned["peak_replicas"]) == (plain["pods_started"] + 7, 7)


def test_what_is_left_out_is_named(simulate):
    container = {"lifecycle": {"preStop": {"sleep": {"seconds": 5}}}, "readinessProbe": {"exec": {"command": ["true"]}}}
    app = deployment(container=container)
    app["spec"]["minReadySeconds"] = 10
    cpu = {"type": "cpu", "metricType": "AverageValue", "metadata": {"value": "1"}}
    hpa = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "old"}}
    hpa["spec"] = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "app"}}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "team"}}
    own = scaled(triggers=[LIST, cpu], fallback={"failureThreshold": 3, "replicas": 2})
    told = simulate("--name=app", objects=[app, own, scaled("twin"), scaled("other", [STREAM]), hpa, quota]).stdout
    for words in (
        "The preStop hook is not simulated",
        "the delay of readinessProbe, minReadySeconds",
        "spec.triggers[1] (cpu) is not simulated",
        "fallback never applies",
        "HorizontalPodAutoscaler default/old is not simulated, and scales the same workload",
        "ScaledObject default/twin is not simulated, and seems to read the same queue",
        "ResourceQuota default/team is not simulated",
    ):
        assert words in told
    assert "default/other" not in told
    spec = {"jobTargetRef": {"template": POD, "backoffLimit": 2, "parallelism": 3}, "triggers": [LIST]}
    assert "leaves out parallelism, backoffLimit" in simulate(objects=[keda_object("ScaledJob", "app", spec)]).stdout


def test_a_recorded_trace_describes_the_workers_unless_a_flag_does(simulate, bed):
    comments = "# item-time: 412ms\n# start-time: 7s\n# concurrency: 4\n# note: The items are estimated.\n"
    bed.write("load.csv", f"{comments}time,items\n2027-01-04T08:00:00Z,100\n2027-01-04T08:01:00Z,0\n")
    told = simulate("--load=load.csv").stdout
    assert "A pod starts in 7 s and takes 412 ms for an item, 4 at a time." in told
    assert "Taken from the trace: the start time, the item time, the concurrency." in told
    assert "The items are estimated." in told
    told = simulate("--load=load.csv", "--concurrency=1", "--item-time=3s").stdout
    assert "A pod starts in 7 s and takes 3 s for an item." in told
    assert "Taken from the trace: the start time." in told
    # Shorter items than were estimated must not make the measured work less.
    report = json.loads(simulate("--load=load.csv", "--item-time=103ms", "-ojson").stdout)
    assert (report["items"], report["work_s"]) == (400, 41.2)


def test_every_variant_is_judged_by_the_wait_target(simulate):
    # 200 items of 2 s on at most 10 pods that start in 5 s: the last item cannot start before 43 s.
    objects = [scaled(triggers=[STREAM], maxReplicaCount=10)]
    flags = ("--set=target-wait=1m,item-time=2s", "--set=target-wait=60s,maxReplicaCount=2", "--pace=fast")
    rows = figures(simulate(*flags, "-o", "json", objects=objects))
    assert [(row["target_wait_s"], row["target_met"]) for row in rows.values()] == [(60, True), (60, True), (60, False)]
    table = simulate(*flags, objects=objects).stdout
    assert re.findall(r"60 s (met|missed)$", table, re.MULTILINE) == ["met", "met", "missed"]
    assert "It tells a wait target the queue's length and a count of arrivals." in table
    assert "<td>60 s missed</td>" in simulate(*flags, "-o", "html", objects=objects).stdout


def test_a_target_is_missed_if_items_never_start(simulate):
    rows = figures(simulate("--set=target-wait=30s,activationListLength=200,pace=keda", "--pace=fast", "-o", "json"))
    row = list(rows.values())[1]
    assert (row["p95_wait_s"] > 30, row["unfinished"], row["target_met"]) == (True, 200, False)
    assert "At KEDA's pace the wait target is ignored, as KEDA ignores it" in row["notes"]


def test_a_wait_target_on_a_rate_is_said_not_to_apply(simulate):
    rows = figures(simulate("--counts=rate", "--set=target-wait=30s", "--pace=fast", "-o", "json"))
    assert rows["target-wait=30s"]["replica_s"] == rows["as written"]["replica_s"]
    assert "does not apply" in rows["target-wait=30s"]["notes"][0]


def test_the_work_follows_the_item_times(simulate):
    def work(*flags):
        return json.loads(simulate("--pace=fast", "-o", "json", *flags).stdout)["work_s"]

    assert work() == 400
    assert 400 != work("--item-spread=0.5") == pytest.approx(400, rel=0.15)
    assert work("--load=slowdown", "--item-time=2s") == pytest.approx(900 * 2 + 900 * 12, rel=0.05)


def test_prefetching_hides_the_backlog_from_a_list(simulate):
    flags = ("--pace=fast", "--load=long", "--set=listLength=1,minReplicaCount=1", "-o", "json")
    eager, hoarding = (figures(simulate(*flags, f"--prefetch={n}"))["listLength=1,minReplicaCount=1"] for n in (0, 19))
    # The pod that is already running takes all 20 items of 2 min, and the list looks empty.
    assert eager["longest_wait_s"] <= 5 + 120
    assert hoarding["longest_wait_s"] == 19 * 120


def test_the_timeline_accounts_for_every_item(simulate):
    row = figures(simulate("--load=waves", "--timeline", "-o", "json"))["as written"]
    assert (sum(row["timeline"]["arrived"]), max(row["timeline"]["replicas"])) == (400, row["peak_replicas"])


def test_steady_traffic_does_not_keep_idle_workers_from_being_removed(simulate, bed):
    group = STREAM | {"metadata": STREAM["metadata"] | {"consumerGroup": "g", "lagCount": "5"}}
    # After the burst about 80 workers are busy, and the idle ones take the items in turn.
    bed.write("load.csv", "seconds,items\n0,2000\n1,24000\n601,0\n")
    objects = [scaled(triggers=[group], minReplicaCount=130, maxReplicaCount=300)]
    flags = ["--load=load.csv", "--item-spread=0.5", "--duration=9m", "--pace=fast", "--timeline", "-ojson"]
    row = figures(simulate(*flags, "--grace=0", objects=objects))["as written"]
    assert (row["peak_replicas"], row["timeline"]["replicas"][-1], row["interrupted"]) == (300, 130, 0)


def test_each_job_takes_one_item(simulate):
    trigger = LIST | {"metadata": LIST["metadata"] | {"listLength": "1"}}
    job = keda_object("ScaledJob", "app", {"jobTargetRef": {"template": POD}, "triggers": [trigger]})
    row = figures(simulate("--load=long", "-o", "json", objects=[job]))["as written"]
    assert (row["pods_started"], row["mean_wait_s"], row["replica_s"], row["unfinished"]) == (20, 5, 20 * 125, 0)


def test_cron_follows_the_dates_of_a_spreadsheets_trace(simulate, bed):
    for hour, peak in ((8, 7), (11, 1)):
        bed.write(
            "load.csv", f"\ufeffOrders;\r\n\r\ntime;items\r\n2027-01-04 {hour}:10;1\r\n2027-01-04 {hour}:11;1\r\n"
        )
        result = simulate("--load=load.csv", "--duration=3m", "-o", "json", objects=[scaled(triggers=[CRON, LIST])])
        assert figures(result)["as written"]["peak_replicas"] == peak


def test_items_below_activation_are_unfinished(simulate):
    rows = figures(simulate("--set=activationListLength=200", "-o", "json"))
    assert [row["unfinished"] for row in rows.values()] == [0, 200, 0]


def test_the_chart_stands_alone_and_keeps_names_as_text(simulate, bed):
    bed.write("<b>.yaml", as_yaml(scaled(maxReplicaCount=5)))
    result = simulate("<b>.yaml", "--pace=fast", "--chart=chart.html")
    assert re.search(r"^<b>\.yaml +44\.0 s", result.stdout, re.MULTILINE)
    page = (bed.dir / "chart.html").read_text()
    assert "&lt;b&gt;.yaml" in page
    assert not re.search("<b>|<script|src=|href=|url\\(|\\bnan", page)
    # One in the table, and one in each of three panels.
    assert page.count('class="line v1"') == 4


@pytest.mark.parametrize(
    ("flags", "objects", "message"),
    [
        (["--load=stedy"], None, 'did you mean "steady"?'),
        (["--load=app.yaml"], None, "app.yaml:1: there is no row of values"),
        (["--set=cooldownPerod=5"], None, 'did you mean "cooldownPeriod"?'),
        (["--set=scaleDown.stabilisationWindowSeconds=5"], None, 'did you mean "stabilizationWindowSeconds"?'),
        (["--set=listLength=0"], None, "--set listLength=0: spec.triggers[0].metadata.listLength: must be above 0"),
        (["--set=spec.cooldownPerod="], None, 'no "cooldownPerod" to remove'),
        (["--set=target-wiat=5s"], None, 'did you mean "target-wait"?'),
        (["--set=target-wait=30"], None, "must be a duration with a unit"),
        (["--item-spread=-1"], None, "--item-spread must be from 0 to 10"),
        (["--prefetch=-1"], None, "--prefetch must be from 0"),
        (["--timeline"], None, "--timeline needs -o json"),
        (["--item-time=soon"], None, "--item-time must be a time"),
        (["--chart=missing/chart.html"], None, "cannot write missing/chart.html"),
        ([], [scaled("one"), scaled("two")], "choose one of one, two with --name"),
        (["--name=mailre"], [scaled("mailer")], 'did you mean "mailer"?'),
        ([], [scaled(maxReplicaCount=0)], "spec.maxReplicaCount: must be at least 1"),
        ([], [scaled(triggers=[{"type": "external", "metadata": {"scalerAddress": "127.0.0.1:1"}}])], "--target"),
    ],
)
def test_bad_input_is_named(simulate, flags, objects, message):
    result = simulate(*flags, objects=objects)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr
