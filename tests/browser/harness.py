"""Real notebook servers on loopback, and a real Chromium that can reach nothing else.

``PERMVIEW_TEST_PYTHON`` names the interpreter of the servers and their kernels, to test an
installed copy. ``PERMVIEW_TEST_CHROMIUM`` names the browser.
"""

import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import nbformat
from playwright.sync_api import expect, sync_playwright

PYTHON = os.environ.get("PERMVIEW_TEST_PYTHON", sys.executable)
IPYKERNEL_6 = Path(sys.prefix) / "ipykernel6"  # `make test` puts it there
COLAB = Path(os.environ.get("PERMVIEW_TEST_COLAB", Path(sys.prefix) / "colab"))  # likewise
PATIENCE = int(os.environ.get("PERMVIEW_TEST_PATIENCE", "90"))
"""Seconds to wait for a condition. Only a failure takes this long."""

_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
    "docmanager-extension/plugin": {"autosave": False},
}

expect.set_options(timeout=PATIENCE * 1000)


class NoChromium(Exception):
    pass


@contextmanager
def chromium():
    """The Chromium on PATH, or else one that Playwright fetches."""
    names = (os.environ.get("PERMVIEW_TEST_CHROMIUM"), "chromium", "chromium-browser")
    path = next(filter(None, map(shutil.which, filter(None, [*names, "google-chrome"]))), None)
    with sync_playwright() as playwright:
        if not path and not Path(playwright.chromium.executable_path).exists():
            install = [sys.executable, "-m", "playwright", "install", "chromium"]
            if subprocess.run(install, capture_output=True).returncode:
                raise NoChromium("no Chromium is on PATH, and Playwright could not fetch one")
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        yield browser
        browser.close()


def new_page(browser, **options):
    """A page whose outside requests are aborted. It lists them, and its uncaught errors."""
    context = browser.new_context(**{"viewport": {"width": 1280, "height": 1400}, **options})
    context.set_default_timeout(PATIENCE * 1000)
    page = context.new_page()
    page.blocked, page.errors = [], []
    outside = re.compile(r"^https?://(?!127\.0\.0\.1[:/])")
    context.route(outside, lambda route: (page.blocked.append(route.request.url), route.abort()))
    page.on("pageerror", lambda error: page.errors.append(error.stack or error.message))
    return page


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


@dataclass
class Server:
    folder: Path
    port: int
    token: str

    def url(self, path):
        return f"http://127.0.0.1:{self.port}/{path}{'&' if '?' in path else '?'}token={self.token}"


@contextmanager
def serve(folder, module, *arguments):
    """Run ``python -m module``. ``{port}`` and ``{token}`` in `arguments` are filled in."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        server = Server(folder, probe.getsockname()[1], secrets.token_hex(16))
    command = [PYTHON, "-m", module, *(each.format(**vars(server)) for each in arguments)]
    log = folder / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=environment(folder), stdout=output, stderr=output
        )

    def listening():
        assert process.poll() is None, log.read_text()
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", server.port)) == 0

    try:
        wait_until(listening, f"{module} to start")
        yield server
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        process.kill()


def jupyter(folder):
    """One server for both JupyterLab (``/lab``) and Notebook 7 (``/notebooks``)."""
    return serve(
        folder,
        "jupyterlab",
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port={port}",
        "--IdentityProvider.token={token}",
        "--LabApp.expose_app_in_browser=True",
        "--JupyterNotebookApp.expose_app_in_browser=True",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    )


def environment(folder):
    """Variables that keep a server's settings, kernels and state inside `folder`."""
    home = folder / ".home"
    for name, settings in _SETTINGS.items():
        _write(home / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings", settings)
    for name, first in {"python3": "", "old": IPYKERNEL_6, "colab": COLAB}.items():
        path = os.pathsep.join(filter(None, [str(first), os.environ.get("PYTHONPATH")]))
        variables = {"PYTHONPATH": path} if first else {}
        argv = [PYTHON, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        spec = {"argv": argv, "display_name": "Python 3", "language": "python", "env": variables}
        _write(home / f"path/kernels/{name}/kernel.json", spec)
    return os.environ | {
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTER_PATH": str(home / "path"),
        "IPYTHONDIR": str(home / "ipython"),
        "XDG_CONFIG_HOME": str(home / "xdg"),
        "XDG_STATE_HOME": str(home / "xdg"),
        "MARIMO_SKIP_UPDATE_CHECK": "1",
    }


def write_notebook(path, *cells, kernel="python3"):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code in cells])
    notebook.metadata.kernelspec = {"name": kernel, "display_name": "Python 3"}
    nbformat.write(notebook, path)


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
