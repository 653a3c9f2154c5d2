"""Debian's Firefox, driven over WebDriver BiDi, with its background networking off."""

import json
import subprocess
from contextlib import closing, contextmanager, suppress
from itertools import count

import websocket

from tests.browser.harness import PATIENCE, wait_until

_PREFERENCES = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.startup.page": 0,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,  # whatever is left cannot find a host
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "toolkit.telemetry.enabled": False,
}


@contextmanager
def firefox(program, profile):
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});" for k, v in _PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", profile, "about:blank"]
    with (profile / "firefox.log").open("w") as log:
        process = subprocess.Popen([*command, "--remote-debugging-port=0"], stdout=log, stderr=log)

    def port():
        with suppress(OSError, ValueError):
            return json.loads((profile / "WebDriverBiDiServer.json").read_text())["ws_port"]

    try:
        address = f"ws://127.0.0.1:{wait_until(port, 'Firefox to start')}/session"
        options = {"suppress_origin": True, "http_no_proxy": ["127.0.0.1"]}
        with closing(websocket.create_connection(address, PATIENCE, **options)) as socket:
            yield Tab(socket)
    finally:
        process.terminate()
        process.wait(PATIENCE)


class Tab:
    def __init__(self, socket):
        self._socket, self._ids = socket, count()
        self._call("session.new", capabilities={})
        self._context = self._call("browsingContext.getTree")["contexts"][0]["context"]

    def open(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="interactive")

    def evaluate(self, expression):
        """The value of an expression, if it is a number, a string or a boolean."""
        target = {"context": self._context}
        reply = self._call(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        assert reply["type"] == "success", reply
        return reply["result"].get("value")

    def until(self, expression):
        wait_until(lambda: self.evaluate(f"Boolean({expression})"), expression)

    def click(self, selector):
        """With the mouse, in the middle of the element."""
        element = f"document.querySelector({selector!r})"
        self.evaluate(f"{element}.scrollIntoView({{ block: 'center' }})")
        box = json.loads(self.evaluate(f"JSON.stringify({element}.getBoundingClientRect())"))
        x, y = int(box["x"] + box["width"] / 2), int(box["y"] + box["height"] / 2)
        steps = [{"type": "pointerMove", "x": x, "y": y}]
        steps += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        mouse = {"type": "pointer", "id": "mouse", "actions": steps}
        self._call("input.performActions", context=self._context, actions=[mouse])

    def _call(self, method, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv())).get("id") != number:
            pass
        assert reply["type"] == "success", reply
        return reply["result"]
