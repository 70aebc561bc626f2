"""`spate record --prometheus`, on a real Prometheus."""

import csv
import signal
import time
from types import SimpleNamespace

import pytest

from support.ports import free_port
from support.servers.prometheus import Prometheus
from support.spate import spate_binary
from support.stand_in import Reply, StandIn
from support.wait import until


def items_of(result):
    assert result.returncode == 0, result.stderr
    rows = csv.DictReader(line for line in result.stdout.splitlines() if not line.startswith("#"))
    return sum(float(row["items"]) for row in rows)


def past(metric, labels, values, first=0):
    """A sample every ten minutes, from `first` steps after a time 20 hours ago."""
    start = int(time.time()) // 600 * 600 - 20 * 3600
    return [f"{metric}{{{labels}}} {value} {start + 600 * step}" for step, value in enumerate(values, first)]


def test_what_prometheus_scraped_from_spate_outlives_it(bed, spate, start, worker, redis):
    run = start(worker("mailer", maxReplicaCount=1))
    prometheus = Prometheus(bed, SimpleNamespace(address=f"127.0.0.1:{run.port}"))

    def record():
        return spate.call("record", "mailer", "--prometheus", prometheus.url)

    until(lambda: "no item has arrived" in record().stderr, "two samples")
    redis.set_length(worker.key("mailer"), 40)
    until(lambda: record().returncode == 0, "the items")
    run.stop()
    assert items_of(record()) == 40
    assert record().stdout.startswith("# Traffic of ScaledObject default/mailer\n") and "estimated" in record().stdout


def test_a_day_with_a_change_of_leader_and_a_counter_of_ones_own(bed, spate):
    shop = 'namespace="spate",exported_namespace="shop",scaledObject="mailer",type="scaledobject"'
    twice = 'namespace="shop",scaledObject="twice",type="scaledjob"'
    samples = [
        *past("spate_items_total", f'{shop},pod="a"', range(1000, 1600, 10)),
        *past("spate_items_total", f'{shop},pod="b"', range(0, 250, 5), first=60),
        *past("spate_items_total", shop.replace("shop", "other"), range(0, 9000, 100)),
        *past("spate_items_total", f'{twice},job="a"', range(9)),
        *past("spate_items_total", f'{twice},job="b"', range(9)),
        *past("spate_worker_item_seconds", f'{shop},pod="a"', [9]),
        *past("spate_worker_item_seconds", f'{shop},pod="b"', [1.5], first=70),
        *past("orders_total", 'shop="a"', [5, 10, 2, 4]),
        *past("orders_total", 'shop="b"', [0, 100]),
        *past("queue_length", 'shop="a"', [5, 1, 7, 2, 9, 3, 8, 1]),
    ]
    url = Prometheus(bed, past_samples=samples).url

    def record(*arguments):
        return spate.call("record", "--prometheus", url, *arguments)

    day = record("shop/mailer")
    assert items_of(day) == 590 + 245 and "# item-time: 1.5000s\n" in day.stdout
    assert day.stdout == record("mailer", "-n", "shop", "--last", "7d").stdout
    assert day.stdout == record("scaledobjects.keda.sh", "mailer", "-n=shop").stdout
    assert items_of(record("shop/mailer", "--last", "6h")) == pytest.approx(5 * 24, abs=5)
    assert items_of(record("--counter", "orders_total")) == 109
    assert items_of(record("--counter", 'orders_total{shop="a"}')) == 9
    for arguments, words in [
        (["mailer"], 'for namespace "default"'),
        (["shop/twice"], "write scaledjob/NAME"),
        (["deploy/mailer"], "own name"),
        (["shop/"], "lacks the object's name"),
        (["shop/mailer", "-n", "other"], "two namespaces"),
        (["mailer", "--kubeconfig", bed.dir / "missing"], "missing"),
        (["mailer", "--token-file", bed.write("empty", "\n")], "is empty"),
        (["sj/shop/twice"], "differ in job"),
        (['shop/mailer"} or {a="b'], "it must scrape spate"),
        (["--counter", "queue_length"], "falls too often to be a counter"),
        (["--counter", "sum(orders_total)"], "--counter takes a name and labels"),
        (["--counter", "nothing_total"], "fewer than two samples"),
    ]:
        result = record(*arguments)
        assert (result.returncode, result.stdout) == (1, "") and words in result.stderr, result.stderr
    assert "do not go with it" in record("mailer", "--server", url).stderr


def test_a_trace_that_is_cut_short_is_no_success(bed):
    with StandIn() as server:
        server.fault = "silent"
        process = bed.start("record", spate_binary(), "record", "mailer", "--prometheus", server.url)
        until(lambda: server.requests, "a query")
        process.popen.send_signal(signal.SIGINT)
        assert process.popen.wait(60) == 130


def test_logins_are_sent_and_never_shown(bed, spate):
    with StandIn() as server:
        server.fault = Reply('{"status": "error", "error": "no such token as s3cr3t-token"}', status=400)
        token = bed.write("token", "s3cr3t-token\n")
        result = spate.call("record", "mailer", "--prometheus", f"{server.url}/prefix/", "--token-file", token)
        assert "no such token as ***" in result.stderr
        assert server.requests[0].path == "/prefix/api/v1/query"
        assert server.requests[0].headers["authorization"] == "Bearer s3cr3t-token"
        both = spate.call(
            "record", "mailer", "--prometheus", server.url.replace("//", "//me:a@"), "--token-file", token
        )
        assert "give either" in both.stderr
        server.fault = Reply("Service Unavailable", status=503)
        assert "try again later" in spate.call("record", "mailer", "--prometheus", server.url).stderr
    result = spate.call("record", "mailer", "--prometheus", f"http://me:s3cr3t@127.0.0.1:{free_port()}")
    assert "connection refused" in result.stderr.lower() and "s3cr3t" not in result.stderr
