"""The aws-sqs-queue trigger, with the manifest's own keys."""

import json

from support.cloud import holds_through_faults, scale, shows_none_of
from support.jobs import Jobs, scaled_job
from support.queues import WatchedQueue
from support.stand_in import StandIn


def test_counts_waiting_and_in_flight_and_if_asked_delayed(scene, sqs):
    queue = scene.namespace
    sqs.put(queue, 15)
    sqs.client.receive_message(QueueUrl=sqs.queue_url(queue), MaxNumberOfMessages=10, VisibilityTimeout=600)
    sqs.put(queue, 10, DelaySeconds=600)
    triggers = {
        "app": sqs.trigger(queue),
        "waiting": sqs.trigger(queue, scaleOnInFlight="false"),
        "all": sqs.trigger(queue, scaleOnDelayed="true", queueURL=queue),
        "dormant": sqs.trigger(queue, activationQueueLength="15"),
    }
    for name, trigger in triggers.items():
        scale(scene, trigger, name, replicas=0, env=sqs.ENV)
    watched = WatchedQueue(scene, sqs.trigger(queue, scaleOnInFlight="false", scaleOnDelayed="true"), env=sqs.ENV)
    scene.settles([3, 1, 5, 0], lambda: [scene.replicas(name) for name in triggers])
    scene.reaches((5, 10, None), watched)
    assert scene.status()["externalMetricNames"] == [f"s0-aws-sqs-{queue}"]
    sqs.client.purge_queue(QueueUrl=sqs.queue_url(queue))
    scene.reaches(0)


def test_a_missing_queue_holds_the_count_until_it_is_made(scene, sqs):
    scale(scene, sqs.trigger(scene.namespace), replicas=2, env=sqs.ENV)
    scene.tells("aws-sqs-queue", scene.namespace, "does not exist")
    scene.stays(2)
    sqs.put(scene.namespace, 20)
    scene.reaches(4)


def test_a_role_is_assumed_on_moto(bare_scene, sqs):
    scene = bare_scene
    scene.start_spate(env={"AWS_ENDPOINT_URL": sqs.url, "AWS_ACCESS_KEY_ID": "own", "AWS_SECRET_ACCESS_KEY": "own"})
    sqs.put(scene.namespace, 15)
    trigger = sqs.trigger(scene.namespace, awsEndpoint=None, awsAccessKeyIDFromEnv=None, awsSecretAccessKeyFromEnv=None)
    scale(scene, trigger | scene.authentication(awsRoleArn="arn:aws:iam::123456789012:role/reader"))
    scene.reaches(3)


def test_wrong_keys_and_faults_hold_the_count(scene, aws):
    key, aws.values["tenant"] = aws.issue("tenant"), 3
    right_secret, key.secret = key.secret, "another"
    keys = scene.authentication(awsAccessKeyID=key.id, awsSecretAccessKey=right_secret, awsSessionToken=key.token)
    with StandIn() as named_in_url:
        queue_url = f"{named_in_url.url}/1/größe a%2Fb"
        scale(scene, aws.trigger(queue_url, awsEndpoint=aws.url) | keys)
        scene.tells("403", "Signature refused")
        scene.stays(1, seconds=2)
        key.secret = right_secret
        scene.reaches(3)
        assert (json.loads(aws.requests[-1].body)["QueueUrl"], named_in_url.connections) == (queue_url, 0)
    holds_through_faults(scene, aws)
    shows_none_of(scene, right_secret, key.token)


def test_throttling_is_named_and_one_refusal_is_no_failure(scene, aws):
    key, aws.values["tenant"], aws.throttles = aws.issue("tenant", temporary=False), 3, 1
    keys = scene.authentication(awsAccessKeyID=key.id, awsSecretAccessKey=key.secret)
    scene.deployment(1)
    fallback = {"failureThreshold": 0, "replicas": 9}
    scene.scaled_object(aws.trigger(awsEndpoint=aws.url) | keys, pollingInterval=1, fallback=fallback)
    scene.reaches(3)
    scene.reaches([(1, 3)], scene.scalings)
    assert aws.throttles == 0
    aws.throttles = 1000
    scene.tells("HTTP 403 (throttled: too many requests)")


def test_accurate_starts_no_job_for_a_message_in_flight(scene, sqs):
    queue = scene.namespace
    sqs.put(queue, 5)
    sqs.client.receive_message(QueueUrl=sqs.queue_url(queue), MaxNumberOfMessages=3, VisibilityTimeout=600)
    options = {"container": {"env": sqs.ENV}, "scalingStrategy": {"strategy": "accurate"}, "pending": True}
    scene.create(scaled_job(sqs.trigger(queue, queueLength="1"), **options))
    scene.settles(2, Jobs(scene).count)


def test_a_certificate_that_is_not_trusted_is_named(scene, sqs, authority):
    with StandIn(authority.server_context()) as server:
        scale(scene, sqs.trigger("jobs", awsEndpoint=server.url), env=sqs.ENV)
        scene.tells(server.address, "certificate")
        assert (server.requests, scene.replicas()) == ([], 1)
