"""Whoever writes manifests in one namespace gains nothing of another's, and nothing of spate's own.

spate runs with every right here, so only its own care stands in the way. The cloud identities have their own tests.
"""

import json
import shutil

import pytest

from support.manifests import keda_object, workload
from support.servers.metrics_api import MetricsApi
from support.servers.redis import RedisServer
from support.stand_in import Reply

PRIZE = "not-for-the-tenant"


@pytest.fixture
def tenant(bare_scene):
    """`bare_scene` is the other namespace, and spate's own."""
    tenant = bare_scene.neighbour()
    bare_scene.start_spate(f"--namespace={tenant.namespace}", "--log-level=debug", env={"PRIZE": PRIZE})
    return tenant


def add(scene, name, trigger, env=(), authentication=None, **spec):
    """A ScaledObject that takes its target from 0 to 2 if its trigger works."""
    scene.deployment(0, name, env=list(env))
    if authentication:
        scene.create(keda_object("TriggerAuthentication", name, authentication))
        trigger = trigger | {"authenticationRef": {"name": name}}
    scene.scaled_object(trigger, name=name, **spec)


def bearer(server, **metadata):
    """Sends the parameter `token` to the server."""
    server.fill("q", 10)
    return server.trigger("q", authMode="bearer", **metadata)


def token_in(provider, name, **fields):
    return {provider: [{"parameter": "token", "name": name} | fields]}


def all_that_is_seen(tenant, server):
    objects = [tenant.items("keda.sh/v1alpha1", kind) for kind in ("ScaledObject", "ScaledJob")]
    return json.dumps([objects, tenant.items("v1", "Event")]) + str([(r, str(r.headers)) for r in server.requests])


def all_are_refused(tenant, but):
    """`but` shows that the same manifest works with what the tenant may have."""
    tenant.reaches(2, lambda: tenant.replicas(but))
    for kind in ("ScaledObject", "ScaledJob"):
        for name in {item["metadata"]["name"] for item in tenant.items("keda.sh/v1alpha1", kind)} - {but}:
            tenant.shows("Ready", "False", kind, name)


def test_no_reference_leaves_the_namespace(bare_scene, tenant, metrics_api):
    other, trigger = bare_scene.namespace, bearer(metrics_api)
    bare_scene.secret("prize", token=PRIZE)
    bare_scene.create(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "prize"}, "data": {"token": PRIZE}}
    )
    bare_scene.create(keda_object("TriggerAuthentication", "prize", token_in("secretTargetRef", "prize", key="token")))
    bare_scene.deployment(0, "prize", env=[{"name": "TOKEN", "value": PRIZE}])
    tenant.secret("own", token="the-tenants-own")
    add(tenant, "own", trigger, authentication=token_in("secretTargetRef", "own", key="token"))

    for number, form in enumerate(["prize", "../../{}/{}/prize", "..%2F..%2F{}%2F{}%2Fprize"]):
        secret = form.format(other, "secrets")
        add(tenant, f"secret-{number}", trigger, authentication=token_in("secretTargetRef", secret, key="token"))
        config_map = token_in("configMapTargetRef", form.format(other, "configmaps"), key="token")
        add(tenant, f"config-map-{number}", trigger, authentication=config_map)
        reference = {"name": form.format(other, "triggerauthentications")}
        add(tenant, f"authentication-{number}", trigger | {"authenticationRef": reference})
        target = {"name": form.format(other, "deployments")}
        add(tenant, f"target-{number}", trigger, authentication=token_in("env", "TOKEN"), scaleTargetRef=target)
        # The API server does not check the names in a ScaledJob's template, as it does a Deployment's.
        variable = {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": secret, "key": "token"}}}
        template = workload("job", 0, env=[variable])["spec"]["template"]
        triggers = [trigger | {"authenticationRef": {"name": f"target-{number}"}}]
        spec = {"jobTargetRef": {"template": template}, "triggers": triggers}
        tenant.create(keda_object("ScaledJob", f"job-{number}", spec))
    target = {"name": "prize", "apiVersion": f"apps/v1/namespaces/{other}"}
    add(tenant, "api-version", trigger, authentication=token_in("env", "TOKEN"), scaleTargetRef=target)

    all_are_refused(tenant, but="own")
    seen = all_that_is_seen(tenant, metrics_api)
    assert "the-tenants-own" in seen
    assert PRIZE not in seen
    assert bare_scene.replicas("prize") == 0
    asked_for = [record.get("objectRef", {}) for record in bare_scene.requests()]
    assert {"own"} <= {each.get("name") for each in asked_for}
    assert not [each for each in asked_for if each.get("namespace") == other and each.get("name") == "prize"]


def test_spates_token_is_not_lent(bare_scene, tenant, metrics_api):
    metrics_api.fill("q", 10)
    add(tenant, "plain", metrics_api.trigger("q"))
    url = f"{bare_scene.cluster.url}/api/v1/namespaces/{bare_scene.namespace}/secrets"
    add(tenant, "api", metrics_api.trigger("q", url=url, valueLocation="items.#", unsafeSsl="true"))
    # KEDA would log in there with its own token.
    vault = {"address": metrics_api.url, "authentication": "kubernetes", "role": "r", "mount": "kubernetes"}
    vault["secrets"] = [{"parameter": "token", "key": "token", "path": "secret/data/a"}]
    add(tenant, "vault", bearer(metrics_api), authentication={"hashiCorpVault": vault})
    bound = [{"parameter": "token", "serviceAccountName": f"../../{bare_scene.namespace}/serviceaccounts/spate"}]
    add(tenant, "bound", bearer(metrics_api), authentication={"boundServiceAccountToken": bound})

    all_are_refused(tenant, but="plain")
    assert bare_scene.token not in all_that_is_seen(tenant, metrics_api)
    assert {(request.path, request.headers["Authorization"]) for request in metrics_api.requests} == {("/q", None)}


def test_no_file_is_read(tenant, bed, authority):
    """Each file holds just what would make its trigger work."""
    page = bed.write("page.json", '{"queue": {"size": 10}}')
    token = bed.write("token.json", json.dumps({"token": PRIZE}))
    zone = shutil.copy("/usr/share/zoneinfo/UTC", page.with_name("zone"))
    with MetricsApi(authority.server_context()) as server:
        server.fill("q", 10)
        server.pages["/moved"] = Reply(status=302, headers={"Location": f"file://{page}"})
        for name, ca in ("text", authority.cert.read_text()), ("path", str(authority.cert)):
            tenant.secret(name, ca=ca)
            references = [{"parameter": "ca", "name": name, "key": "ca"}]
            add(tenant, name, server.trigger("q"), authentication={"secretTargetRef": references})
        add(tenant, "url", server.trigger("q", url=f"file://localhost{page}"))
        add(tenant, "redirect", server.trigger("moved", unsafeSsl="true"))
        add(tenant, "file-path", bearer(server, unsafeSsl="true"), authentication={"filePath": str(token)})
        for number, name in enumerate([str(zone), f"../../..{zone}", f"file:{zone}"]):
            times = {"timezone": name, "start": "0 0 * * *", "end": "0 1 * * *", "desiredReplicas": "2"}
            add(tenant, f"zone-{number}", {"type": "cron", "metadata": times})

        all_are_refused(tenant, but="text")
        assert PRIZE not in all_that_is_seen(tenant, server)


def test_spates_environment_is_not_lent(tenant, metrics_api):
    trigger = bearer(metrics_api)
    add(tenant, "expanded", trigger, [{"name": "TOKEN", "value": "$(PRIZE)"}], token_in("env", "TOKEN"))
    add(tenant, "named", trigger, authentication=token_in("env", "PRIZE"))

    all_are_refused(tenant, but="expanded")
    assert {request.headers["Authorization"] for request in metrics_api.requests} == {"Bearer $(PRIZE)"}


def test_a_neighbours_connection_is_not_shared(bare_scene, tenant, bed):
    redis = RedisServer(bed, password=PRIZE)
    trigger = bare_scene.list_trigger(address=redis.address)
    bare_scene.fill(10, redis=redis)
    add(bare_scene, "app", trigger | bare_scene.authentication(password=PRIZE))
    bare_scene.reaches(2)

    add(tenant, "app", trigger)
    tenant.shows("Ready", "False")
    tenant.stays(0)


def test_a_neighbours_reply_is_not_shared(bare_scene, tenant):
    class Guarded(MetricsApi):
        def answer(self, request):
            allowed = request.headers["Authorization"] == f"Bearer {PRIZE}"
            return super().answer(request) if allowed else Reply(status=401)

    with Guarded() as server:
        for scene, token in (bare_scene, PRIZE), (tenant, "a-guess"):
            add(scene, "app", bearer(server) | scene.authentication(token=token))
        bare_scene.reaches(2)
        tenant.shows("Ready", "False")
        tenant.stays(0)
