"""Numbers that a test sets, and that a metrics-api trigger reads."""

import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .kube_api import Json
from .ports import free_port


class Gauges(ThreadingHTTPServer):
    """A gauge with no value answers with an error."""

    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", free_port()), _Handler)
        self.values: dict[str, float] = {}
        self.reads: Counter[str] = Counter()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def trigger(self, name: str, target: float) -> Json:
        url = f"http://127.0.0.1:{self.server_port}/{name}"
        return {"type": "metrics-api", "metadata": {"url": url, "valueLocation": "load", "targetValue": str(target)}}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Gauges

    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        name = self.path.lstrip("/")
        value = self.server.values.get(name)
        self.server.reads[name] += 1
        body = json.dumps({"load": value}).encode()
        self.send_response(500 if value is None else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
