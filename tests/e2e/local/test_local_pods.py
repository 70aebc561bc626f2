"""In `spate run`, processes stand for pods."""

import sys

from support.manifests import QUICK_DOWN, keda_object, workload
from support.wait import reaches, stays
from support.workers import ANNOUNCE, alive, runs, shell_workload

# It is busy while a file of its name exists, and has the load that the file `load` gives.
SERVER = """
import http.server, os, pathlib, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        load, busy = pathlib.Path("load").read_text() or "10", os.path.exists(os.environ["POD"])
        self.wfile.write(f"load {load}\\nbusy {int(busy)}\\n".encode())
    def log_message(self, *_): pass
assert sys.argv[1] == os.environ["PORT"]
server = http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
print("up", os.getpid(), "", flush=True)
server.serve_forever()
"""


def scaler(trigger, target="worker", **spec):
    return keda_object("ScaledObject", target, {"scaleTargetRef": {"name": target}, "triggers": [trigger]} | spec)


def test_each_replica_has_a_port_and_idle_ones_stop_first(bed, start):
    bed.write("load", "10")
    for name in ("worker-1", "worker-3"):
        bed.write(name, "")
    env = [{"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]
    servers = workload("worker", 4, command=[sys.executable, "-c", SERVER, "$(PORT)"], env=env)
    trigger = {"type": "pod-metrics", "metadata": {"metric": "load", "targetValue": "10", "busyMetric": "busy"}}
    run = start(servers, scaler(trigger, advanced=QUICK_DOWN))
    workers = runs(run, 4)
    bed.write("load", "0")
    busy = {name: workers[name] for name in ("worker-1", "worker-3")}
    reaches(busy, lambda: alive(run))
    stays(busy, lambda: alive(run))


def test_memory_is_the_processes_own(start):
    hog = "import os, time; held = b'x' * (60 << 20); print('up', os.getpid(), '', flush=True); time.sleep(600)"
    trigger = {"type": "memory", "metricType": "Utilization", "metadata": {"value": "100"}}
    hogs = workload("worker", 1, command=[sys.executable, "-c", hog], resources={"requests": {"memory": "40Mi"}})
    runs(start(hogs, scaler(trigger, maxReplicaCount=2)), 2)


def test_cpu_is_the_processes_own_and_their_childrens(start):
    trigger = {"type": "cpu", "metricType": "AverageValue", "metadata": {"value": "5m"}}
    burner = shell_workload(
        f"{ANNOUNCE}; (while :; do for ((i = 0; i < 20000; i++)); do :; done; sleep 0.1; done)", grace=0
    )
    runs(start(burner, scaler(trigger, maxReplicaCount=2)), 2)


def test_kubernetes_workload_counts_other_replicas(start):
    trigger = {"type": "kubernetes-workload", "metadata": {"podSelector": "app=web", "value": "2"}}
    runs(start(shell_workload(name="web", replicas=3), shell_workload(replicas=0), scaler(trigger)), 5)
