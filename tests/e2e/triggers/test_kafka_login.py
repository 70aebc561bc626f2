"""The kafka trigger's TLS and SASL, on a stand-in before the mock cluster."""

import ssl
import subprocess

import pytest

from support.kafka_front import KafkaFront
from support.tls import Authority

PASSWORD = "kafka-s3cret"


def watch(scene, kafka, front, **authentication):
    kafka.put(30)
    scene.deployment(1)
    scene.scaled_object(kafka.trigger(bootstrapServers=front.address) | scene.authentication(**authentication))


@pytest.mark.parametrize(
    ("sasl", "mechanism"), [("plaintext", "PLAIN"), ("scram_sha256", "SCRAM-SHA-256"), ("scram_sha512", "SCRAM-SHA-512")]
)
def test_a_wrong_password_is_told_and_a_right_one_works(scene, kafka, sasl, mechanism):
    with KafkaFront(kafka, password="another") as front:
        watch(scene, kafka, front, sasl=sasl, username="user", password=PASSWORD)
        scene.tells("SASL authentication error", "invalid credentials")
        front.password = PASSWORD
        scene.reaches(3)
        assert {name for name, _ in front.logins} == {mechanism}
        assert PASSWORD not in scene.controller.process.stderr()


def test_a_client_certificate_with_its_chain_and_an_encrypted_key(scene, kafka, authority):
    pair = authority.intermediate().client()
    encrypt = ["openssl", "pkcs8", "-topk8", "-in", pair.key, "-passout", f"pass:{PASSWORD}"]
    key = subprocess.run(encrypt, check=True, capture_output=True, text=True).stdout
    chain = pair.cert.read_text() + (pair.cert.parent.parent / "tls.crt").read_text()
    with KafkaFront(kafka, authority.server_context(require_client_cert=True)) as front:
        watch(scene, kafka, front, tls="enable", ca=authority.cert.read_text(), cert=chain, key=key, keyPassword=PASSWORD)
        scene.reaches(3)


@pytest.mark.parametrize("fault", ["issuer", "name"])
def test_a_bad_certificate_is_refused_unless_unsafe(scene, kafka, authority, fault):
    issuer = Authority.create(scene.bed.dir / "stranger") if fault == "issuer" else authority
    pair = issuer.server() if fault == "issuer" else issuer.server("DNS:elsewhere.invalid")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pair.cert, pair.key)
    with KafkaFront(kafka, context) as front:
        watch(scene, kafka, front, tls="enable", ca=authority.cert.read_text())
        scene.tells("certificate is not trusted")
        unsafe = kafka.trigger(bootstrapServers=front.address, unsafeSsl="true") | {"authenticationRef": {"name": "auth"}}
        scene.patch({"spec": {"triggers": [unsafe]}})
        scene.reaches(3)


def test_the_administrators_ca_folder_and_lowest_version_apply(bare_scene, kafka, authority):
    scene, context = bare_scene, authority.server_context()
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    folder = scene.bed.write("roots/ca.pem", authority.cert.read_text()).parent
    scene.start_spate(f"--ca-dir={folder}", env={"KEDA_HTTP_MIN_TLS_VERSION": "TLS13"})
    with KafkaFront(kafka, context) as front:
        watch(scene, kafka, front, tls="enable")
        scene.shows("Ready", "False")
        assert not front.requests
        front.tls = authority.server_context()
        scene.reaches(3)
