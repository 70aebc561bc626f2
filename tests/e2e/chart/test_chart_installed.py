"""Real Helm on a real control plane, with spate running as the chart's account and with the chart's arguments."""

import json
import time

import pytest

from support.helm import CRDS, RBAC, CommandError, Release, run_tool
from support.hpa_driver import HPA, HpaDriver
from support.jobs import Jobs, scaled_job
from support.keda import FINALIZER, LEASE
from support.kube_api import ApiError
from support.manifests import KEDA, QUICK_DOWN, keda_object, pod_template
from support.metrics_server import timestamp
from support.ports import free_port
from support.rollouts import Rollout
from support.spate import ROOT

SCHEDULE = "spate.sh/v1alpha1", "Schedule"
RESTRICTED = {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}


def do_the_main_job(scene):
    """A ScaledObject goes out and in, a ScaledJob makes and removes Jobs, and both use a Secret."""
    scene.deployment(0, env=[{"name": "ADDRESS", "value": scene.redis.address}])
    trigger = scene.list_trigger(address=None, addressFromEnv="ADDRESS") | scene.authentication(username="")
    scene.scaled_object(trigger, cooldownPeriod=1, advanced=QUICK_DOWN, metadata={"finalizers": [FINALIZER]})
    scene.create(scaled_job(scene.list_trigger(), successfulJobsHistoryLimit=0))
    jobs = Jobs(scene)
    scene.fill(15)
    scene.reaches((3, 3), lambda: (scene.replicas(), jobs.count()))
    scene.shows("Active", "True")
    scene.fill(0)
    scene.reaches(0)
    scene.shows("Active", "False", "ScaledJob")
    scene.reaches(3, lambda: len(job_pods(scene)))
    jobs.finish(job_pods(scene)[0])
    scene.reaches(2, jobs.count)
    scene.reaches(True, lambda: bool(scene.events()))
    scene.delete()
    scene.reaches([], lambda: scene.items(KEDA, "ScaledObject"))


def job_pods(scene):
    running = [pod for pod in scene.items("v1", "Pod") if pod["status"]["phase"] == "Running"]
    return [pod for pod in running if "job-name" in pod["metadata"]["labels"]]


def tenant(scene, role="cluster-admin"):
    """The kubeconfig of someone who has that role in the scene's namespace, and nothing outside it."""
    scene.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "tenant"}})
    grant_to_tenant(scene, scene, role)
    token = scene.cluster.token_of(scene.namespace, "tenant")
    return scene.bed.write(f"tenant-{scene.namespace}", scene.cluster.kubeconfig({"token": token}, scene.namespace))


def grant_to_tenant(scene, home, role="cluster-admin"):
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "namespace": home.namespace, "name": "tenant"}],
    }
    scene.create({"apiVersion": f"{RBAC}/v1", "kind": "RoleBinding", "metadata": {"name": "tenant"}} | binding)


def holder(scene):
    return scene.cluster.get(scene.path(*LEASE, "spate"))["spec"].get("holderIdentity", "").split("_")[0]


def floor(name, replicas):
    spec = {"targetRef": {"name": "app"}, "at": timestamp(time.time()), "duration": "1h", "floor": replicas}
    return {"apiVersion": SCHEDULE[0], "kind": SCHEDULE[1], "metadata": {"name": name}, "spec": spec}


def groups_asked(release):
    return {request.get("objectRef", {}).get("apiGroup") for request in release.requests()}


def test_the_plain_manifest_does_the_main_job_and_its_deletion_keeps_the_objects(new_scene):
    scene, cluster = new_scene, new_scene.cluster
    home = scene.neighbour("spate")
    release = Release(home)
    cluster.call("PATCH", "/api/v1/namespaces/spate", RESTRICTED)
    cluster.kubectl("create", "-f", str(ROOT / "charts/spate/files/crds.yaml"))
    cluster.kubectl("apply", "-f", str(ROOT / "deploy/spate.yaml"))
    cluster.wait_for_crds()
    home.reaches(2, lambda: home.pods("Running"))
    pod = release.start()
    do_the_main_job(scene)
    pod.stop()
    assert release.denied() == []

    cluster.kubectl("delete", "-f", str(ROOT / "deploy/spate.yaml"))
    assert len(scene.items(KEDA, "ScaledJob")) == 1
    assert Jobs(scene).count() == 2


def test_a_team_runs_its_own_with_roles_alone(bare_scene):
    scene, home = bare_scene, bare_scene.neighbour()
    release = Release(home, tenant(home))
    grant_to_tenant(scene, home)
    release.install(namespaces=[scene.namespace])
    first = release.start("spate-0")
    home.reaches("spate-0", lambda: holder(home))
    second = release.start("spate-1")
    first.stop()
    home.reaches("spate-1", lambda: holder(home))
    do_the_main_job(scene)
    second.stop()
    assert release.denied() == []
    # A busy machine may keep the API server from answering within the Lease's timeout of 2 s.
    slow_renewals = second.logs(msg="cannot write the Lease", error="no answer within 2 s")
    assert [warning for warning in second.logs(level="warning") if warning not in slow_renewals] == []


def test_the_default_rights_let_a_trigger_read_an_argo_rollouts_variables(bare_scene):
    scene, release = bare_scene, Release(bare_scene)
    template = pod_template({"app": "app"}, env=[{"name": "ADDRESS", "value": scene.redis.address}])
    rollout = Rollout(scene, "argoproj.io", replicas=0, template=template)
    release.install(namespaces=[scene.namespace])
    release.start("spate-0")
    scene.fill(10)
    scene.scaled_object(scene.list_trigger(address=None, addressFromEnv="ADDRESS"), scaleTargetRef=rollout.reference)
    scene.reaches(2)
    assert release.denied() == []


def test_a_second_release_cannot_share_a_lease(bare_scene):
    release = Release(bare_scene)
    release.install(namespaces=[bare_scene.namespace])
    with pytest.raises(CommandError, match="spate-election"):
        release.helm("install", "second", ROOT / "charts/spate", "--set", f"namespaces={{{bare_scene.namespace}}}")


def test_shared_authentication_is_read_where_keda_kept_it(bare_scene):
    scene, home, keda = bare_scene, bare_scene.neighbour(), bare_scene.neighbour()
    release = Release(home)
    rbac = {"clusterTriggerAuthentications": True}
    release.install(namespaces=[scene.namespace], clusterObjectNamespace=keda.namespace, rbac=rbac)
    keda.secret("shared", address=scene.redis.address)
    spec = {"secretTargetRef": [{"parameter": "address", "name": "shared", "key": "address"}]}
    scene.cluster.create(keda_object("ClusterTriggerAuthentication", scene.namespace, spec))
    reference = {"kind": "ClusterTriggerAuthentication", "name": scene.namespace}
    scene.deployment(0)
    scene.fill(15)
    scene.scaled_object(scene.list_trigger(address=None) | {"authenticationRef": reference})
    release.start()
    scene.reaches(3)
    assert holder(home) == "spate-0"
    assert release.denied() == []


def test_everyone_reads_the_lease_and_only_viewers_may_port_forward(bare_scene):
    home, viewers = bare_scene.neighbour(), bare_scene.neighbour()
    viewer, other = tenant(viewers), tenant(bare_scene)
    subject = {"kind": "ServiceAccount", "namespace": viewers.namespace, "name": "tenant"}
    Release(home).install(namespaces=[bare_scene.namespace], rbac={"viewers": [subject]})

    def may(kubeconfig, *request):
        command = "kubectl", "auth", "can-i", *request, f"--namespace={home.namespace}"
        try:
            return run_tool(home.bed, *command, kubeconfig=kubeconfig).strip() == "yes"
        except CommandError:
            return False

    requests = ("get", "lease/spate"), ("get", "lease/other"), ("create", "pods", "--subresource=portforward")
    home.reaches([True, False, True], lambda: [may(viewer, *request) for request in requests])
    assert [may(other, *request) for request in requests] == [True, False, False]


def test_schedules_survive_the_scheduler_being_off_and_uninstalling(new_scene):
    scene, home = new_scene, new_scene.neighbour("spate")
    release, as_tenant = Release(home), f"--kubeconfig={tenant(scene)}"
    release.install()
    scene.cluster.wait_for_crds()
    scene.deployment(0)
    scene.scaled_object(cooldownPeriod=0, advanced=QUICK_DOWN)
    scene.reaches("rush", lambda: scene.create(floor("rush", 3))["metadata"]["name"])
    pod = release.start()
    scene.reaches(3)
    pod.stop()
    assert "spate.sh" in groups_asked(release)
    assert release.denied() == []

    release.install(**{"global": {"scheduler": {"enabled": False}}})
    release.forget_requests()
    pod = release.start()
    scene.reaches(0)
    wish = "later", "--target=app", "--at=2099-01-01T09:00:00Z", "--floor=2", "--for=1h"
    refusal = scene.spate.call("schedule", "add", as_tenant, *wish)
    assert refusal.returncode == 1
    assert "scheduler.enabled" in refusal.stderr
    pod.stop()
    assert "spate.sh" not in groups_asked(release)
    assert release.denied() == []

    release.install()
    pod = release.start()
    scene.reaches(3)
    pod.stop()

    release.helm("uninstall", "spate", "--wait")
    assert [crd for crd in scene.cluster.get(CRDS)["items"] if "deletionTimestamp" in crd["metadata"]] == []
    assert [schedule["metadata"]["name"] for schedule in scene.items(*SCHEDULE)] == ["rush"]
    assert (len(scene.items(KEDA, "ScaledObject")), scene.replicas()) == (1, 3)
    scene.delete()
    assert scene.items(KEDA, "ScaledObject") == []


def test_the_webhook_and_the_metrics_api_work_when_on_and_are_absent_when_off(private_scene):
    scene, home = private_scene, private_scene.neighbour("spate")
    release = Release(home)
    webhook = {"enabled": True, "port": free_port(), "failurePolicy": "Fail"}
    on = {"webhook": webhook, "metricsApi": {"enabled": True, "port": free_port()}}
    release.install(**on)
    certificate = home.cluster.get(home.path("v1", "Secret", "spate-tls"))["data"]
    release.install(**on, logLevel="debug")
    assert home.cluster.get(home.path("v1", "Secret", "spate-tls"))["data"] == certificate
    for service in ("webhook", "metrics-api"):
        release.route(service)
    pod = release.start()

    def verdict():
        try:
            return scene.scaled_object(name="wrong", minReplicaCount=3, maxReplicaCount=2)
        except ApiError as error:
            return "denied the request" in str(error) and "minReplicaCount" in str(error) or error

    scene.reaches(True, verdict)
    scene.deployment(0)
    scene.fill(15)
    scene.scaled_object()
    scene.reaches(3)
    assert list(HpaDriver(scene).hpas()) == ["keda-hpa-app"]
    scene.patch({"spec": {"maxReplicaCount": 9}})
    scene.reaches(9, lambda: HpaDriver(scene).hpa()["spec"]["maxReplicas"])
    pod.stop()
    assert "authorization.k8s.io" in groups_asked(release)
    assert release.denied() == []

    release.install(scheduler={"enabled": False}, dashboard={"enabled": False})
    release.forget_requests()
    pod = release.start()
    scene.reaches([], lambda: scene.items(*HPA))
    scene.fill(25)
    scene.reaches(5)
    scene.scaled_object(name="wrong", minReplicaCount=3, maxReplicaCount=2)
    assert "external.metrics" not in json.dumps(scene.cluster.get("/apis/apiregistration.k8s.io/v1/apiservices"))
    assert [service["metadata"]["name"] for service in home.items("v1", "Service")] == ["spate-metrics"]
    pod.stop()
    assert not groups_asked(release) & {"spate.sh", "authorization.k8s.io", "authentication.k8s.io"}
    assert [r["requestURI"] for r in release.requests() if "extension-apiserver" in r["requestURI"]] == []
    assert release.denied() == []


def test_a_shadow_gets_by_with_its_read_only_role(bare_scene):
    scene, release = bare_scene, Release(bare_scene.neighbour())
    release.install(shadow=True, namespaces=[scene.namespace])
    scene.deployment(0)
    scene.fill(15)
    scene.scaled_object(scene.list_trigger(address=None) | scene.authentication(address=scene.redis.address))
    pod = release.start()
    scene.reaches(True, lambda: bool(pod.logs(object=f"{scene.namespace}.app")))
    scene.stays(0)
    pod.stop()
    assert release.denied() == []
    assert {request["verb"] for request in release.requests()} <= {"get", "list", "watch"}
