"""Headless Chromium, driven through chromedriver's WebDriver protocol."""

import base64
import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import requests

TAB, ENTER, DOWN = "\ue004", "\ue007", "\ue015"
FLAGS = [
    "--headless",
    "--hide-scrollbars",
    "--disable-lcd-text",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]


class Browser:
    def __init__(self, port):
        self._http, self._url = requests.Session(), f"http://127.0.0.1:{port}/session"
        self._http.trust_env = False
        options = {"goog:chromeOptions": {"binary": shutil.which("chromium"), "args": FLAGS}}
        options["goog:loggingPrefs"] = {"browser": "ALL"}
        self._url += "/" + self._post("", capabilities={"alwaysMatch": options})["sessionId"]

    def open(self, file, width=1280, height=800, scheme="light", scale=1):
        size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": width < 600}
        self.devtools("Emulation.setDeviceMetricsOverride", **size)
        self.devtools("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.complaints()
        self._post("/url", url=file.as_uri())
        return self

    def value(self, expression, *arguments):
        return self._post("/execute/sync", script=f"return {expression}", args=arguments)

    def texts(self, selector):
        """Of the elements that are not hidden."""
        shown = "[...document.querySelectorAll(arguments[0])].filter(each => !each.closest('[hidden]'))"
        return [" ".join(text.split()) for text in self.value(f"{shown}.map(each => each.textContent)", selector)]

    def click(self, selector):
        (element,) = self._post("/element", using="css selector", value=selector).values()
        self._post(f"/element/{element}/click")

    def press(self, keys):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self._post("/actions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def complaints(self):
        """What the console has said since last asked, such as an error or a blocked request."""
        return [entry["message"] for entry in self._post("/se/log", type="browser")]

    def picture(self):
        return base64.b64decode(self.devtools("Page.captureScreenshot")["data"])

    def devtools(self, command, **parameters):
        return self._post("/goog/cdp/execute", cmd=command, params=parameters)

    def quit(self):
        self._http.delete(self._url, timeout=60)

    def _post(self, path, **body):
        answer = self._http.post(self._url + path, json=body, timeout=120)
        assert answer.ok, answer.text
        return answer.json()["value"]


@contextmanager
def started():
    with subprocess.Popen(["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True) as driver:
        try:
            said = (re.search(r"started successfully on port (\d+)", line) for line in driver.stdout)
            browser = Browser(next(filter(None, said))[1])
            try:
                yield browser
            finally:
                browser.quit()
        finally:
            driver.terminate()
