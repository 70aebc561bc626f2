"""Stands in for a kubelet's port-forward, in its WebSocket form, behind a real API server."""

import base64
import contextlib
import hashlib
import select
import socket
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qs, urlsplit

from .cluster import Cluster
from .manifests import pod_template
from .ports import free_port

PROTOCOL = "v4.channel.k8s.io"
DATA, ERROR = b"\0", b"\1"


class Kubelet:
    """A Node whose pods share this machine's loopback. Only `ports` can be reached; any other is refused."""

    def __init__(self, cluster: Cluster, name: str) -> None:
        self.cluster, self.name = cluster, name
        self.ports: set[int] = set()
        self.forwards: list[str] = []
        port = free_port()
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.kubelet = self
        self._server.socket = cluster.authority.server_context().wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
        }
        cluster.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": status})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
        self.cluster.call("DELETE", f"/api/v1/nodes/{self.name}")

    def add_pod(self, namespace: str, name: str) -> None:
        spec = pod_template({})["spec"] | {"nodeName": self.name}
        self.cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}, namespace)


class _Server(ThreadingHTTPServer):
    kubelet: Kubelet


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: _Server

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if not url.path.startswith("/portForward/") or self.headers["Sec-WebSocket-Protocol"] != PROTOCOL:
            self.send_error(400)
            return
        port = int(parse_qs(url.query)["port"][0])
        self.server.kubelet.forwards.append(url.path)
        challenge = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Connection", "Upgrade")
        self.send_header("Upgrade", "websocket")
        self.send_header("Sec-WebSocket-Protocol", PROTOCOL)
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(hashlib.sha1(challenge.encode()).digest()).decode())
        self.end_headers()
        self.close_connection = True
        for channel in (DATA, ERROR):
            self.send_message(channel + struct.pack("<H", port))
        if port not in self.server.kubelet.ports:
            self.send_message(ERROR + f"error forwarding port {port}: connection refused".encode())
            return
        with contextlib.suppress(OSError, struct.error), socket.create_connection(("127.0.0.1", port)) as pod:
            self.relay(pod)

    def relay(self, pod: socket.socket) -> None:
        """In one thread, as a TLS socket needs."""
        while True:
            readable = select.select([self.connection, pod], [], [])[0]
            if pod in readable:
                if not (piece := pod.recv(32768)):
                    return
                self.send_message(DATA + piece)
            else:
                message = self.read_message()
                assert message[:1] == DATA
                pod.sendall(message[1:])

    def send_message(self, payload: bytes) -> None:
        size = bytes([len(payload)]) if len(payload) < 126 else struct.pack(">BH", 126, len(payload))
        self.wfile.write(b"\x82" + size + payload)

    def read_message(self) -> bytes:
        first, second = struct.unpack("BB", self.rfile.read(2))
        assert first == 0x82 and second & 0x80, "a client sends whole, masked, binary frames"
        size = struct.unpack(">H", self.rfile.read(2))[0] if second & 0x7F == 126 else second & 0x7F
        mask = self.rfile.read(4)
        return bytes(byte ^ mask[i % 4] for i, byte in enumerate(self.rfile.read(size)))

    def log_message(self, *_: Any) -> None:
        pass
