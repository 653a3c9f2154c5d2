"""Hosts other than JupyterLab, and the paths taken on hosts that cannot run here."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import textwrap
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from tests.browser import harness
from tests.browser.firefox import firefox
from tests.browser.harness import COLAB, PYTHON, wait_until, write_notebook
from tests.browser.lab import Lab, Widget

SCRIPTS = Path(os.environ.get("PERMVIEW_TEST_SCRIPTS", Path(sys.prefix) / "scripts"))
"""The npm packages that an exported page loads from CDNs. `make test-hosts` puts them there."""
CDN = {
    r"/require\.js/[^/]+/require\.min\.js$": ("requirejs", "require.js"),
    r"/html-manager@[^/]+/dist/embed-amd\.js$": (
        "jupyter-widgets-html-manager",
        "dist/embed-amd.js",
    ),
    r"/anywidget@[^/]+/dist/index\.js$": ("anywidget", "dist/index.js"),
}


def streams_and_obeys(widget):
    widget.drawn().moves()
    widget.button("Pause").click()
    widget.reaches("paused").row("income").click()
    expect(widget.root).to_contain_text("running mean")  # the kernel's answer to the selection
    widget.button("Resume").click()
    widget.reaches("running").moves()


def test_notebook_7(page, server, analysis):
    notebook = Lab(page, server, route="notebooks")
    notebook.python(analysis)
    streams_and_obeys(notebook.show("endless()"))
    notebook.shut_down()
    assert not page.blocked


def test_voila(page, tmp_path, analysis):
    write_notebook(tmp_path / "app.ipynb", analysis, "endless()")
    arguments = ["app.ipynb", "--no-browser", "--Voila.ip=127.0.0.1", "--port={port}"]
    with harness.serve(tmp_path, "voila", *arguments, "--token={token}") as server:
        page.goto(server.url(""))
        streams_and_obeys(Widget(page))
        expect(page.locator(".permview-still")).to_be_hidden()


def test_marimo_stops_the_old_run_when_a_cell_runs_again(page, tmp_path, analysis):
    (tmp_path / "analysis.py").write_text(analysis)
    app = """
        import marimo

        app = marimo.App()

        @app.cell
        def _():
            import marimo as mo
            from analysis import endless
            again, check = mo.ui.run_button(label="Again"), mo.ui.run_button(label="Check")
            made = []
            mo.hstack([again, check])
            return again, check, endless, made, mo

        @app.cell
        def _(again, endless, made):
            again.value
            made.append(endless())
            made[-1]

        @app.cell
        def _(endless):
            import analysis as a
            a.named(["blocking", "run"], background=False)

        @app.cell
        def _(check, made, mo):
            check.value
            mo.plain_text(f"running: {[w.snapshot.status == 'running' for w in made]}")
    """
    (tmp_path / "app.py").write_text(textwrap.dedent(app))
    arguments = ["run", "app.py", "--headless", "--host=127.0.0.1", "--port={port}", "--no-token"]
    with harness.serve(tmp_path, "marimo", *arguments) as server:
        page.goto(server.url(""))
        streams_and_obeys(Widget(page))
        Widget(page, 1).reaches("done").shows(["blocking", "run"])
        page.get_by_role("button", name="Again").click()

        def only_the_new_one_runs():
            page.get_by_role("button", name="Check").click()
            return page.get_by_text("running: [False, True]").count()

        wait_until(only_the_new_one_runs, "the old run to stop")
        Widget(page).drawn().moves()


def test_marimos_export_saves_a_finished_run_and_keeps_the_notebooks_print(tmp_path):
    app = """
        import marimo

        app = marimo.App()

        @app.cell
        def _():
            import builtins, pathlib, time, permview

            def slow(X):
                time.sleep(0.02)
                return X.a & X.b

            X, y = permview.datasets.make_gate("and")
            w = permview.explain(slow, X, y, n_repeats=50, engine="plain")
            pathlib.Path("seen").write_text(f"{w.snapshot.status} {print is builtins.print}")
            w
    """
    (tmp_path / "app.py").write_text(textwrap.dedent(app))
    command = [PYTHON, "-m", "marimo", "export", "html", "app.py", "--output=app.html"]
    subprocess.run(command, cwd=tmp_path, env=harness.environment(tmp_path), check=True)
    assert (tmp_path / "seen").read_text() == "done True"
    saved = re.findall(r'"status": ?"(running|paused|done)"', (tmp_path / "app.html").read_text())
    assert saved[-1:] == ["done"]


@pytest.fixture(scope="module")
def exported(tmp_path_factory, analysis):
    """A notebook of ten widgets that nbconvert has run, and then turned into a page."""
    folder = tmp_path_factory.mktemp("exported")
    cells = ["permview.explain(forest, X, y)"] + ["named(list('abcdefghijklmnopqrstuvwxyz'))"] * 9
    write_notebook(folder / "report.ipynb", analysis, *cells)
    for arguments in (["--execute", "--inplace"], ["--to=html"]):
        command = [PYTHON, "-m", "nbconvert", *arguments, "report.ipynb"]
        subprocess.run(command, cwd=folder, env=harness.environment(folder), check=True)
    return folder


def test_nbconvert_runs_to_the_end_stays_small_and_shows_offline(page, exported):
    assert (exported / "report.ipynb").stat().st_size < 1_000_000

    (saved,) = nbformat.read(exported / "report.ipynb", 4).metadata.widgets.values()
    states = [model["state"].get("_state") for model in saved["state"].values()]
    assert [state["controls"]["status"] for state in states if state] == ["done"] * 10

    page.goto((exported / "report.html").as_uri())
    expect(page.locator("body")).not_to_contain_text("permview widget")
    still = page.locator(".permview-still").first
    expect(still.locator("img")).to_be_visible()
    assert still.locator("img").evaluate("img => img.naturalWidth") > 500
    still.get_by_text("Table").click()
    expect(still.get_by_role("row", name="branch_rating")).to_contain_text("harms")


def test_an_exported_page_that_gets_its_scripts_shows_each_chart_once(page, exported, missing):
    for address, (package, path) in CDN.items():
        packed = next(SCRIPTS.glob(f"{package}-*.tgz"), None) or missing(f"npm pack {package}")
        with tarfile.open(packed) as archive:
            script = archive.extractfile(f"package/{path}").read()
        answer = {"body": script, "content_type": "text/javascript; charset=utf-8"}
        page.route(re.compile(address), lambda route, _, answer=answer: route.fulfill(**answer))
    page.goto((exported / "report.html").as_uri())
    expect(page.locator(".permview")).to_have_count(10)
    widget = Widget(page).drawn().reaches("done")
    assert widget.names()[0] == "income"
    expect(page.locator(".permview-still:visible")).to_have_count(0)
    expect(widget.button("More")).to_have_count(0)  # there is no kernel to ask
    assert not [error for error in page.errors if "blob:" in error]


def show_as_on_another_host(lab, mark, unmark, code="endless()"):
    """Give the real kernel the mark by which a host is recognised, for one call."""
    lab.python("import sys; named(['a', 'b']).result()")  # nothing is first imported in disguise
    return lab.show(f"{mark}\ntry:\n    w = {code}\nfinally:\n    {unmark}\nw")


def test_with_colabs_packages_and_its_way_of_naming_cells(page, tmp_path, analysis, missing):
    if not COLAB.exists():
        missing("Colab's packages are not installed; `make test` installs them")
    extensions = tmp_path / ".home/path/labextensions"  # the old anywidget in the page too
    shutil.copytree(COLAB / "share/jupyter/labextensions", extensions)
    with harness.jupyter(tmp_path) as server:
        lab = Lab(page, server, "colab")
        lab.python(analysis + "type(get_ipython().kernel).__module__ = 'google.colab._kernel'")
        versions = "anywidget.__version__, ipywidgets.__version__"
        assert lab.python("import anywidget, ipywidgets", f"({versions})") == ("0.9.21", "7.7.1")
        streams_and_obeys(lab.show("w = endless(); w"))
        assert lab.python(value="(w._state['poll'], w._carrier)") == (True, None)
        lab.python("w.close(); made = []")
        for _ in range(2):
            lab.python("made.append(endless())", metadata={"colab": {"cell_id": "a"}})
        assert lab.python(value="[w.snapshot.status for w in made]") == ["partial", "running"]
        lab.python("made[1].close()")
        lab.show("permview.explain(forest, X, y, n_repeats=3)").reaches("done")
        lab.saves(2, "<img", "income")


def test_firefox(server, tmp_path, analysis, missing):
    program = shutil.which("firefox-esr") or missing("firefox-esr is not on PATH")
    write_notebook(server.folder / "firefox.ipynb", f"{analysis}endless()")
    session = "window.jupyterapp?.shell.currentWidget?.sessionContext"
    with firefox(program, tmp_path) as tab:
        tab.open(server.url("notebooks/firefox.ipynb"))
        tab.until(f"{session}?.session?.kernel?.status == 'idle'")
        tab.evaluate("void window.jupyterapp.commands.execute('notebook:run-all-cells')")
        tab.until("document.querySelector('.permview .bars_marks > *')?.getBBox().width > 50")
        tab.click(".pv-pause")
        tab.until("document.querySelector('.permview[data-status=paused]')")
        tab.click(".permview [role=option]")
        tab.until("document.querySelector('.pv-detail').innerText.includes('running mean')")
        tab.until("document.querySelector('.permview-still img')?.naturalWidth > 500")
        assert not tab.evaluate("document.querySelector('.permview-still').checkVisibility()")
        tab.evaluate(f"{session}.shutdown()")


def forget_the_front_end(lab):
    lab.page.evaluate("""() => {
        for (const key of Object.getOwnPropertySymbols(window))
            if (key.description.startsWith("permview")) delete window[key];
    }""")


def test_a_page_that_lacks_the_shared_front_end_asks_the_kernel(lab):
    lab.python("w = named(['a', 'b']); w.result(); w._carrier.close()")
    forget_the_front_end(lab)
    lab.show("w").shows(["a", "b"])


def test_in_vs_code_a_widget_carries_its_own_front_end(lab):
    marks = "__vsc_ipynb_file__ = 'a'", "del __vsc_ipynb_file__"
    forget_the_front_end(lab)
    streams_and_obeys(show_as_on_another_host(lab, *marks))
    assert lab.python(value="w._carrier") is None


def test_without_threads_as_in_jupyterlite_a_run_blocks(lab):
    marks = "real, sys.platform = sys.platform, 'emscripten'", "sys.platform = real"
    show_as_on_another_host(lab, *marks, "named(['a', 'b', 'c']); status = w.snapshot.status")
    assert lab.python(value="status") == "done"
    expect(lab.cell(1).locator(".permview-still")).to_be_attached()
    expect(lab.cell(1).locator(".permview")).to_have_count(1)
    Widget(lab.cell(1)).button("More").click()
    expect(Widget(lab.cell(1)).status).to_have_text("Done · 23 repeats")
