"""The NetworkPolicies that the manual gives are all that the chart's gateway needs."""

import re

import pytest
import yaml

from support.helm import Release
from support.pod_network.network_policies import POLICY, egress, ingress, pods
from support.spate import ROOT


def create_policies_of(page, scene, gateway_namespace):
    (text,) = re.findall(r"```yaml\n(apiVersion: networking\.k8s\.io/v1\n.*?)```", (ROOT / page).read_text(), re.DOTALL)
    text = text.replace("metadata.name: spate}", f"metadata.name: {gateway_namespace}}}").replace("shop", "app")
    for policy in yaml.safe_load_all(text):
        scene.create(policy | {"metadata": {"name": policy["metadata"]["name"]}})


def test_they_clear_every_obstacle_and_admit_no_other_client(bare_scene):
    scene, home, release = bare_scene, bare_scene.home, Release(bare_scene.home)
    release.install(gateway={"enabled": True, "settle": "1s", "shutdownDelay": "0s"}, namespaces=[scene.namespace])
    release.start()
    scene.wait_for_gateways()
    client, stranger = scene.client("client"), scene.client("stranger")
    deny_all = {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}
    home.create({"apiVersion": POLICY[0], "kind": POLICY[1], "metadata": {"name": "deny-all"}, "spec": deny_all})
    scene.create(ingress("app", pods(app="client")))
    scene.create(egress("client", pods(app="app")))
    scene.app()
    scene.wake_on_connections()
    scene.says("MetricsMissing", "app-ingress")

    create_policies_of("docs/guides/gateway.md", scene, home.namespace)
    scene.says("MetricsMissing", "deny-all")
    create_policies_of("docs/design/security.md", home, home.namespace)
    scene.sleeps()
    with pytest.raises(ConnectionError):
        scene.ask_from(stranger)
    assert scene.ask_from(client).pod.startswith("app-")
