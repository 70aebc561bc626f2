"""The gateway's throughput beside HAProxy in TCP mode, and its memory with many Services at rest.

wrk loads the two in turn, each with one thread, in front of the same HTTP server. The figures are medians of the
rounds, and a ratio is the median of each round's ratio.
"""

import argparse
import contextlib
import json
import os
import re
import statistics
import subprocess
import time
from dataclasses import dataclass

from cost import cpu_seconds, rss_mib
from stage import new_parser, positive
from support.bed import Bed, Process
from support.gateway_link import DrivenGateway
from support.ports import free_port
from support.run import Run
from support.servers.kubernetes import ControlPlane
from support.spate import Spate

LARGE_REPLY_BYTES = 512 * 1024
HAPROXY = """
global
    nbthread 1
    maxconn 8000
    {tuning}
defaults
    timeout connect 5s
    timeout client 1m
    timeout server 1m
listen only
    bind 127.0.0.1:{port}
    mode {mode}
    {action}
"""


@dataclass
class Load:
    name: str
    server_port: int
    wrk_flags: list[str]


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--services", type=positive, default=1000, help="for the memory at rest")
    parser.add_argument("--connections", type=positive, default=64)
    parser.add_argument("--seconds", type=positive, default=3, help="the length of each run of wrk")
    parser.add_argument("--rounds", type=positive, default=5)
    options = parser.parse_args()
    os.environ["SPATE"] = str(options.spate.resolve())
    with contextlib.ExitStack() as stack:
        run = Run.begin()
        stack.callback(run.leave)
        bed = stack.enter_context(contextlib.closing(run.new_bed("bench")))
        # The gateway needs the API server only to accept its link, so the control plane does not load the machine.
        with contextlib.closing(run.new_bed("cluster")) as cluster_bed:
            cluster = ControlPlane(cluster_bed, crds=False)
            gateway = DrivenGateway(Spate(bed), cluster, "default", cluster.admin_kubeconfig, *options.flag)
            gateway.link()
        figures: dict[str, object] = {"load_average": round(os.getloadavg()[0], 1)}
        figures["at_rest"] = at_rest(gateway, options.services)
        for load in start_servers(bed):
            figures[load.name] = compare(bed, gateway, load, options)
        figures["rss_mib_afterwards"] = rss_mib(gateway.instance.process.pid)
        print(json.dumps(figures))


def at_rest(gateway: DrivenGateway, services: int) -> dict[str, float]:
    pid, seconds = gateway.instance.process.pid, 5
    empty = rss_mib(pid)
    for number in range(services):
        gateway.set_route(f"namespace-{number}/service-{number}", free_port())
    time.sleep(1)
    cpu = cpu_seconds(pid)
    time.sleep(seconds)
    cpu_per_min = round((cpu_seconds(pid) - cpu) * 60 / seconds, 4)
    return {"services": services, "empty_rss_mib": empty, "rss_mib": rss_mib(pid), "cpu_s_per_min": cpu_per_min}


def start_haproxy(bed: Bed, mode: str, action: str, tuning: str = "") -> tuple[Process, int]:
    port = free_port()
    config = bed.write(f"haproxy-{port}.cfg", HAPROXY.format(port=port, mode=mode, action=action, tuning=tuning))
    search_path = {"PATH": f"{os.environ['PATH']}:/usr/sbin"}  # Debian puts it where only root looks.
    return bed.start("haproxy", "haproxy", "-db", "-f", config, port=port, env=search_path), port


def start_servers(bed: Bed) -> list[Load]:
    """More HAProxies serve as the HTTP servers. A fixed reply must fit into one of their buffers."""
    reply = "http-request return status 200 content-type text/plain"
    _, small = start_haproxy(bed, "http", f"{reply} string ok")
    body = bed.write("large.txt", "x" * LARGE_REPLY_BYTES)
    _, large = start_haproxy(bed, "http", f"{reply} file {body}", f"tune.bufsize {LARGE_REPLY_BYTES + 16384}")
    return [
        Load("keep_alive", small, []),
        Load("new_connections", small, ["--header", "Connection: close"]),
        Load("large_replies", large, []),
    ]


def compare(bed: Bed, gateway: DrivenGateway, load: Load, options: argparse.Namespace) -> dict[str, float]:
    haproxy, haproxy_port = start_haproxy(bed, "tcp", f"server pod 127.0.0.1:{load.server_port}")
    gateway_port = free_port()
    gateway.set_route(f"bench/{load.name}", gateway_port, load.server_port)
    proxies = {"spate": (gateway.instance.process.pid, gateway_port), "haproxy": (haproxy.pid, haproxy_port)}
    runs: dict[str, list[dict[str, float]]] = {name: [] for name in proxies}
    for number in range(options.rounds):
        for name in sorted(proxies, reverse=number % 2 == 1):
            runs[name].append(measure(*proxies[name], load, options))
    haproxy.kill()
    ratios = [ours["per_s"] / theirs["per_s"] for ours, theirs in zip(runs["spate"], runs["haproxy"], strict=True)]
    figures = {"ratio": round(statistics.median(ratios), 2), "lowest_ratio": round(min(ratios), 2)}
    for name, results in runs.items():
        figures[f"{name}_requests_per_s"] = round(statistics.median(each["per_s"] for each in results))
        figures[f"{name}_cpu_us_per_request"] = round(statistics.median(each["cpu_us"] for each in results), 1)
        figures[f"{name}_errors"] = sum(each["errors"] for each in results)
    return figures


def measure(pid: int, port: int, load: Load, options: argparse.Namespace) -> dict[str, float]:
    command = ["wrk", "--threads=1", f"--connections={options.connections}", f"--duration={options.seconds}s"]
    cpu = cpu_seconds(pid)
    report = subprocess.check_output([*command, *load.wrk_flags, f"http://127.0.0.1:{port}/"], text=True)
    cpu = cpu_seconds(pid) - cpu
    requests = int(re.findall(r"(\d+) requests in", report)[0])
    errors = re.findall(r"(?:connect|read|write|timeout|responses:) (\d+)", report)
    return {
        "per_s": float(re.findall(r"Requests/sec: +([\d.]+)", report)[0]),
        "cpu_us": cpu * 1e6 / requests,
        "errors": sum(map(int, errors)),
    }


if __name__ == "__main__":
    main()
