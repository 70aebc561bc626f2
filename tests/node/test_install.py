from one_node.release import NAMESPACE
from support.wait import reaches


def test_the_charts_pods_start_and_one_of_them_leads(cluster, release):
    release.install(gateway=False)
    pods = release.pods()
    assert [pod["status"]["containerStatuses"][0]["restartCount"] for pod in pods.values()] == [0, 0]

    lease = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/spate"
    reaches(1, lambda: sum(cluster.get(lease)["spec"].get("holderIdentity", "").startswith(name) for name in pods))
