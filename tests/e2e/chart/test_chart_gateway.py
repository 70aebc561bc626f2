"""What the chart renders for the gateway. tests/e2e/gateway/test_chart.py runs it with those rights."""

import json

import pytest
import yaml

from support.helm import CHART, CommandError, render, run_tool

ON = {"enabled": True}


def find(manifests, kind, name):
    (found,) = [m for m in manifests if (m["kind"], m["metadata"]["name"]) == (kind, name)]
    return found


def pod_of(manifests, name):
    return find(manifests, "Deployment", name)["spec"]["template"]


def gateway_flags(manifests):
    arguments = pod_of(manifests, "spate")["spec"]["containers"][0]["args"]
    return dict(argument.split("=", 1) for argument in arguments if argument.startswith("--gateway"))


def rights_of(manifests, account):
    """As "NAMESPACE VERB RESOURCE/NAME", where the namespace is * for the whole cluster."""
    roles = {(m["metadata"].get("namespace"), m["metadata"]["name"]): m["rules"] for m in manifests if "rules" in m}
    rights = set()
    for binding in manifests:
        if account in [subject["name"] for subject in binding.get("subjects", [])]:
            namespace = binding["metadata"].get("namespace")
            rights |= {
                f"{namespace or '*'} {verb} {resource}/{name}".rstrip("/")
                for rule in roles[namespace, binding["roleRef"]["name"]]
                for verb in rule["verbs"]
                for resource in rule["resources"]
                for name in rule.get("resourceNames", [""])
            }
    return rights


def test_no_selector_picks_the_other_deployments_pods_or_service(bed):
    manifests = render(bed, gateway=ON, monitoring={"serviceMonitor": ON})
    pods = {name: pod_of(manifests, name)["metadata"]["labels"] for name in ("spate", "spate-gateway")}
    services = {m["metadata"]["name"]: m["metadata"]["labels"] for m in manifests if m["kind"] == "Service"}

    def picked(selector, among):
        return [name for name, labels in among.items() if selector.items() <= labels.items()]

    for name, service in (("spate", "spate-metrics"), ("spate-gateway", "spate-gateway")):
        for kind in ("Deployment", "PodDisruptionBudget"):
            assert picked(find(manifests, kind, name)["spec"]["selector"]["matchLabels"], pods) == [name]
        assert picked(find(manifests, "Service", service)["spec"]["selector"], pods) == [name]
        assert picked(find(manifests, "ServiceMonitor", name)["spec"]["selector"]["matchLabels"], services) == [service]
    terms = gateway_flags(manifests)["--gateway-selector"].split(",")
    assert picked(dict(term.split("=") for term in terms), pods) == ["spate-gateway"]


def test_the_gateway_shares_the_controllers_hardening_and_placement_but_not_its_identity(bed):
    nodes = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": []}}
    manifests = render(
        bed,
        gateway=ON,
        serviceAccount={"annotations": {"role": "private"}},
        podLabels={"identity": "private"},
        podAnnotations={"identity": "private"},
        env=[{"name": "KEY", "value": "private"}],
        volumes=[{"name": "private", "emptyDir": {}}],
        volumeMounts=[{"name": "private", "mountPath": "/key"}],
        extraArgs=["--private"],
        affinity={"nodeAffinity": nodes},
        tolerations=[{"operator": "Exists"}],
        priorityClassName="high",
        imagePullSecrets=[{"name": "registry"}],
    )
    assert [(m["kind"], m["metadata"]["name"]) for m in manifests if "private" in json.dumps(m)] == [
        ("ServiceAccount", "spate"),
        ("Deployment", "spate"),
    ]
    controller, gateway = (pod_of(manifests, name)["spec"] for name in ("spate", "spate-gateway"))
    for field in ("securityContext", "nodeSelector", "tolerations", "priorityClassName", "imagePullSecrets"):
        assert gateway[field] == controller[field]
    for field in ("image", "securityContext", "resources"):
        assert gateway["containers"][0][field] == controller["containers"][0][field]
    assert gateway["affinity"]["nodeAffinity"] == nodes
    assert "spate-gateway" in json.dumps(gateway["affinity"]["podAntiAffinity"])


@pytest.mark.parametrize(
    ("namespaces", "scope", "reads"),
    [
        ([], "*", ["* {} namespaces", "* {} clusterroles/spate-routing"]),
        (["shop"], "shop", ["shop {} roles/spate-routing", "spate {} pods", "spate {} networkpolicies"]),
    ],
)
def test_the_part_adds_only_these_rights(bed, namespaces, scope, reads):
    off, on = (render(bed, gateway={"enabled": enabled}, namespaces=namespaces) for enabled in (False, True))
    reads = [*reads, scope + " {} services", scope + " {} networkpolicies"]
    assert rights_of(on, "spate") - rights_of(off, "spate") == {
        *(read.format(verb) for read in reads for verb in ("list", "watch")),
        *(f"{scope} {verb} endpointslices" for verb in ("create", "patch", "delete")),
    }
    assert rights_of(on, pod_of(on, "spate-gateway")["spec"]["serviceAccountName"]) == {"spate get leases/spate"}
    assert gateway_flags(on)["--gateway-owner"] == "spate-routing"


def test_with_roles_and_accounts_of_your_own_only_those_are_named(bed):
    own = {"rbac": {"create": False}, "serviceAccount": {"create": False}}
    assert "--gateway-owner" not in gateway_flags(render(bed, gateway=ON, **own))
    manifests = render(bed, gateway=ON | {"ownerRole": "mine", "serviceAccountName": "door"}, **own)
    assert [m["kind"] for m in manifests if "Role" in m["kind"] or m["kind"] == "ServiceAccount"] == []
    assert gateway_flags(manifests)["--gateway-owner"] == "mine"
    assert pod_of(manifests, "spate-gateway")["spec"]["serviceAccountName"] == "door"


def test_the_values_of_a_release_from_before_the_gateway_give_the_same_manifests(bed):
    """`helm upgrade --reuse-values` puts the earlier chart's values.yaml in the place of this one's."""
    run_tool(bed, "cp", "-r", CHART, "upgraded")
    earlier = yaml.safe_load((CHART / "values.yaml").read_text())
    del earlier["gateway"]
    bed.write("upgraded/values.yaml", yaml.safe_dump(earlier))
    for values in ({}, {"gateway": ON}, {"global": {"gateway": ON}}):
        assert render(bed, bed.dir / "upgraded", **values) == render(bed, **values)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"gateway": ON, "shadow": True}, "gateway.enabled=false"),
        ({"gateway": ON | {"settle": "soon"}}, "gateway.settle"),
        ({"gateway": ON | {"serviceAccountName": "spate"}}, "must not be the controller's account"),
        ({"gateway": ON | {"ownerRole": "mine"}}, "needs rbac.create=false"),
    ],
)
def test_a_wrong_value_is_refused_by_name(bed, values, words):
    with pytest.raises(CommandError, match=words):
        render(bed, **values)
