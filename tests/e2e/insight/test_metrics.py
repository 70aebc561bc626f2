"""/metrics, and the dashboard and alerts that are made for it."""

import json
import re
import subprocess
import urllib.parse
import urllib.request
from types import SimpleNamespace

import yaml

from support.jobs import Jobs
from support.live import series
from support.ports import free_port
from support.servers.prometheus import Prometheus
from support.spate import ROOT
from support.wait import reaches, until

FILES = ROOT / "charts/spate/files"


def promtool(*arguments, stdin=""):
    return subprocess.run(["promtool", *map(str, arguments)], input=stdin, capture_output=True, text=True, timeout=120)


def test_kedas_names_and_labels(scene, prometheus):
    spate, ns = scene.controller, scene.namespace
    scene.deployment()
    scene.fill(31)
    empty = prometheus.trigger("none") | {"name": 'say "\\é"'}
    scene.scaled_object(scene.list_trigger(), empty, scene.list_trigger(address=f"127.0.0.1:{free_port()}"))
    scene.deployment(name="held")
    scene.scaled_object(name="held", metadata={"annotations": {"autoscaling.keda.sh/paused": "true"}})
    scene.authentication(password="unused")
    Jobs(scene).create(maxReplicaCount=2)
    app = {"namespace": ns, "scaledObject": "app"}
    first = app | {"scaler": "redisScaler", "triggerIndex": "0", "metric": f"s0-redis-{ns}-q"}
    for name, labels, value in [
        ("keda_scaler_metrics_value", first | {"type": "scaledobject"}, 31),
        ("keda_scaler_metrics_value", first | {"type": "scaledjob"}, 31),
        ("keda_scaler_active", first | {"type": "scaledobject"}, 1),
        ("keda_scaler_active", app | {"triggerIndex": "2"}, 0),
        ("keda_scaler_detail_errors_total", first | {"type": "scaledobject"}, 0),
        ("keda_scaled_object_paused", app, 0),
        ("keda_scaled_object_paused", {"scaledObject": "held"}, 1),
        ("keda_scaled_job_errors_total", {"namespace": ns, "scaledJob": "app"}, 0),
        ("keda_resource_registered_total", {"namespace": ns, "type": "scaled_object"}, 2),
        ("keda_resource_registered_total", {"namespace": ns, "type": "scaled_job"}, 1),
        ("keda_resource_registered_total", {"namespace": ns, "type": "trigger_authentication"}, 1),
        ("keda_trigger_registered_total", {"type": "redis"}, 4),
        ("keda_build_info", {"goos": "linux"}, 1),
        ("spate_replicas_current", app | {"type": "scaledobject"}, 7),
        ("spate_replicas_desired", app | {"type": "scaledobject"}, 7),
        ("spate_replicas_current", app | {"type": "scaledjob"}, 2),
        ("spate_object_state", app | {"state": "Blind"}, 1),
        ("spate_object_state", app | {"state": "AtMaximum", "sizing": "AtMaximum"}, 1),
        ("spate_reaction_seconds_count", {"action": "scale_out"}, 1),
        ("spate_reaction_seconds_count", {"action": "create_job"}, 1),
    ]:
        reaches((name, [value]), lambda name=name, labels=labels: (name, series(spate, name, **labels)))
    for name, labels in [
        ("keda_scaler_detail_errors_total", {"triggerIndex": "2"}),
        ("keda_scaled_object_errors_total", app),
        ("keda_scaler_metrics_latency_seconds", {"metric": "s1-prometheus"}),
        ("keda_internal_scale_loop_latency_seconds", {"resource": "app", "type": "scaledobject"}),
        ("keda_scaler_http_requests_total", {"scaled_resource": "app", "scaler": "prometheus", "status_code": "200"}),
        ("keda_scaler_http_request_duration_seconds_count", {"scaler": "prometheus", "status_code": "200"}),
        ("keda_scaler_empty_upstream_responses_total", {"resourceType": "ScaledObject", "ignoreNullValues": "true"}),
    ]:
        until(lambda name=name, labels=labels: sum(series(spate, name, **labels)) > 0, name)
    assert series(spate, "keda_scaler_metrics_value", triggerIndex="2") == []

    # KEDA's labels are in camel case, and two of its gauges end in _total.
    complaints = promtool("check", "metrics", stdin=spate.get("/metrics")[1]).stderr.splitlines()
    known = r"\w+ label names should be written in 'snake_case'|keda_\w+_registered_total non-counter"
    assert complaints and [line for line in complaints if not re.match(known, line)] == []

    scene.delete(name="held")
    reaches([], lambda: series(spate, "keda_scaled_object_paused", scaledObject="held"))


def test_each_query_of_the_dashboard_finds_data_in_a_real_prometheus(bed, start, worker, redis):
    redis.set_length(worker.key("mailer"), 2)
    run = start([*worker("mailer"), *worker("blind", {"address": f"127.0.0.1:{free_port()}"})])
    server = Prometheus(bed, SimpleNamespace(address=f"127.0.0.1:{run.port}"))
    dashboard = json.loads((FILES / "grafana-dashboard.json").read_text())
    variables = {"nslabel": "namespace", "namespace": ".*", "object": ".*", "__rate_interval": "1m"}

    def finds_data(expression):
        query = urllib.parse.urlencode({"query": re.sub(r"\$(\w+)", lambda found: variables[found[1]], expression)})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"{server.url}/api/v1/query?{query}"
        ) as reply:
            return json.load(reply)["data"]["result"]

    expressions = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    assert len(expressions) > 10
    for expression in expressions:
        until(lambda expression=expression: finds_data(expression), f"data for {expression}")
    for name in set(re.findall(r"\bspate_\w+", (FILES / "alerts.yaml").read_text())):
        assert finds_data(name), name


def test_each_alert_fires_when_it_should_and_not_before(bed):
    assert promtool("check", "rules", "--lint-fatal", FILES / "alerts.yaml").returncode == 0
    app = 'namespace="spate",exported_namespace="shop",scaledObject="app",type="scaledobject"'
    healthy = {
        'spate_leader{pod="standby"}': "0x90",
        'spate_leader{pod="leader"}': "1x90",
        "spate_brake_frozen": "0x90",
        f'spate_object_state{{{app},state="Steady"}}': "1x90",
        f"spate_replicas_current{{{app}}}": "4x90",
        f"spate_replicas_ready{{{app}}}": "2x90",
        'spate_reaction_seconds_bucket{le="0.1"}': "0+10x90",
        'spate_reaction_seconds_bucket{le="2.5"}': "0+10x90",
        'spate_reaction_seconds_bucket{le="5"}': "0+10x90",
        'spate_reaction_seconds_bucket{le="+Inf"}': "0+10x90",
    }
    slow = {f'spate_reaction_seconds_bucket{{le="{bound}"}}': "0+20x90" for bound in ("5", "+Inf")}
    faults = {
        "SpateNoLeader": (5, {'spate_leader{pod="leader"}': "0x90"}),
        "SpateTriggerFailing": (
            5,
            {
                f'spate_object_state{{{app},state="Blind"}}': "1 1 stale",
                f'spate_object_state{{{app},state="Fallback"}}': "_ _ 1x90",
            },
        ),
        "SpateObjectNotScaling": (10, {f'spate_object_state{{{app},state="NoTarget"}}': "1x90"}),
        "SpateWorkersFailing": (15, {f'spate_object_state{{{app},state="Failing"}}': "1x90"}),
        "SpateWorkersKilled": (5, {f'spate_object_state{{{app},state="Killed"}}': "1x90"}),
        "SpateGatewayError": (3, {f'spate_object_state{{{app},state="GatewayError"}}': "1x90"}),
        "SpateAtMaximum": (30, {f'spate_object_state{{{app},state="EditRefused",sizing="AtMaximum"}}': "1x90"}),
        "SpateMissingWaitTarget": (
            15,
            {f'spate_object_state{{{app},state="MissingTarget",sizing="MissingTarget"}}': "1x90"},
        ),
        "SpateReplicasNotReady": (15, {f"spate_replicas_ready{{{app}}}": "1x90"}),
        "SpateSlowReaction": (11, slow),
        "SpateBrakeLeftOn": (60, {"spate_brake_frozen": "1x90"}),
    }
    rules = yaml.safe_load((FILES / "alerts.yaml").read_text())["groups"][0]["rules"]
    assert {rule["alert"] for rule in rules} == set(faults)

    def case(inputs, firing_by_minute):
        checks = [
            {
                "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                "eval_time": f"{minute}m",
                "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in names],
            }
            for minute, names in firing_by_minute.items()
        ]
        given = [{"series": name, "values": values} for name, values in inputs.items()]
        return {"interval": "1m", "input_series": given, "promql_expr_test": checks}

    cases = [case(healthy, {80: []}), case({}, {4: [], 5: ["SpateNoLeader"]})]
    cases += [case(healthy | fault, {due - 1: [], due: [name]}) for name, (due, fault) in faults.items()]
    suite = bed.write("suite.json", json.dumps({"rule_files": [str(FILES / "alerts.yaml")], "tests": cases}))
    result = promtool("test", "rules", suite)
    assert result.returncode == 0, result.stdout + result.stderr
