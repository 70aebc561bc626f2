"""Headless Chromium, which can reach nothing but loopback."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from typing import Any

from selenium import webdriver
from selenium.webdriver.chromium.remote_connection import ChromiumRemoteConnection

from .bed import Bed
from .ports import free_port

_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Browser:
    def __init__(self, driver: webdriver.Remote) -> None:
        self.driver = driver

    def evaluate(self, expression: str, *arguments: Any) -> Any:
        return self.driver.execute_script(f"return {expression}", *arguments)

    def texts(self, selector: str) -> list[str]:
        """Read in one step, as the page may change at any time."""
        return list(self.evaluate("[...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector))

    def text(self, selector: str) -> str:
        return " ".join(self.texts(selector))

    def open(self, url: str, fragment: str = "") -> None:
        self.driver.get(f"{url.rstrip('/')}/#/{fragment}")

    def go(self, fragment: str) -> None:
        """Changes the view as a link would, with no reload."""
        self.evaluate("location.hash = arguments[0]", f"#/{fragment}")

    def boxes(self, selector: str) -> list[dict[str, float]]:
        """Where each match is in the window: `left`, `right`, `top`, `bottom`, `width` and `height`."""
        script = "[...document.querySelectorAll(arguments[0])].map(e => e.getBoundingClientRect().toJSON())"
        return list(self.evaluate(script, selector))

    def style(self, selector: str, name: str) -> str:
        return str(
            self.evaluate("getComputedStyle(document.querySelector(arguments[0]))[arguments[1]]", selector, name)
        )

    def click(self, link_text: str) -> None:
        self.driver.find_element("partial link text", link_text).click()

    def press(self, *keys: str) -> None:
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def point_at(self, x: float, y: float) -> None:
        self._devtools("Input.dispatchMouseEvent", {"type": "mouseMoved", "x": x, "y": y})

    def stop_the_clock(self) -> None:
        """From now on the page's timers run only in `advance_the_clock`, so the machine's speed plays no part."""
        self._devtools("Emulation.setVirtualTimePolicy", {"policy": "pause"})

    def advance_the_clock(self, seconds: float) -> None:
        self._devtools("Emulation.setVirtualTimePolicy", {"policy": "advance", "budget": 1000 * seconds})

    def emulate(self, width: int, height: int, scheme: str) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self._devtools("Emulation.setDeviceMetricsOverride", size)
        self._devtools("Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def errors(self) -> list[str]:
        """What the console has shown since the last call: exceptions, failed requests and breaches of the policy."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]

    def screenshot(self, name: str) -> None:
        """Saves one in the folder that SCREENSHOTS names, if that is set."""
        if folder := os.environ.get("SCREENSHOTS"):
            self.driver.save_screenshot(f"{folder}/{name}.png")

    def _devtools(self, command: str, parameters: dict[str, Any]) -> None:
        self.driver.execute("executeCdpCommand", {"cmd": command, "params": parameters})


def chromium_options(bed: Bed) -> webdriver.ChromeOptions:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or "chromium"
    # Chromium does not start as root with its sandbox.
    for flag in [*_FLAGS, f"--user-data-dir={bed.dir}/profile", *(["--no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(flag)
    return options


@contextlib.contextmanager
def open_browser(bed: Bed) -> Iterator[Browser]:
    port = free_port()
    bed.start("chromedriver", "chromedriver", f"--port={port}", port=port, env={"HOME": str(bed.dir)})
    options = chromium_options(bed)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    connection = ChromiumRemoteConnection(f"http://127.0.0.1:{port}", "goog", "chrome", ignore_proxy=True)
    driver = webdriver.Remote(connection, options=options)
    try:
        browser = Browser(driver)
        browser.emulate(1440, 900, "light")
        yield browser
    finally:
        driver.quit()
