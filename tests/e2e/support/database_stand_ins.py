"""Just enough of PostgreSQL's and MongoDB's protocols, on loopback, to misbehave as the real servers do not."""

import contextlib
import socketserver
import struct
import zlib
from io import BufferedIOBase
from typing import Any

import bson

from .manifests import Json
from .ports import free_port
from .serving import Serving

OP_REPLY, OP_QUERY, OP_COMPRESSED, OP_MSG = 1, 2004, 2012, 2013


def take(stream: BufferedIOBase, size: int) -> bytes:
    if len(data := stream.read(size)) < size:
        raise ConnectionError("the client has gone")
    return data


class DatabaseStandIn(Serving):
    """Its SCRAM challenge asks for hours of hashing."""

    def __init__(self) -> None:
        self.port, self.challenges = free_port(), 0
        converse = self.converse

        class Handler(socketserver.StreamRequestHandler):
            def handle(self) -> None:
                with contextlib.suppress(OSError):
                    converse(self.rfile, self.wfile)

        server = socketserver.ThreadingTCPServer(("127.0.0.1", self.port), Handler)
        server.daemon_threads = True
        super().__init__(server)

    def converse(self, incoming: Any, outgoing: Any) -> None:
        raise NotImplementedError

    def challenge(self, client_first: bytes) -> bytes:
        self.challenges += 1
        nonce = client_first.partition(b",r=")[2]
        # libmongoc wants 28 bytes of salt.
        return b"r=%bserver,s=%b==,i=%d" % (nonce, b"A" * 38, 2**31 - 1)


class PostgresStandIn(DatabaseStandIn):
    def converse(self, incoming: Any, outgoing: Any) -> None:
        def receive() -> bytes:
            return take(incoming, int.from_bytes(take(incoming, 4)) - 4)

        def ask(code: int, data: bytes) -> bytes:
            outgoing.write(b"R" + struct.pack("!II", 8 + len(data), code) + data)
            take(incoming, 1)
            return receive()

        receive()
        ask(11, self.challenge(ask(10, b"SCRAM-SHA-256\0\0")))


class MongoStandIn(DatabaseStandIn):
    """Counts 15 documents for a client that does not log in."""

    compresses = False

    def converse(self, incoming: Any, outgoing: Any) -> None:
        while True:
            size, request_id, _, opcode = struct.unpack("<4i", take(incoming, 16))
            body = take(incoming, size - 16)
            start = body.index(b"\0", 4) + 9 if opcode == OP_QUERY else 5
            command = bson.decode_all(body[start:])[0]
            opcode, head = (OP_REPLY, struct.pack("<iqii", 0, 0, 0, 1)) if opcode == OP_QUERY else (OP_MSG, bytes(5))
            reply = head + bson.encode(self.answer(command) | {"ok": 1})
            if self.compresses and "aggregate" in command:
                opcode, reply = OP_COMPRESSED, struct.pack("<iiB", opcode, len(reply), 2) + zlib.compress(reply)
            outgoing.write(struct.pack("<4i", 16 + len(reply), 0, request_id, opcode) + reply)

    def answer(self, command: Any) -> Json:
        if "saslStart" in command:
            return {"conversationId": 1, "done": False, "payload": self.challenge(command["payload"])}
        if "aggregate" in command:
            return {"cursor": {"id": 0, "ns": "shop.jobs", "firstBatch": [{"n": 15}]}}
        return {"ismaster": True, "minWireVersion": 0, "maxWireVersion": 13, "saslSupportedMechs": ["SCRAM-SHA-256"]}
