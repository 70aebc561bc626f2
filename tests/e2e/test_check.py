"""`spate check`."""

import json
import subprocess

import pytest
import yaml

from support.kube_api import ApiError
from support.manifests import as_yaml, keda_object, workload
from support.spate import ROOT, spate_binary

MAILER = """\
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: mailer
spec:
  scaleTargetRef:
    name: worker
  maxReplicaCount: 10
  triggers:
    - type: redis
      metadata:
        address: 127.0.0.1:6379
        listName: jobs
        listLength: "5"
"""
CLEAN = "1 object in 1 file: 0 errors, 0 warnings\n"


@pytest.fixture
def check(spate, bed):
    def call(*documents):
        bed.write("app.yaml", "---\n".join(d if isinstance(d, str) else as_yaml(d) for d in documents))
        return spate.call("check", "app.yaml")

    return call


def places(result):
    return [line.split(": ")[:2] for line in result.stdout.splitlines()[:-1] if not line.startswith("  fix: ")]


def test_the_examples_are_clean(spate):
    result = spate.call("check", ROOT / "examples")
    assert (result.returncode, places(result)) == (0, [])


def test_a_problem_has_its_file_line_object_field_cause_and_fix(check):
    result = check(MAILER.replace("maxReplicaCount: 10", "maxReplicaCount: 0"))
    assert result.returncode == 1
    assert result.stdout == (
        "app.yaml:8: error: ScaledObject default/mailer: spec.maxReplicaCount: must be at least 1, got 0\n"
        "  fix: set it to at least 1\n"
        "1 object in 1 file: 1 error, 0 warnings\n"
    )


def test_every_problem_is_listed_at_once_and_in_order(check):
    first = MAILER.replace("maxReplicaCount", "maxReplicas").replace('"5"', "many")
    second = MAILER.replace("mailer", "other").replace("worker", "w2").replace("redis", "reddis")
    result = check(first, "a:\n\tb: 1\n", second)
    assert places(result) == [
        ["app.yaml:8", "warning"],
        ["app.yaml:14", "error"],
        ["app.yaml:17", "error"],
        ["app.yaml:28", "error"],
    ]
    assert 'did you mean "redis"?' in result.stdout


def test_warnings_alone_pass(check):
    result = check(MAILER.replace('"5"', "5") + "        colour: blue\n")
    assert (result.returncode, places(result)) == (0, [["app.yaml:14", "warning"], ["app.yaml:15", "warning"]])


@pytest.mark.parametrize(("right", "slip"), [('"5"', "5"), ("Count: 10", 'Count: "10"')])
def test_the_api_server_does_refuse_what_is_warned_of(check, bare_scene, right, slip):
    assert "the API server refuses" in check(MAILER.replace(right, slip)).stdout
    with pytest.raises(ApiError, match="must be of type"):
        bare_scene.create(yaml.safe_load(MAILER.replace(right, slip)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(spate, bed, encoding):
    (bed.dir / "app.yaml").write_text(MAILER.replace('"5"', '"0"'), encoding=encoding, newline="\r\n")
    assert places(spate.call("check", "app.yaml")) == [["app.yaml:14", "error"]]


def test_standard_input_takes_a_json_list():
    def piped(text):
        return subprocess.run([spate_binary(), "check", "-"], input=text, capture_output=True, text=True, timeout=60)

    assert piped(json.dumps({"apiVersion": "v1", "kind": "List", "items": [yaml.safe_load(MAILER)]})).stdout == CLEAN
    empty = piped("")
    assert (empty.returncode, places(empty)) == (1, [["<stdin>", "error"]])


def test_a_folder_gives_its_manifests_once(spate, bed):
    bed.write("deploy/deep/app.yml", MAILER)
    for other in ("README.md", "kustomization.yaml", ".github/ci.yaml"):
        bed.write(f"deploy/{other}", "not: a manifest")
    assert spate.call("check", "deploy", "deploy/deep/app.yml").stdout == CLEAN


def test_a_file_that_cannot_be_read_is_named(spate, bed):
    bed.write("huge.yaml", "#" * (17 << 20))
    result = spate.call("check", "absent.yaml", "huge.yaml")
    assert (result.returncode, places(result)) == (1, [["absent.yaml", "error"], ["huge.yaml", "error"]])
    assert "limit of 16 MiB" in result.stdout


def test_what_is_not_in_the_files_is_no_error_but_what_is_there_must_fit(check):
    from_env = MAILER.replace("address: 127.0.0.1:6379", "addressFromEnv: REDIS")
    assert check(from_env + "      authenticationRef: {name: elsewhere}\n").stdout == CLEAN
    assert check(from_env, workload("worker", 0, envFrom=[{"secretRef": {"name": "elsewhere"}}])).returncode == 0
    assert ["app.yaml:12", "error"] in places(check(from_env, workload("worker", 0)))


def test_no_secret_is_shown(check):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "data": {"a": "hunter2!", "b": 2718281}}
    auth = {"secretTargetRef": [{"parameter": "password", "name": "s", "key": "a"}]}
    result = check(
        MAILER + "      authenticationRef: {name: auth}\n", secret, keda_object("TriggerAuthentication", "auth", auth)
    )
    assert "is not base64" in result.stdout
    assert "hunter2" not in result.stdout and "2718281" not in result.stdout


def hpa(name, **metadata):
    spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "worker"}, "maxReplicas": 3}
    return {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": name, **metadata},
        "spec": spec,
    }


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (MAILER, "is already defined at app.yaml:1"),
        (MAILER.replace("mailer", "rival"), "is already scaled by ScaledObject default/mailer at app.yaml:1"),
        (hpa("by-hand"), "is also scaled by HorizontalPodAutoscaler default/by-hand at app.yaml:16"),
    ],
    ids=["duplicate", "rival", "hpa"],
)
def test_a_conflict_names_the_other_object(check, other, words):
    result = check(MAILER, other)
    assert (result.returncode, len(places(result))) == (1, 1)
    assert words in result.stdout


def test_kedas_own_hpa_and_another_namespace_are_no_conflict(check):
    elsewhere = MAILER.replace("name: mailer", "name: mailer\n  namespace: shop")
    own = hpa("keda-hpa-mailer", ownerReferences=[{"kind": "ScaledObject", "name": "mailer"}])
    assert places(check(MAILER, own, elsewhere)) == []


def test_a_scaled_jobs_triggers_read_its_template(check):
    trigger = {"type": "redis", "metadata": {"addressFromEnv": "REDIS", "listName": "jobs"}}

    def job(variable):
        template = workload("w", 0, env=[{"name": variable, "value": "127.0.0.1:6379"}])["spec"]["template"]
        return keda_object("ScaledJob", "job", {"jobTargetRef": {"template": template}, "triggers": [trigger]})

    assert check(job("REDIS")).stdout == CLEAN
    assert check(job("OTHER")).returncode == 1


def test_the_old_form_passes_with_a_warning_and_keeps_its_lines(check):
    old = MAILER.replace("keda.sh", "keda.k8s.io").replace("name: worker", "deploymentName: worker")
    old = old.replace("127.0.0.1:6379", "REDIS")
    worker = workload("worker", 0, env=[{"name": "REDIS", "value": "127.0.0.1:6379"}])
    del worker["spec"]["replicas"]
    result = check(old, worker)
    assert (result.returncode, places(result)) == (0, [["app.yaml:1", "warning"]])
    assert "rename address to addressFromEnv" in result.stdout
    assert ["app.yaml:12", "error"] in places(check(old, workload("worker", 0)))
