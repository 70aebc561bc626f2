"""Waiting for outcomes. Deadlines are generous, because tests assert what happens and not how fast."""

import http.client
import time
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
PATIENCE = 60.0
NOT_YET = (OSError, http.client.HTTPException)


def until(check: Callable[[], T | None], what: str, within: float = PATIENCE) -> T:
    """The first true result of `check`. A refused connection or request counts as false."""
    __tracebackhide__ = True
    deadline = time.monotonic() + within
    while True:
        cause = ""
        try:
            if result := check():
                return result
        except NOT_YET as error:
            cause = f": {error!r}"
        if time.monotonic() > deadline:
            raise AssertionError(f"no {what} within {within:g} s{cause}")
        time.sleep(0.2)


def reaches(expected: Any, read: Callable[[], Any], within: float = PATIENCE) -> None:
    __tracebackhide__ = True
    deadline = time.monotonic() + within
    while True:
        try:
            seen = read()
        except NOT_YET as error:
            seen = error
        if seen == expected:
            return
        if time.monotonic() > deadline:
            raise AssertionError(f"expected {expected!r} within {within:g} s, saw {seen!r}")
        time.sleep(0.2)


def stays(expected: Any, read: Callable[[], Any], seconds: float = 3) -> None:
    __tracebackhide__ = True
    deadline = time.monotonic() + seconds
    while (seen := read()) == expected:
        if time.monotonic() > deadline:
            return
        time.sleep(0.2)
    raise AssertionError(f"expected to stay at {expected!r}, saw {seen!r}")
