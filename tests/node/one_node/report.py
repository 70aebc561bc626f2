"""What a failed test shows of the cluster."""

from collections.abc import Iterator

from one_node.release import NAMESPACE
from support.cluster import Cluster

_COMMANDS = {
    "pods and slices": "get pods,endpointslices --all-namespaces --output=wide",
    "events": "events --all-namespaces",
    "logs of spate's pods": f"logs -n {NAMESPACE} -l app.kubernetes.io/instance=spate --prefix --tail=40",
}


def sections(cluster: Cluster) -> Iterator[tuple[str, str]]:
    """Each is a title and a text."""
    for title, command in _COMMANDS.items():
        try:
            yield title, "\n".join(cluster.kubectl(*command.split()).splitlines()[-160:])
        except RuntimeError as error:
            yield title, str(error)
