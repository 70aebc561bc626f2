"""What the chart renders, with no cluster."""

import json
import re

import pytest
import yaml

from support.helm import CHART, CommandError, render, run_tool
from support.spate import ROOT, spate_binary

PARTS = "scheduler", "dashboard", "webhook", "metricsApi", "gateway"
ALL_ON = {part: {"enabled": True} for part in PARTS}
ALL_OFF = {part: {"enabled": False} for part in PARTS}
TRACES = {
    "scheduler": r"schedules|\"spate\.sh\"",
    "webhook": r"(?i)webhook|limitranges",
    "metricsApi": r"metrics-api|APIService|auth-delegator|kube-system\"|--driver|scaledobjects/finalizers",
    "gateway": r"(?i)gateway|routing|networkpolicies|\"services\"",
}
# Saves making RSA keys.
OWN_CERTIFICATE = {"certificates": {"secretName": "mine", "caBundle": "PEM"}}


def of_kind(manifests, kind):
    return [manifest for manifest in manifests if manifest["kind"] == kind]


def pod_of(manifests):
    (deployment,) = [m for m in of_kind(manifests, "Deployment") if m["metadata"]["name"] == "spate"]
    return deployment["spec"]["template"]


def arguments_of(manifests):
    return pod_of(manifests)["spec"]["containers"][0]["args"]


def test_the_generated_files_are_up_to_date(bed):
    fresh = bed.dir / "fresh"
    fresh.mkdir()
    run_tool(bed, ROOT / "scripts/manifests", spate_binary(), fresh)
    for file in ("charts/spate/files/crds.yaml", "deploy/spate.yaml"):
        is_current = (fresh / file).read_text() == (ROOT / file).read_text()
        assert is_current, f"{file} is out of date: run `make manifests`"


def test_the_chart_passes_lint_and_has_the_binarys_version(bed, spate):
    run_tool(bed, "helm", "lint", "--strict", CHART)
    version = spate.call("--version").stdout.split()[1]
    assert pod_of(render(bed))["spec"]["containers"][0]["image"] == f"spate:{version}"


def test_by_default_there_is_one_deployment_and_no_storage(bed):
    manifests = render(bed)
    others = {"CustomResourceDefinition", "PodDisruptionBudget", "Service", "ServiceAccount"}
    assert {m["kind"] for m in manifests if "Role" not in m["kind"]} == {"Deployment", *others}
    assert of_kind(manifests, "Deployment")[0]["spec"]["replicas"] == 2
    pod = pod_of(manifests)["spec"]
    assert "volumes" not in pod
    # OpenShift refuses a user or group that it has not assigned.
    assert pod["securityContext"] == {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    assert not {"runAsUser", "runAsGroup"} & set(pod["containers"][0]["securityContext"])
    assert pod["containers"][0]["securityContext"]["readOnlyRootFilesystem"]
    assert [a for a in arguments_of(manifests) if re.search("scheduler|dashboard|webhook|metrics-api", a)] == []


@pytest.mark.parametrize("part", TRACES)
def test_a_part_that_is_off_leaves_no_trace(bed, part):
    def traces(**values):
        # The Lease of a KEDA is looked for in kube-system, and that is no trace.
        manifests = render(bed, kedaNamespaces=[], rbac={"aggregate": True}, **OWN_CERTIFICATE, **values)
        return [m["kind"] for m in manifests if re.search(TRACES[part], json.dumps(m))]

    assert len(traces(**ALL_ON)) > 1
    assert traces(**ALL_ON | {part: {"enabled": False}}) == []


def test_tokens_may_be_created_only_for_the_listed_accounts(bed):
    def grants(**rbac):
        rules = [(m["metadata"].get("namespace"), r) for m in render(bed, rbac=rbac) for r in m.get("rules", [])]
        return [(ns, r["resourceNames"], r["verbs"]) for ns, r in rules if "serviceaccounts/token" in r["resources"]]

    assert grants() == []
    assert grants(tokenAccounts={"shop": ["reader"]}) == [("shop", ["reader"], ["create"])]
    with pytest.raises(CommandError):  # An empty list of names would mean every account.
        grants(tokenAccounts={"shop": []})


def test_a_parent_charts_globals_win_either_way(bed):
    bed.write("parent/Chart.yaml", "{apiVersion: v2, name: parent, version: 1.0.0}")
    (bed.dir / "parent/charts").mkdir()
    run_tool(bed, "cp", "-r", CHART, "parent/charts/")
    for local, wanted in ((ALL_ON, ALL_OFF), (ALL_OFF, ALL_ON)):
        from_parent = render(bed, bed.dir / "parent", spate=local | OWN_CERTIFICATE, **{"global": wanted | {"x": 1}})
        assert from_parent == render(bed, **wanted | OWN_CERTIFICATE)
    assert {"--scheduler=false", "--dashboard=false"} <= set(arguments_of(render(bed, **{"global": ALL_OFF})))


def test_each_service_and_probe_leads_to_the_port_that_spate_listens_on(bed):
    ports = {"port": 2001, "webhook": {"enabled": True, "port": 2002}, "metricsApi": {"enabled": True, "port": 2003}}
    manifests = render(bed, **ports, **OWN_CERTIFICATE)
    pod = pod_of(manifests)
    (container,) = pod["spec"]["containers"]
    numbers = {port["name"]: port["containerPort"] for port in container["ports"]}
    routes = {}
    for service in of_kind(manifests, "Service"):
        assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
        (port,) = service["spec"]["ports"]
        routes[service["metadata"]["name"], port["port"]] = numbers[port["targetPort"]]

    def reached_by(service):
        return routes[service["name"], service["port"]]

    webhook = of_kind(manifests, "ValidatingWebhookConfiguration")[0]["webhooks"][0]["clientConfig"]["service"]
    assert {
        f"--webhook-listen=:{reached_by(webhook)}",
        f"--metrics-api-listen=:{reached_by(of_kind(manifests, 'APIService')[0]['spec']['service'])}",
        f"--listen=:{routes['spate-metrics', 2001]}",
        *(f"--listen=:{numbers[container[p]['httpGet']['port']]}" for p in ("livenessProbe", "readinessProbe")),
    } <= set(container["args"])


def test_cert_manager_fills_the_secret_that_the_pod_mounts(bed):
    manifests = render(bed, **ALL_ON, certificates={"certManager": {"enabled": True}})
    (certificate,), (issuer,) = of_kind(manifests, "Certificate"), of_kind(manifests, "Issuer")
    assert of_kind(manifests, "Secret") == []
    assert certificate["spec"]["issuerRef"] == {"name": issuer["metadata"]["name"]}
    assert certificate["spec"]["secretName"] == pod_of(manifests)["spec"]["volumes"][0]["secret"]["secretName"]
    assert certificate["spec"]["dnsNames"] == ["spate-webhook.spate.svc", "spate-metrics-api.spate.svc"]
    for caller in of_kind(manifests, "APIService") + of_kind(manifests, "ValidatingWebhookConfiguration"):
        assert caller["metadata"]["annotations"] == {"cert-manager.io/inject-ca-from": "spate/spate"}
        assert "caBundle" not in json.dumps(caller)


def test_monitoring_carries_the_alerts_and_a_dashboard_that_matches_the_scrape(bed):
    on = {"enabled": True, "labels": {"release": "prometheus"}}
    manifests = render(bed, monitoring={"serviceMonitor": on, "prometheusRule": on, "grafanaDashboard": on})
    monitor, rule, grafana = (of_kind(manifests, kind)[0] for kind in ("ServiceMonitor", "PrometheusRule", "ConfigMap"))
    assert [m["metadata"]["labels"]["release"] for m in (monitor, rule, grafana)] == ["prometheus"] * 3
    (service,), (endpoint,) = of_kind(manifests, "Service"), monitor["spec"]["endpoints"]
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert (endpoint["port"], endpoint["honorLabels"]) == (service["spec"]["ports"][0]["name"], False)
    assert rule["spec"] == yaml.safe_load((CHART / "files/alerts.yaml").read_text())
    dashboard = json.loads(grafana["data"]["spate.json"])
    assert dashboard["panels"] == json.loads((CHART / "files/grafana-dashboard.json").read_text())["panels"]
    assert {"text": "exported_namespace", "value": "exported_namespace"} in [
        variable.get("current") for variable in dashboard["templating"]["list"]
    ]


def test_a_shadow_may_only_read(bed):
    manifests = render(bed, shadow=True)
    roles = of_kind(manifests, "ClusterRole") + of_kind(manifests, "Role")
    rules = [rule for role in roles if role["metadata"]["name"] != "spate-viewer" for rule in role["rules"]]
    assert {verb for rule in rules for verb in rule["verbs"]} == {"get", "list", "watch"}
    assert of_kind(manifests, "CustomResourceDefinition") == []


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"sheduler": {"enabled": False}}, "sheduler"),
        ({"scheduler": {"enabled": "false"}}, "scheduler.enabled"),
        ({"global": {"scheduler": {"enabled": "no"}}}, "global.scheduler.enabled"),
        ({"namespaces": ["a,b"]}, "namespaces"),
        ({"shadow": True, "metricsApi": {"enabled": True}}, "metricsApi.enabled=false"),
        ({"webhook": {"enabled": True}, "certificates": {"secretName": "mine"}}, "needs certificates.caBundle"),
    ],
)
def test_a_wrong_value_is_refused_by_name(bed, values, words):
    with pytest.raises(CommandError, match=words):
        render(bed, **values)
