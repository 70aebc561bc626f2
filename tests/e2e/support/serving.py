"""What the stand-ins that live in the test's own process share."""

import socketserver
import threading
from typing import Self


class Serving:
    """Runs a server on a thread, from now until the end of its `with` block."""

    def __init__(self, server: socketserver.BaseServer) -> None:
        self._server = server
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
