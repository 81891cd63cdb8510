"""Headless browsers that open local files only.

Chromium is driven over its debugging pipe, and Firefox by WebDriver BiDi on a loopback port.
"""

import base64
import json
import os
import select
import shutil
import subprocess
import time
from contextlib import contextmanager

PROGRAMS = {
    "chromium": shutil.which("chromium") or shutil.which("chromium-browser"),
    "firefox": shutil.which("firefox-esr") or shutil.which("firefox"),
}
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
]
FIREFOX_SETTINGS = {
    "ui.useOverlayScrollbars": 1,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


class ChromiumTab:
    def __init__(self, process):
        self.process, self.unread, self.events, self.session = process, b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while "id" not in (reply := self.receive()):
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 60)[0], "Chromium is silent"
            chunk = self.process.stdout.read(1 << 20)
            assert chunk, "Chromium has gone"
            self.unread += chunk
        text, _, self.unread = self.unread.partition(b"\0")
        self.events.append(message := json.loads(text))
        return message

    def open(self, path, width=1100):
        self.events.clear()
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call("Emulation.setScrollbarsHidden", hidden=True)  # as on a phone
        self.call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def run(self, script):
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def page_down(self):
        key = {"key": "PageDown", "windowsVirtualKeyCode": 34}
        self.call("Input.dispatchKeyEvent", type="rawKeyDown", **key)

    def pdf(self):
        return base64.b64decode(self.call("Page.printToPDF")["data"])

    def seen(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]

    @property
    def complaints(self):
        return self.seen("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")

    @property
    def requests(self):
        urls = [event["request"]["url"] for event in self.seen("Network.requestWillBeSent")]
        return [url for url in urls if not url.startswith("data:")]


class FirefoxTab:
    def __init__(self, connection):
        self.connection, self.events = connection, []
        self.call("session.new", capabilities={})
        self.context = self.call("browsingContext.create", type="tab")["context"]
        wanted = ["log.entryAdded", "network.beforeRequestSent"]
        self.call("session.subscribe", events=wanted, contexts=[self.context])

    def call(self, method, **params):
        self.connection.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (reply := json.loads(self.connection.recv(60)))["type"] == "event":
            self.events.append(reply)
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, path, width=1100):
        self.events.clear()
        size = {"width": width, "height": 800}
        self.call("browsingContext.setViewport", context=self.context, viewport=size)
        self.call(
            "browsingContext.navigate", context=self.context, url=path.as_uri(), wait="complete"
        )

    def run(self, script):
        target = {"context": self.context}
        reply = self.call("script.evaluate", expression=script, target=target, awaitPromise=False)
        assert reply["type"] == "success", reply
        return reply["result"].get("value")

    def page_down(self):
        presses = [{"type": kind, "value": "\ue00f"} for kind in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": presses}
        self.call("input.performActions", context=self.context, actions=[keyboard])

    def pdf(self):
        return base64.b64decode(self.call("browsingContext.print", context=self.context)["data"])

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    @property
    def complaints(self):
        return self.seen("log.entryAdded")

    @property
    def requests(self):
        urls = [event["request"]["url"] for event in self.seen("network.beforeRequestSent")]
        return [url for url in urls if not url.startswith("data:")]


@contextmanager
def chromium(profile):
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    command = [
        PROGRAMS["chromium"],
        *FLAGS,
        f"--user-data-dir={profile}",
        *["--no-sandbox"] * as_root,
    ]
    # Chromium listens on descriptor 3 and answers on 4.
    piped = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", *command]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(piped, **pipes) as process:
        try:
            yield ChromiumTab(process)
        finally:
            process.terminate()


@contextmanager
def firefox(profile):
    from websockets.sync.client import connect

    profile.mkdir()
    lines = [f'user_pref("{name}", {json.dumps(to)});' for name, to in FIREFOX_SETTINGS.items()]
    (profile / "user.js").write_text("\n".join(lines))
    command = [PROGRAMS["firefox"], "--headless", "--no-remote", "--profile", str(profile)]
    command += ["--remote-debugging-port", "0"]
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | {"HOME": str(profile)}, **silent) as process:
        try:
            address = f"ws://127.0.0.1:{_announced_port(profile, process)}/session"
            with connect(address, proxy=None, max_size=None, open_timeout=60) as connection:
                yield FirefoxTab(connection)
        finally:
            process.terminate()


def _announced_port(profile, process):
    announcement, deadline = profile / "WebDriverBiDiServer.json", time.monotonic() + 120
    while not (announcement.exists() and announcement.stat().st_size):
        assert process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
        time.sleep(0.1)
    return json.loads(announcement.read_text())["ws_port"]


BROWSERS = {"chromium": chromium, "firefox": firefox}
