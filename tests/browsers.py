"""Headless Chromium, through chromedriver, and Firefox, through its own Marionette protocol.

Neither can look up a name, and their background services are off.
"""

import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

from tests.needs import need_program

PATIENCE = 180  # seconds; only a hang gets there
_TIMEOUTS = {"script": PATIENCE * 1000}

_FIREFOX_PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "app.normandy.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.startup.page": 0,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "telemetry.fog.test.localhost_port": -1,
    "dom.ipc.processPrelaunch.enabled": False,
}
_CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
]


class Browser:
    """The few WebDriver commands that the tests use. `send` takes each under both protocols' names."""

    def __init__(self, name, send):
        self.name, self.send = name, send

    def open(self, path):
        self.send("url", "WebDriver:Navigate", url=path.as_uri())

    def run(self, script, *args):
        """Run a function's body in the page, and wait for it if it gives a promise."""
        return self.send("execute/sync", "WebDriver:ExecuteScript", script=script, args=list(args))

    def type(self, selector, text):
        """Type into a box, or choose a path in a file input."""
        found = self.send("element", "WebDriver:FindElement", using="css selector", value=selector)
        (key,) = found.values()
        self.send(f"element/{key}/value", "WebDriver:ElementSendKeys", id=key, text=str(text))

    def text(self, selector):
        return self.run("return document.querySelector(arguments[0]).innerText", selector)


def until(ready):
    deadline = time.monotonic() + PATIENCE
    while not (found := ready()):
        assert time.monotonic() < deadline, "The browser did not answer."
        time.sleep(0.1)
    return found


@contextmanager
def _running(command, log, **variables):
    home = {"HOME": str(log.parent)}
    with log.open("wb") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file, env=os.environ | home | variables)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


@contextmanager
def chromium(home):
    binary, driver = need_program("chromium", "chromium"), need_program("chromedriver", "chromium-driver")
    root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with _running([driver, "--port=0"], log := home / "log"):
        port = int(until(lambda: re.search(rb"successfully on port (\d+)", log.read_bytes()))[1])
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)

        def request(method, path, body):
            connection.request(method, path, json.dumps(body))
            response = connection.getresponse()
            value = json.load(response)["value"]
            assert response.status == 200, value["message"]
            return value

        options = {"binary": binary, "args": [*_CHROMIUM_FLAGS, *root, f"--user-data-dir={home / 'profile'}"]}
        wanted = {"capabilities": {"alwaysMatch": {"goog:chromeOptions": options, "timeouts": _TIMEOUTS}}}
        session = f"/session/{request('POST', '/session', wanted)['sessionId']}"
        try:
            yield Browser("chromium", lambda path, _, **body: request("POST", f"{session}/{path}", body))
        finally:
            request("DELETE", session, {})


@contextmanager
def firefox(home):
    binary = shutil.which("firefox") or need_program("firefox-esr", "firefox-esr")
    (profile := home / "profile").mkdir()
    lines = (f"user_pref({json.dumps(key)}, {json.dumps(to)});\n" for key, to in _FIREFOX_PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines), encoding="utf-8")
    command = [binary, "--headless", "--marionette", "--no-remote", "--profile", profile]
    # With the first, Firefox stops rather than connect to another machine.
    with _running(command, home / "log", MOZ_DISABLE_NONLOCAL_CONNECTIONS="1", MOZ_CRASHREPORTER_DISABLE="1"):
        announced = profile / "MarionetteActivePort"
        port = int(until(lambda: announced.exists() and announced.read_bytes()))
        with socket.create_connection(("127.0.0.1", port), PATIENCE) as link, link.makefile("rb") as replies:

            def receive():
                size = b""
                while (byte := replies.read(1)) not in (b":", b""):
                    size += byte
                return json.loads(replies.read(int(size)))

            def send(_, name, **parameters):
                message = json.dumps([0, 1, name, parameters]).encode()
                link.sendall(b"%d:%s" % (len(message), message))
                _, _, error, result = receive()
                assert not error, error["message"]
                return result and result.get("value")

            receive()  # its greeting
            send("", "WebDriver:NewSession")
            send("", "WebDriver:SetTimeouts", **_TIMEOUTS)
            yield Browser("firefox", send)
