"""azure-monitor and azure-log-analytics, on a stand-in."""

import json
import time
from datetime import datetime

import pytest

from support.cloud import all_settle, is_refused, pod_identity, scale, shows_none_of
from support.servers.entra import CLIENT_SECRET
from support.stand_in import Reply, StandIn

METRICS = "/subscriptions/sub/resourceGroups/my group/providers/Microsoft.ServiceBus/namespaces/shop"
METRICS += "/providers/Microsoft.Insights/metrics"
ASKED = {"api-version": "2018-01-01", "metricnames": "Messages", "aggregation": "Total", "$filter": "Entity eq 'a&b'"}


class Monitor(StandIn):
    def __init__(self, entra):
        super().__init__()
        self.entra = entra

    def answer(self, request):
        if not self.entra.grants((request.headers["Authorization"] or "")[7:], f"{self.url}/.default"):
            return Reply(status=401)
        if (request.method, request.path) == ("POST", "/v1/workspaces/logs/query"):
            kusto = json.loads(request.body)["query"]
            if kusto == "Slow":
                time.sleep(4)
            rows = [[20]] if kusto in ('Jobs | where s == "new" | count', "Slow") else []
            return Reply(json.dumps({"tables": [{"columns": [{"name": "Count", "type": "long"}], "rows": rows}]}))
        query = request.query
        start, end = (datetime.fromisoformat(moment).timestamp() for moment in query.pop("timespan").split("/"))
        if (request.path, query, end - start) != (METRICS, ASKED, 300) or abs(end - time.time()) > 60:
            return Reply('{"code": "BadRequest", "message": "Failed to find metric configuration"}', 400)
        return Reply(json.dumps({"value": [{"timeseries": [{"data": [{"total": 40}, {"total": 15}, {}]}]}]}))

    def metric(self, **metadata):
        usual = {
            "subscriptionId": "sub",
            "resourceGroupName": "my group",
            "resourceURI": "Microsoft.ServiceBus/namespaces/shop",
            "metricName": "Messages",
            "metricFilter": "Entity eq 'a&b'",
            "metricAggregationType": "Total",
            "targetValue": "5",
            "tenantId": "shop",
            "activeDirectoryClientId": "app",
            "activeDirectoryClientPassword": CLIENT_SECRET,
        }
        private = {"cloud": "Private", "azureResourceManagerEndpoint": self.url}
        return {"type": "azure-monitor", "metadata": usual | private | metadata}

    def logs(self, **metadata):
        usual = {"workspaceId": "logs", "query": 'Jobs | where s == "new" | count', "threshold": "5"}
        login = {"tenantId": "shop", "clientId": "app", "clientSecret": CLIENT_SECRET}
        private = {"cloud": "Private", "logAnalyticsResourceURL": self.url}
        return {"type": "azure-log-analytics", "metadata": usual | login | private | metadata}


@pytest.fixture
def monitor(entra):
    with Monitor(entra) as server:
        yield server


def test_each_reads_its_value_with_a_secret_or_pod_identity(bare_scene, entra, monitor):
    bare_scene.start_spate(f"--allow-identity-host={monitor.address}", env=entra.env)
    identity = pod_identity(bare_scene, "azure-workload")
    wanted = {
        "metric": (3, monitor.metric()),
        "logs": (4, monitor.logs()),
        "slow-logs": (4, monitor.logs(query="Slow")),
        "own-metric": (3, monitor.metric() | identity),
        "own-logs": (4, monitor.logs() | identity),
    }
    all_settle(bare_scene, wanted)
    assert sorted(grant[:2] for grant in entra.tokens.values()) == [("own-tenant", "own-client"), ("shop", "app")]


def test_each_fails_clearly(bare_scene, entra, monitor):
    scene = bare_scene
    scene.start_spate(env=entra.env)
    scale(scene, monitor.metric(activeDirectoryClientPassword="a-wrong-secret"))
    scale(scene, monitor.metric(metricName="Other"), "no-metric")
    scale(scene, monitor.logs(query="Nothing"), "no-row")
    scale(scene, monitor.logs(query="Slow", timeout="500"), "impatient")
    with Monitor(entra) as other:
        scale(scene, other.logs() | pod_identity(scene, "azure-workload"), "elsewhere")
        is_refused(scene, other, "elsewhere")
    scene.tells("azure-monitor", "Invalid client secret")
    scene.tells("Failed to find metric", name="no-metric")
    scene.tells("azure-log-analytics", "no row", name="no-row")
    scene.tells("no answer", name="impatient")
    scene.stays([1, 1, 1], lambda: [scene.replicas(name) for name in ("app", "no-metric", "no-row")])
    shows_none_of(scene, "a-wrong-secret")
