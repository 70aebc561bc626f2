"""Builders of NetworkPolicies. Nothing in these tests enforces one but the gateway."""

from ..kube_api import Json

POLICY = "networking.k8s.io/v1", "NetworkPolicy"


def pods(namespace: str | None = None, **labels: str) -> Json:
    """A peer of a rule. By default its pods are in the policy's own namespace."""
    peer: Json = {"podSelector": {"matchLabels": labels}}
    if namespace:
        peer["namespaceSelector"] = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
    return peer


def ingress(app: str, *peers: Json) -> Json:
    """Lets only these peers connect to the app's pods."""
    return _policy(app, "Ingress", [{"from": list(peers)}])


def egress(app: str, *peers: Json) -> Json:
    """Lets the app's pods connect only to these peers."""
    return _policy(app, "Egress", [{"to": list(peers)}])


def _policy(app: str, direction: str, rules: list[Json]) -> Json:
    spec = {"podSelector": {"matchLabels": {"app": app}}, "policyTypes": [direction], direction.lower(): rules}
    return {
        "apiVersion": POLICY[0],
        "kind": POLICY[1],
        "metadata": {"name": f"{app}-{direction.lower()}"},
        "spec": spec,
    }
