"""The external and external-push triggers, on a real gRPC server."""

import pytest

from support.cloud import scale, shows_none_of
from support.relay import Relay
from support.servers.external_scaler import ExternalScaler
from support.wait import until


def test_objects_share_one_connection_and_send_their_metadata(scene, external_scaler):
    name = "größe a/b"
    work = external_scaler.queues[name]
    work.specs = [{"metricName": "a/b.c", "targetSizeFloat": 0.5}, {"metricName": "other", "targetSize": 10}]
    work.values = {"a/b.c": [{"metricValueFloat": 0.9}, {"metricValue": 1}], "other": [{"metricValue": 20}]}
    trigger = external_scaler.trigger(name, scalerAddress=f"dns:///{external_scaler.address}", keyFromEnv="KEY")
    scale(scene, trigger, replicas=0, env=[{"name": "KEY", "value": "k3y"}])
    external_scaler.fill("second", 10)
    scale(scene, external_scaler.trigger("second"), "second", replicas=0)
    scene.settles((4, 2), lambda: (scene.replicas(), scene.replicas("second")))
    assert work.asked_by == (scene.namespace, "app", trigger["metadata"] | {"keyFromEnv": "k3y"})
    assert len(external_scaler.peers) == 1
    external_scaler.fill("second", 0)
    scene.reaches(0, lambda: scene.replicas("second"))


def test_an_empty_answer_names_the_metric_and_an_old_scaler_still_works(scene, external_scaler):
    work = external_scaler.queues["q"]
    work.values = {}
    scale(scene, external_scaler.trigger("q"), replicas=2)
    scene.tells("external", external_scaler.address, '"jobs"')
    assert scene.replicas() == 2
    work.values = {"queueLength": [{"metricValue": 15}]}
    scene.settles(3)
    assert len(scene.controller.logs(level="warning", metric="jobs")) == 1


@pytest.mark.parametrize("mutual", [False, True], ids=["tls", "mutual"])
def test_tls(scene, authority, mutual):
    client = authority.client()
    identity = {"tlsClientCert": client.cert.read_text(), "tlsClientKey": client.key.read_text()} if mutual else {}
    with ExternalScaler(authority, mutual) as scaler:
        scaler.fill("q", 15)
        scale(scene, scaler.trigger("q") | scene.authentication(caCert=authority.cert.read_text(), **identity))
        scale(scene, scaler.trigger("q", enableTLS="true"), "untrusting")
        scale(scene, scaler.trigger("q", enableTLS="true", unsafeSsl="true"), "unsafe")
        scene.reaches(3)
        scene.tells("certificate is not trusted", name="untrusting")
        scene.shows("Ready", str(not mutual), name="unsafe")
        scene.reaches(1 if mutual else 3, lambda: scene.replicas("unsafe"))


def test_faults_hold_the_count(scene, external_scaler):
    import grpc

    external_scaler.fill("q", 15)
    scale(scene, external_scaler.trigger("q", keyFromEnv="KEY"), env=[{"name": "KEY", "value": "s3cret"}])
    scene.reaches(3)
    external_scaler.fault = lambda context: context.abort(grpc.StatusCode.UNAUTHENTICATED, "s3cret ist ungültig")
    scene.tells("UNAUTHENTICATED", "ist ungültig")
    external_scaler.queues["q"].values = {"jobs": [{"metricName": "x" * 5_000_000}]}
    external_scaler.fault = None
    scene.tells("limit of 4 MiB")
    external_scaler.fault = external_scaler.hang
    scene.tells("no answer")
    external_scaler.stop()
    scene.tells("connection refused")
    external_scaler.fault = None
    external_scaler.fill("q", 20)
    external_scaler.start()
    scene.reaches(4)
    scene.reaches([(1, 3), (3, 4)], scene.scalings)
    shows_none_of(scene, "s3cret")


def test_a_connection_that_died_in_silence_is_replaced(scene, external_scaler):
    external_scaler.fill("q", 15)
    with Relay(external_scaler.port) as relay:
        scale(scene, external_scaler.trigger("q", scalerAddress=relay.address))
        scene.reaches(3)
        relay.silence()
        external_scaler.fill("q", 20)
        scene.reaches(4)


def test_a_push_activates_before_the_scaler_says_so_itself(scene, external_scaler):
    scene.deployment(0)
    scene.scaled_object(external_scaler.trigger("q", "external-push"), pollingInterval=600)
    scene.shows("Active", "False")
    external_scaler.queues["q"].pushes.put(False)
    scene.stays(0)
    external_scaler.queues["q"].pushes.put(True)
    scene.settles(1)


def test_the_stream_is_reopened_and_ends_with_its_object(scene, external_scaler):
    scene.deployment(0)
    scene.scaled_object(external_scaler.trigger("q", "external-push"), pollingInterval=600)
    scene.shows("Active", "False")
    until(lambda: external_scaler.streams, "stream")
    external_scaler.stop()
    external_scaler.start()
    until(lambda: len(external_scaler.streams) == 2, "second stream")
    external_scaler.fill("q", 15)
    scene.reaches(3)
    scene.delete()
    scene.reaches(False, external_scaler.streams[1].is_active)
