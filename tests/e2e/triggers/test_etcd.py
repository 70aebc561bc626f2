"""The etcd trigger."""

import base64
import json
import urllib.request

from support.cases import expect, login
from support.manifests import QUICK_DOWN
from support.ports import free_port
from support.relay import Relay
from support.wait import until


class Etcd:
    """A server for one test, driven through its JSON gateway."""

    def __init__(self, bed, authority=None):
        self.bed, self.port, self.peer_port, self.token = bed, free_port(), free_port(), ""
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"{'https' if authority else 'http'}://{self.address}"
        self.context = authority.client_context() if authority else None
        self.flags = [f"--listen-client-urls={self.url}", f"--advertise-client-urls={self.url}", "--bcrypt-cost=4"]
        self.flags += [f"--listen-peer-urls=http://127.0.0.1:{self.peer_port}", "--unsafe-no-fsync"]
        if authority:
            pair = authority.server()
            self.flags += [f"--cert-file={pair.cert}", f"--key-file={pair.key}"]
        self.process = bed.start("etcd", "etcd", *self.flags, port=self.port)
        until(lambda: self.call("maintenance/status").get("leader"), "leader")

    def call(self, path, **body):
        headers = {"Authorization": self.token} if self.token else {}
        request = urllib.request.Request(f"{self.url}/v3/{path}", json.dumps(body).encode(), headers)
        direct = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=self.context)
        with urllib.request.build_opener(*direct).open(request, timeout=30) as reply:
            return json.load(reply)

    def put(self, value, key="/jobs"):
        self.call("kv/put", key=encoded(key), value=encoded(value))

    def trigger(self, **metadata):
        return {"type": "etcd", "metadata": {"endpoints": self.address, "watchKey": "/jobs", "value": "5"} | metadata}


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def test_changes_are_pushed_through_whichever_member_answers(scene):
    etcd = Etcd(scene.bed)
    etcd.put("15")
    with Relay(etcd.port) as first:
        scene.deployment(0)
        trigger = etcd.trigger(endpoints=f"127.0.0.1:{free_port()},{first.address},http://{etcd.address}")
        # No poll comes while the target is at zero, so only a push can wake it.
        scene.scaled_object(trigger, pollingInterval=3600, cooldownPeriod=1, advanced=QUICK_DOWN)
        scene.reaches(3)
        etcd.put("0")
        scene.reaches(0)
        etcd.put("20.0\n")
        scene.reaches(4, within=30)
        etcd.put("0")
        scene.reaches(0)
    scene.stays(0)
    etcd.put("5")
    scene.reaches(1, within=30)
    etcd.put("many")
    scene.tells("not a number")
    etcd.call("kv/deleterange", key=encoded("/jobs"))
    scene.tells("does not exist")
    etcd.process.kill()
    scene.tells("connection refused")
    assert scene.replicas() == 1


def test_logs_in_over_tls_and_again_when_the_token_is_revoked(scene, authority):
    etcd = Etcd(scene.bed, authority)
    etcd.put("15")
    for name in ("root", "reader"):
        etcd.call("auth/user/add", name=name, password="open-sesame")
        etcd.call("auth/role/add", name=name)
        etcd.call("auth/user/grant", user=name, role=name)
    etcd.call("auth/role/grant", name="reader", perm={"permType": "READ", "key": encoded("/jobs")})
    etcd.call("auth/enable")
    etcd.token = etcd.call("auth/authenticate", name="root", password="open-sesame")["token"]
    tls = {"tls": "enable", "ca": authority.cert.read_text()}
    reader = login(scene, "reader", username="reader", password="open-sesame", **tls)
    cases = {
        "app": (etcd.trigger() | reader, 3),
        "forbidden": (etcd.trigger(watchKey="/other") | reader, "permission denied"),
        "wrong": (etcd.trigger() | login(scene, "wrong", username="reader", password="shut", **tls), "invalid user"),
        "untrusted": (etcd.trigger(endpoints=etcd.url), "certificate is not trusted"),
    }
    expect(scene, cases)
    etcd.call("auth/user/changepw", name="reader", password="open-sesame")
    etcd.token = ""
    etcd.token = etcd.call("auth/authenticate", name="root", password="open-sesame")["token"]
    etcd.put("25")
    scene.reaches(5)
