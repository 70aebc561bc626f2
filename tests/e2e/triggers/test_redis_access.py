"""Getting into Redis: passwords, ACL users and TLS."""

import pytest

from support.manifests import QUICK_DOWN
from support.ports import free_port
from support.servers.redis import RedisServer, tls_options

PASSWORD = "corr3ct-hörse"


def authenticated(scene, redis, metadata=None, **authentication):
    scene.deployment(1)
    redis.put("q", 15)
    trigger = redis.trigger("q", **(metadata or {})) | scene.authentication(**authentication)
    scene.scaled_object(trigger, cooldownPeriod=1, advanced=QUICK_DOWN)


def test_a_wrong_password_holds_the_count_until_it_is_right(scene):
    redis = RedisServer(scene.bed, password="another")
    authenticated(scene, redis, password=PASSWORD)
    scene.tells("wrong user name or password")
    scene.stays(1, seconds=2)
    assert PASSWORD not in scene.controller.process.stderr() + scene.condition("Ready")["message"]
    redis.call("CONFIG", "SET", "requirepass", PASSWORD)
    scene.reaches(3)
    scene.shows("Ready", "True")


def test_a_password_that_the_server_does_not_need_is_harmless(scene):
    authenticated(scene, RedisServer(scene.bed), password=PASSWORD)
    scene.reaches(3)


def test_credentials_are_fetched_without_a_storm_of_requests(scene):
    authenticated(scene, RedisServer(scene.bed, password=PASSWORD), password=PASSWORD)
    scene.reaches(3)
    assert sum("/secrets?limit" in request["requestURI"] for request in scene.requests()) == 1


@pytest.mark.parametrize(("extra", "tracked"), [([], 0), (["+client|tracking"], 1)], ids=["polled", "pushed"])
def test_an_acl_user_needs_few_rights(scene, extra, tracked):
    redis = RedisServer(scene.bed, password="another")
    redis.call("ACL", "SETUSER", "scaler", "on", f">{PASSWORD}", "%R~q", "+llen", *extra)
    authenticated(scene, redis, username="scaler", password=PASSWORD)
    scene.reaches(3)
    redis.put("q", 10)
    scene.reaches(5, within=30)
    assert redis.statistic("tracking_clients") == tracked


@pytest.mark.parametrize("trust", ["ca", "unsafeSsl"])
def test_mutual_tls(scene, authority, trust):
    port, client = free_port(), authority.client()
    redis = RedisServer(scene.bed, *tls_options(authority, port), password=PASSWORD)
    metadata = {"address": f"localhost:{port}"}
    secrets = {"tls": "enable", "password": PASSWORD, "cert": client.cert.read_text(), "key": client.key.read_text()}
    if trust == "ca":
        secrets["ca"] = authority.cert.read_text()
    else:
        metadata["unsafeSsl"] = "true"
    authenticated(scene, redis, metadata, **secrets)
    scene.reaches(3)
    redis.put("q", 10)
    scene.reaches(5, within=30)


def test_tls_mistakes_are_named(scene, authority):
    port = free_port()
    redis, secure = RedisServer(scene.bed, *tls_options(authority, port)), f"127.0.0.1:{port}"
    mistakes = {
        "plain-text": ({"address": secure}, "set enableTLS"),
        "untrusted": ({"address": secure, "enableTLS": "true"}, "certificate is not trusted"),
        "anonymous": ({"address": secure, "enableTLS": "true", "unsafeSsl": "true"}, "client certificate"),
        "plain-port": ({"enableTLS": "true"}, "does not answer in TLS"),
    }
    for name, (metadata, _) in mistakes.items():
        scene.deployment(2, name=name)
        scene.scaled_object(redis.trigger("q", **metadata), name=name, cooldownPeriod=1, advanced=QUICK_DOWN)
    for name, (_, cause) in mistakes.items():
        scene.tells(cause, name=name)
    assert [scene.replicas(name) for name in mistakes] == [2] * len(mistakes)
