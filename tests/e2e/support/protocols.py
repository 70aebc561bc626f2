"""Real HTTP/1.1, TLS, gRPC and WebSocket clients for protocol_server.py. Each returns the name of the server that
answered. None retries, so a dropped connection is an exception."""

import asyncio
import contextlib
import http.client
import socket
import ssl
import sys
from typing import Any

from . import protocol_server
from .protocol_server import PROTOCOLS, serve
from .tls import Authority
from .wait import PATIENCE

__all__ = ["PROTOCOLS", "SERVER_COMMAND", "WebSocket", "ask", "get", "serve"]

SERVER_COMMAND = [sys.executable, protocol_server.__file__]


def get(host: str, port: int, path: str = "/", tls: ssl.SSLContext | None = None, source: str | None = None) -> str:
    """One request on a connection of its own, from the address `source`. A certificate must be for `localhost`."""
    with contextlib.closing(http.client.HTTPConnection(host, port)) as connection:
        connection.sock = socket.create_connection((host, port), PATIENCE, (source, 0) if source else None)
        if tls:
            connection.sock = tls.wrap_socket(connection.sock, server_hostname="localhost")
        connection.request("GET", path)
        reply = connection.getresponse()
        if reply.status != 200:
            raise http.client.HTTPException(f"status {reply.status}")
        return reply.read().decode()


def _call_grpc(host: str, port: int) -> str:
    import grpc

    # By default gRPC gives up a connection that has not answered for 20 s, and shares connections between channels.
    options = [("grpc.min_reconnect_backoff_ms", int(PATIENCE * 1000)), ("grpc.use_local_subchannel_pool", 1)]
    with grpc.insecure_channel(f"{host}:{port}", [*options, ("grpc.enable_http_proxy", 0)]) as channel:
        return str(channel.unary_unary("/test.Server/Name")(b"", timeout=PATIENCE).decode())


class WebSocket:
    """An open WebSocket, which is silent between calls of `ask`."""

    def __init__(self, host: str, port: int) -> None:
        import websockets

        async def connect() -> Any:
            return await websockets.connect(f"ws://{host}:{port}", open_timeout=PATIENCE, ping_interval=None)

        self._loop = asyncio.new_event_loop()
        self._connection = self._loop.run_until_complete(connect())

    def ask(self) -> str:
        self._loop.run_until_complete(self._connection.send("name?"))
        return str(self._loop.run_until_complete(asyncio.wait_for(self._connection.recv(), PATIENCE)))

    def close(self) -> None:
        self._loop.run_until_complete(self._connection.close())
        self._loop.close()


def ask(protocol: str, host: str, port: int, authority: Authority | None = None) -> str:
    """One exchange in one of PROTOCOLS. `tls` needs the `authority` of the server's certificate."""
    if protocol == "grpc":
        return _call_grpc(host, port)
    if protocol == "websocket":
        with contextlib.closing(WebSocket(host, port)) as connection:
            return connection.ask()
    return get(host, port, tls=authority.client_context() if authority and protocol == "tls" else None)
