"""Real HTTP/1.1, TLS, gRPC and WebSocket servers that answer with their name. protocols.py has the clients.

Use `serve` in a test's own process, or run this file as a workload:

    protocol_server.py [--host IP] [--name NAME] [--cert FILE --key FILE] [PROTOCOL[=PORT]...]

The host, the name and a port that are left out come from HOST, POD and PORT. SIGTERM ends the process at once, so a
test notices a connection that was still open.
"""

import argparse
import asyncio
import contextlib
import http.server
import os
import signal
import socketserver
import ssl
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

PROTOCOLS = ("http", "tls", "grpc", "websocket")


class _Handler(http.server.BaseHTTPRequestHandler):
    """`/metrics` counts the other requests, and `/wait/FILE` answers once that file exists."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "_HttpServer"

    def do_GET(self) -> None:
        body = self.server.name
        if self.path == "/metrics":
            body = f"# TYPE http_requests_total counter\nhttp_requests_total {self.server.requests}\n"
        else:
            self.server.requests += 1
        if self.path.startswith("/wait/"):
            print("waiting for", file := self.path.removeprefix("/wait/"), flush=True)
            while not Path(file).exists():
                time.sleep(0.05)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: Any) -> None:
        pass


class _HttpServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 4096
    name = ""
    requests = 0

    def handle_error(self, *_: Any) -> None:
        """A client that only connects, as a readiness probe does, is no error."""


@contextlib.contextmanager
def _serve_http(name: str, host: str, port: int, tls: ssl.SSLContext | None) -> Iterator[None]:
    with _HttpServer((host, port), _Handler) as server:
        server.name = name
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


@contextlib.contextmanager
def _serve_grpc(name: str, host: str, port: int) -> Iterator[None]:
    import grpc

    methods = {"Name": grpc.unary_unary_rpc_method_handler(lambda *_: name.encode())}
    server = grpc.server(ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler("test.Server", methods)])
    server.add_insecure_port(f"{host}:{port}")
    server.start()
    try:
        yield
    finally:
        server.stop(None).wait()


@contextlib.contextmanager
def _serve_websocket(name: str, host: str, port: int) -> Iterator[None]:
    import websockets

    async def answer(connection: Any) -> None:
        with contextlib.suppress(websockets.ConnectionClosed):
            async for _ in connection:
                await connection.send(name)

    async def listen() -> Any:
        # With no pings, a connection is silent unless the client speaks.
        return await websockets.serve(answer, host, port, ping_interval=None)

    async def close() -> None:
        server.close()
        await server.wait_closed()

    with contextlib.closing(asyncio.new_event_loop()) as loop:
        server = loop.run_until_complete(listen())
        thread = threading.Thread(target=loop.run_forever, daemon=True)
        thread.start()
        try:
            yield
        finally:
            asyncio.run_coroutine_threadsafe(close(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()


def serve(
    protocol: str, name: str, host: str, port: int, cert: Path | None = None, key: Path | None = None
) -> contextlib.AbstractContextManager[None]:
    """Listens while the result is entered. `tls` is HTTP over TLS, and needs `cert` and `key`."""
    if protocol == "grpc":
        return _serve_grpc(name, host, port)
    if protocol == "websocket":
        return _serve_websocket(name, host, port)
    tls = None
    if protocol == "tls":
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(str(cert), key)
    return _serve_http(name, host, port, tls)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--host", default=os.environ.get("HOST", "127.0.0.1"))
    parser.add_argument("--name", default=os.environ.get("POD", "server"))
    parser.add_argument("--cert", type=Path)
    parser.add_argument("--key", type=Path)
    parser.add_argument("listeners", nargs="*", default=["http"], metavar="PROTOCOL[=PORT]")
    options = parser.parse_args()
    with contextlib.ExitStack() as servers:
        for listener in options.listeners:
            protocol, _, port = listener.partition("=")
            address = options.host, int(port or os.environ["PORT"])
            servers.enter_context(serve(protocol, options.name, *address, options.cert, options.key))
        print("up", os.getpid(), os.environ.get("NOTE", ""), flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
