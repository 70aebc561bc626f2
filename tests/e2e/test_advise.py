"""`spate advise` on a file and a trace."""

import json
import re
import shlex

import pytest

from support.advice import apply_advice
from support.manifests import as_yaml, behavior, keda_object, pod_template, workload
from support.schedules import schedule

pytestmark = pytest.mark.optimized

PASSWORD = "hunter2"
LIST = {"type": "redis", "metadata": {"address": "127.0.0.1:1", "listName": "jobs", "listLength": "5"}}
STREAM = {"type": "redis-streams", "metadata": {"address": "127.0.0.1:1", "stream": "jobs"}}
AMQP = {"type": "rabbitmq", "metadata": {"host": f"amqp://u:{PASSWORD}@127.0.0.1:1", "queueName": "jobs"}}
AMQP["metadata"] |= {"mode": "QueueLength", "value": "1"}
QUERY = {"type": "prometheus", "metadata": {"serverAddress": "http://127.0.0.1:1", "query": "jobs", "threshold": "1"}}
SLOW = {"pollingInterval": 60, "cooldownPeriod": 900, "minReplicaCount": 5}
SLOW["advanced"] = behavior(scaleDown={"stabilizationWindowSeconds": 600})
# Three waves of 60 items, with long pauses.
TRACE = "# item-time: 2s\n# start-time: 5s\nseconds,items\n" + "".join(
    f"{at},60\n{at + 10},0\n" for at in (0, 400, 800)
)


def scaled(trigger=LIST, *more, annotations=None, **spec):
    metadata = {"annotations": annotations} if annotations else {}
    return keda_object(
        "ScaledObject", "app", {"scaleTargetRef": {"name": "app"}, "triggers": [trigger, *more]} | spec, **metadata
    )


def job(**spec):
    template = pod_template({"app": "app"})
    return keda_object("ScaledJob", "app", {"jobTargetRef": {"template": template}, "triggers": [LIST]} | spec)


@pytest.fixture
def advise(spate, bed):
    def call(*objects, flags=(), trace=TRACE):
        if objects:
            bed.write("app.yaml", as_yaml(*objects))
        bed.write("load.csv", trace)
        return spate.call("advise", "app.yaml", "--load=load.csv", "--runs=2", *flags)

    return call


@pytest.fixture
def advice(advise):
    def call(*objects, flags=(), wait="30s"):
        result = advise(*objects, flags=[f"--wait={wait}", "-ojson", *flags])
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return call


def settings(answer):
    return dict(setting.split("=") for setting in answer["settings"].split(",") if setting)


@pytest.mark.parametrize(
    "manifest",
    [scaled(STREAM, **SLOW), scaled(AMQP, annotations={"spate.sh/pace": "keda"}), scaled(QUERY), job()],
    ids=["stream", "amqp", "query", "job"],
)
def test_the_advised_lines_pass_check_and_give_the_promised_figures(spate, bed, advise, advice, manifest):
    answer = advice(manifest)
    assert answer["verdict"] == "change"
    before, after = answer["before"], answer["after"]
    assert after["p95_wait_s"] <= 30
    assert after["interrupted"] + after["unfinished"] == 0
    assert not before["meets_wait"] or after["replica_s"] < 0.95 * before["replica_s"]

    printed = advise(flags=["--wait=30s", "--chart=chart.html"]).stdout
    assert (bed.dir / "app.yaml").read_text() == as_yaml(manifest)
    assert PASSWORD not in printed + json.dumps(answer) + (bed.dir / "chart.html").read_text()
    _, *repeat, _ = command = shlex.split(answer["simulate"])
    rows = json.loads(spate.call(*command[1:], "-ojson").stdout)["variants"]
    apply_advice(printed, bed.dir)
    assert spate.call("check", "app.yaml").returncode == 0
    applied = json.loads(spate.call(*repeat, "-ojson").stdout)["variants"][0]
    for promised, row in zip((before, after, answer["keda"], after), (*rows, applied), strict=True):
        assert {key: row[key] for key in promised if key.endswith("_s")} == {
            key: value for key, value in promised.items() if key.endswith("_s")
        }
    again = advice()
    assert (again["verdict"], again["changes"], again["after"]) == ("keep", [], None)
    assert "Change nothing" in again["summary"][1]


def test_a_wait_target_is_preferred_and_a_seed_gives_one_answer(advice):
    answer = advice(scaled(STREAM))
    assert settings(answer)["target-wait"] == "30s"
    assert "must finish its item on SIGTERM" in answer["cautions"][0]
    assert advice() == answer != advice(flags=["--seed=2"])
    costs = [other["replica_s"] for other in answer["other_waits"]]
    assert len(costs) >= 3
    assert costs[0] > costs[-1]


def test_the_wait_and_the_item_time_may_come_from_the_manifest(advise):
    manifest = scaled(annotations={"spate.sh/target-wait": "45s", "spate.sh/item-time": "3s"})
    told = advise(manifest, trace=TRACE.split("\n", 2)[2]).stdout
    assert told.startswith("ScaledObject default/app, for a p95 wait of 45 s\n")
    assert "takes 3 s for an item, give or take 50%" in told
    assert "start time is assumed to be 5 s" in told


def test_a_short_or_estimated_trace_is_warned_of(advise):
    told = advise(
        scaled(minReplicaCount=3), flags=["--wait=30s"], trace="# note: The items are estimated.\n" + TRACE
    ).stdout
    assert "The trace is not exact" in told.split("\n\n")[0]
    assert "no lower minReplicaCount was tried" in told
    assert "- minReplicaCount" not in told
    warnings = told[told.index("Warnings") :].split("\n\n")[0]
    for words in ("covers only 13.5 min", "only 180 items", "The items are estimated."):
        assert words in warnings


def test_a_higher_maximum_is_spelt_out(advice):
    answer = advice(scaled(STREAM, maxReplicaCount=2))
    raised = int(settings(answer)["maxReplicaCount"])
    assert (answer["verdict"], answer["after"]["meets_wait"]) == ("raise-maximum", True)
    assert 2 < raised <= 8
    assert f"The wait needs maxReplicaCount raised from 2 to {raised}" in " ".join(answer["summary"])
    assert "maxReplicaCount" not in settings(advice(wait="2m"))


def test_slow_pods_need_standing_replicas_and_jobs_cannot_have_them(advice):
    flags = ["--start-time=90s"]
    answer = advice(scaled(STREAM), flags=flags)
    assert answer["after"]["meets_wait"]
    assert int(settings(answer)["minReplicaCount"]) > 0
    assert "A pod takes 90 s to start" in " ".join(answer["summary"])
    answer = advice(job(), flags=flags)
    assert (answer["verdict"], answer["changes"]) == ("unreachable", [])
    assert "whose pod takes 90 s to start" in answer["summary"][1]


def test_a_schedules_ceiling_is_named_when_the_wait_cannot_be_met(advice):
    answer = advice(scaled(), schedule(at="2027-01-03T23:00:00Z", duration="1d", ceiling=1))
    assert answer["verdict"] == "unreachable"
    assert "The ceiling of Schedule plan" in answer["summary"][1]


@pytest.mark.parametrize(
    ("objects", "reason"),
    [
        ([scaled(**SLOW), workload("app", 0)], "a terminationGracePeriodSeconds of 80 or more"),
        ([scaled(LIST, STREAM, **SLOW)], "the work that the other triggers measure"),
    ],
)
def test_delays_stay_where_they_may_protect_work_that_is_not_seen(advice, objects, reason):
    answer = advice(*objects, flags=["--item-time=20s"])
    assert reason in answer["summary"][-1]
    assert answer["after"]["interrupted"] <= answer["before"]["interrupted"]
    for name, value in settings(answer).items():
        assert (
            name in ("target-wait", "item-time", "pollingInterval")
            or "listLength" in name
            or int(value) > SLOW.get(name, 600)
        )


def test_other_triggers_get_no_wait_target_that_would_remove_their_workers_sooner(advice):
    answer = advice(scaled(STREAM, LIST), wait="15s")
    assert answer["verdict"] == "change"
    assert not {"target-wait", "item-time"} & settings(answer).keys()


def test_a_minimum_stays_above_zero_where_an_activation_threshold_would_strand_items(advice):
    trigger = STREAM | {"metadata": STREAM["metadata"] | {"consumerGroup": "g", "lagCount": "50"}}
    trigger["metadata"]["activationLagCount"] = "1"
    answer = advice(scaled(trigger, minReplicaCount=2))
    assert (answer["verdict"], settings(answer)["minReplicaCount"]) == ("change", "1")


@pytest.mark.parametrize("annotations", [{}, {"spate.sh/pace": "fast"}, {"spate.sh/target-wait": "60s"}])
def test_an_objects_own_pace_or_wait_target_overrides_that_of_its_spate(spate, advice, annotations):
    answer = advice(scaled(STREAM, annotations=annotations), flags=["--pace=keda"])
    assert (answer["before"] != answer["keda"]) == bool(annotations)
    rows = json.loads(spate.call(*shlex.split(answer["simulate"])[1:], "-ojson").stdout)["variants"]
    assert [row["replica_s"] for row in rows[:2]] == [answer["before"]["replica_s"], answer["after"]["replica_s"]]


def test_a_query_is_not_taken_for_a_count_of_items_in_silence(advice):
    metadata = {"connectionFromEnv": "DB", "query": "SELECT COUNT(*) / 16 FROM jobs", "targetQueryValue": "1"}
    answer = advice(scaled({"type": "postgresql", "metadata": metadata}))
    assert "cannot tell what the postgresql trigger measures" in " ".join(answer["warnings"])


def test_an_empty_key_is_replaced_and_a_line_that_two_objects_share_is_named(bed, advise):
    text = f"""apiVersion: v1
kind: List
items:
- apiVersion: keda.sh/v1alpha1
  kind: ScaledObject
  metadata:
    name: app
    annotations:
  spec:
    <<: &delays
      cooldownPeriod: 900
    scaleTargetRef: {{name: app}}
    triggers: [{json.dumps(STREAM)}]
- apiVersion: keda.sh/v1alpha1
  kind: ScaledObject
  metadata: {{name: other}}
  spec: {{<<: *delays, scaleTargetRef: {{name: other}}, triggers: [{json.dumps(LIST)}]}}
"""
    bed.write("app.yaml", text)
    printed = advise(flags=["--wait=30s", "--name=app"]).stdout
    assert "app.yaml:8, in metadata:\n    - annotations:\n    + annotations:\n" in printed
    assert "Line 11 also belongs to ScaledObject default/other" in printed


@pytest.mark.parametrize(
    ("manifest", "flags", "trace", "message"),
    [
        (scaled(), [], TRACE, "as in --wait 30s"),
        (scaled(), ["--wait=0"], TRACE, "--wait must be from 100ms to 24h"),
        (scaled(), ["--wait=30s"], "seconds,items\n0,100\n60,0\n", "--item-time 2s"),
        (scaled(), ["--wait=30s", "--item-time=0"], TRACE, "--item-time must be at least 1ms"),
        (scaled(), ["--wait=30s"], "seconds,items\n0,5\n60,0\n", "5 items, which is too few"),
        (scaled(annotations={"autoscaling.keda.sh/paused": "true"}), ["--wait=30s"], TRACE, "is paused"),
        (job(maxReplicaCount=6000), ["--wait=30s", "--item-time=1m", "--start-time=1m"], "0,50000", "too many Jobs"),
        (scaled(maxReplicaCount=0), ["--wait=30s"], TRACE, "spec.maxReplicaCount: must be at least 1"),
    ],
)
def test_it_refuses_to_guess(advise, manifest, flags, trace, message):
    result = advise(manifest, flags=flags, trace=trace)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


def test_a_file_needs_a_trace(spate, bed):
    bed.write("app.yaml", as_yaml(scaled()))
    assert "give a trace with --load" in spate.call("advise", "app.yaml", "--wait=30s").stderr


def test_the_page_stands_alone_and_keeps_text_as_text(advise):
    page = advise(scaled(), flags=["--wait=30s", "-ohtml"], trace="# note: <b>bold\n" + TRACE).stdout
    assert "&lt;b&gt;bold" in page
    assert not re.search(r"<b>|<script|src=|href=|url\(|\bnan\b", page)


def test_advice_on_connections_says_what_it_assumes(spate, bed):
    trigger = {"type": "connections", "metadata": {"serviceName": "shop", "targetConnections": "5"}}
    manifest = keda_object("ScaledObject", "app", {"scaleTargetRef": {"name": "app"}, "triggers": [trigger]})
    path = bed.write("app.yaml", as_yaml(manifest))
    result = spate.call("advise", path, "--load=burst", "--runs=2", "--wait=10s", "--item-time=2s")
    assert result.returncode == 0, result.stderr
    assert "idle connections" in result.stdout and "cannot tell" not in result.stdout
