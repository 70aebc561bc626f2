"""Clients that work in the background of a test."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Self, TypeVar

from ..wait import until

T = TypeVar("T")


def in_background(work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class Traffic:
    """Makes one request after another until the end of its `with` block, with `pause()` seconds between them."""

    def __init__(self, request: Callable[[], object], pause: Callable[[], float] = lambda: 0.05) -> None:
        self.answered = 0
        self.failures: list[str] = []
        self._request, self._pause = request, pause
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def wait_for_more(self, count: int = 20) -> None:
        goal = self.answered + count
        until(lambda: self.failures or self.answered >= goal, f"{count} more answers")

    def _run(self) -> None:
        while not self._stop.wait(self._pause()):
            try:
                self._request()
                self.answered += 1
            except Exception as error:
                self.failures.append(repr(error))
