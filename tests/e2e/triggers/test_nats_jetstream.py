"""The nats-jetstream trigger."""

import json
import socket

from support.cases import expect
from support.cloud import scale
from support.ports import free_port
from support.queues import WatchedQueue
from support.wait import until


class Nats:
    """Servers on 127.0.0.1, 127.0.0.2 and so on, with the same ports."""

    def __init__(self, bed, size):
        self.size, self.port, self.monitor, routing = size, free_port(), free_port(), free_port()
        self.hosts = [f"127.0.0.{n + 1}" for n in range(size)]
        self.servers = {}
        routes = ",".join(f"nats://{host}:{routing}" for host in self.hosts)
        for host in self.hosts:
            flags = ["-js", "-sd", bed.dir / host, "-a", host, "-p", self.port, "-m", self.monitor, "-n", name_of(host)]
            if size > 1:
                flags += ["--cluster_name", "all", "--cluster", f"nats://{host}:{routing}", "--routes", routes]
            self.servers[host] = bed.start("nats", "/usr/sbin/nats-server", *flags)
        stream = {"name": "jobs", "num_replicas": size}
        self.api("STREAM.CREATE.jobs", stream)
        self.create_consumer("workers")

    def create_consumer(self, name):
        consumer = {"stream_name": "jobs", "config": {"durable_name": name, "ack_policy": "explicit"}}
        self.api(f"CONSUMER.DURABLE.CREATE.jobs.{name}", consumer)

    def request(self, subject, body="", headers=""):
        with socket.create_connection((self.hosts[-1], self.port), timeout=5) as connection:
            head = f"NATS/1.0\r\n{headers}\r\n"
            send = f"HPUB {subject} reply {len(head)} {len(head + body)}\r\n{head}{body}\r\n"
            connection.sendall(f'CONNECT {{"verbose": false, "headers": true}}\r\nSUB reply 1\r\n{send}'.encode())
            lines = connection.makefile("rb")
            for line in lines:
                if line.startswith((b"MSG", b"HMSG")):
                    return lines.read(int(line.split()[-1])).decode()
        raise ConnectionError("no reply")

    def insist(self, subject, body="", headers=""):
        """A cluster refuses or ignores requests while it has no leader."""

        def ask():
            reply = json.loads(self.request(subject, body, headers))
            return "error" not in reply and reply

        return until(ask, f"reply to {subject}")

    def api(self, subject, body=None):
        return self.insist(f"$JS.API.{subject}", json.dumps(body) if body else "")

    def publish(self, ids):
        for n in ids:
            self.insist("jobs", "x", f"Nats-Msg-Id: {n}\r\n")

    def leader(self):
        name = until(lambda: self.api("CONSUMER.INFO.jobs.workers")["cluster"].get("leader"), "leader")
        return next(host for host in self.servers if name_of(host) == name)

    def trigger(self, host="127.0.0.1", **metadata):
        basics = {"natsServerMonitoringEndpoint": f"{host}:{self.monitor}", "account": "$G", "lagThreshold": "2"}
        return {"type": "nats-jetstream", "metadata": basics | {"stream": "jobs", "consumer": "workers"} | metadata}


def name_of(host):
    return "server-" + host.rpartition(".")[2]


def test_counts_pending_and_unacknowledged_messages_and_fails_clearly(scene):
    nats = Nats(scene.bed, 1)
    nats.publish(range(6))
    for _ in range(2):
        nats.request("$JS.API.CONSUMER.MSG.NEXT.jobs.workers")
    cases = {
        "app": (nats.trigger(), 3),
        "account": (nats.trigger(account="other"), "the account does not exist"),
        "stream": (nats.trigger(stream="other"), "the stream does not exist"),
    }
    queue = WatchedQueue(scene, nats.trigger())
    expect(scene, cases)
    scene.reaches((4, 2, 6), queue)
    nats.servers["127.0.0.1"].kill()
    scene.tells("connection refused")
    assert scene.replicas() == 3


def test_messages_wake_the_worker_that_creates_the_consumer(scene):
    nats = Nats(scene.bed, 1)
    scale(scene, nats.trigger(consumer="later"), replicas=0)
    scale(scene, nats.trigger(consumer="misspelt"), "running", replicas=4)
    scene.tells("the consumer does not exist")
    nats.publish(range(6))
    scene.settles(1)
    scene.shows("MetricsMissing", "True")
    nats.create_consumer("later")
    scene.reaches(3)
    assert scene.replicas("running") == 4


def test_finds_the_consumers_leader_and_the_next_when_that_dies(scene):
    nats = Nats(scene.bed, 3)
    nats.publish(range(6))
    leader = nats.leader()
    nats.hosts.remove(leader)
    scale(scene, nats.trigger(nats.hosts[0]))
    scale(scene, nats.trigger(nats.hosts[0], consumer="other"), "other")
    scene.reaches(3)
    scene.shows("MetricsMissing", "True", name="other")
    nats.servers[leader].kill()
    scene.tells("the consumer does not exist on any server that can be reached", name="other")
    nats.publish(range(6, 10))
    scene.reaches(5)
    assert all(to > before for before, to in scene.scalings())
