"""A real gRPC server that speaks KEDA's external scaler protocol."""

import contextlib
import functools
import queue
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Self

import pytest

from ..manifests import Json
from ..ports import free_port
from ..tls import Authority

# Fields are numbered in this order.
_MESSAGES = {
    "Entry": ["string key", "string value"],
    "Ref": ["string name", "string namespace", "Entry[] scalerMetadata"],
    "Active": ["bool result"],
    "Spec": ["string metricName", "int64 targetSize", "double targetSizeFloat"],
    "Specs": ["Spec[] metricSpecs"],
    "Request": ["Ref scaledObjectRef", "string metricName"],
    "Value": ["string metricName", "int64 metricValue", "double metricValueFloat"],
    "Values": ["Value[] metricValues"],
}


@functools.cache
def _message_types() -> dict[str, Any]:
    from google.protobuf import descriptor_pb2, message_factory

    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="scaler.proto", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, (kind, field_name) in enumerate(map(str.split, fields), 1):
            label = kinds.LABEL_REPEATED if kind.endswith("[]") else kinds.LABEL_OPTIONAL
            added = message.field.add(name=field_name, number=number, label=label)
            if kind[0].isupper():
                added.type, added.type_name = kinds.TYPE_MESSAGE, kind.removesuffix("[]")
            else:
                added.type = getattr(kinds, f"TYPE_{kind.upper()}")
    return dict(message_factory.GetMessages([file]))


def _metadata(ref: Any) -> dict[str, str]:
    return {entry.key: entry.value for entry in ref.scalerMetadata}


@dataclass
class Work:
    """What the scaler says of one queue. `values` are by the metric name that is asked for."""

    specs: list[Json] = field(default_factory=lambda: [{"metricName": "jobs", "targetSize": 5}])
    values: dict[str, list[Json]] = field(default_factory=lambda: {"jobs": [{}]})
    pushes: queue.Queue[bool] = field(default_factory=queue.Queue)
    asked_by: tuple[str, str, dict[str, str]] | None = None


class ExternalScaler:
    """`fault` is called with the context of each unary call. With an `authority`, the server speaks TLS."""

    def __init__(self, authority: Authority | None = None, mutual: bool = False) -> None:
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.queues: dict[str, Work] = defaultdict(Work)
        self.fault: Callable[[Any], object] | None = None
        self.peers: set[str] = set()
        self.streams: list[Any] = []
        self._authority, self._mutual = authority, mutual
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        import grpc  # Here, so that other tests do not load it.

        def method(kind: Any, function: Any, request: str) -> Any:
            return kind(function, _message_types()[request].FromString, lambda reply: reply.SerializeToString())

        methods = {
            "IsActive": method(grpc.unary_unary_rpc_method_handler, self._is_active, "Ref"),
            "GetMetricSpec": method(grpc.unary_unary_rpc_method_handler, self._specs, "Ref"),
            "GetMetrics": method(grpc.unary_unary_rpc_method_handler, self._values, "Request"),
            "StreamIsActive": method(grpc.unary_stream_rpc_method_handler, self._stream, "Ref"),
        }
        service = grpc.method_handlers_generic_handler("externalscaler.ExternalScaler", methods)
        self._server = grpc.server(ThreadPoolExecutor(32), [service])
        if self._authority:
            pair = self._authority.server()
            identity = [(pair.key.read_bytes(), pair.cert.read_bytes())]
            credentials = grpc.ssl_server_credentials(identity, self._authority.cert.read_bytes(), self._mutual)
            self._server.add_secure_port(self.address, credentials)
        else:
            self._server.add_insecure_port(self.address)
        self._server.start()

    def stop(self) -> None:
        self._server.stop(None).wait()

    def fill(self, name: str, count: int) -> None:
        """Also tells an external-push trigger."""
        self.queues[name].values = {"jobs": [{"metricValue": count}]}
        self.queues[name].pushes.put(count > 0)

    def trigger(self, name: str, kind: str = "external", **metadata: str) -> Json:
        """At 5 items a replica."""
        return {"type": kind, "metadata": {"scalerAddress": self.address, "queue": name} | metadata}

    @staticmethod
    def hang(context: Any) -> None:
        ended = threading.Event()
        if context.add_callback(ended.set):
            ended.wait()

    def _work(self, ref: Any, context: Any) -> Work:
        self.peers.add(context.peer())
        if fault := self.fault:
            fault(context)
        work = self.queues[_metadata(ref)["queue"]]
        work.asked_by = (ref.namespace, ref.name, _metadata(ref))
        return work

    def _is_active(self, ref: Any, context: Any) -> Any:
        values = self._work(ref, context).values.values()
        return _message_types()["Active"](result=any(any(item.values()) for items in values for item in items))

    def _specs(self, ref: Any, context: Any) -> Any:
        return _message_types()["Specs"](metricSpecs=self._work(ref, context).specs)

    def _values(self, request: Any, context: Any) -> Any:
        values = self._work(request.scaledObjectRef, context).values
        return _message_types()["Values"](metricValues=values.get(request.metricName, []))

    def _stream(self, ref: Any, context: Any) -> Iterator[Any]:
        self.streams.append(context)
        pushes = self.queues[_metadata(ref)["queue"]].pushes
        while context.is_active():
            with contextlib.suppress(queue.Empty):
                yield _message_types()["Active"](result=pushes.get(timeout=0.2))


@pytest.fixture
def external_scaler() -> Iterator[ExternalScaler]:
    with ExternalScaler() as scaler:
        yield scaler
