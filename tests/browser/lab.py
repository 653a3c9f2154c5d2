"""Drives a notebook in JupyterLab or Notebook 7, and reads a widget off the page."""

import ast
import secrets
from urllib.parse import unquote

import nbformat
from playwright.sync_api import expect

from tests.browser.harness import wait_until, write_notebook

_PANEL = "window.jupyterapp?.shell.currentWidget"
_KERNEL = f"{_PANEL}?.sessionContext?.session?.kernel"


class Lab:
    def __init__(self, page, server, kernel="python3", route="lab"):
        self.page, self.server = page, server
        self.path = server.folder / f"analysis-{secrets.token_hex(2)}.ipynb"
        write_notebook(self.path, "", kernel=kernel)
        prefix = f"lab/workspaces/{self.path.stem}/tree" if route == "lab" else route
        page.goto(server.url(f"{prefix}/{self.path.name}"))
        self.wait_for_kernel()
        if route == "lab":
            page.evaluate("window.jupyterapp.shell.collapseLeft()")

    def reload(self, wait=True):
        """A busy kernel does not answer, so do not `wait` for one."""
        self.command("docmanager:save")
        self.page.reload()
        if wait:
            self.wait_for_kernel()

    def saved(self, index):
        """Save the notebook, and give the HTML of a cell's outputs as it is on disk."""
        self.page.evaluate(f"{_PANEL}.context.save()")
        outputs = nbformat.read(self.path, 4).cells[index].outputs
        return unquote("".join(each.get("data", {}).get("text/html", "") for each in outputs))

    def saves(self, index, *texts):
        """Wait until what is saved of a cell has all these texts, and give it."""

        def ready():
            html = self.saved(index)
            return all(text in html for text in texts) and html

        return wait_until(ready, f"{texts} to be saved")

    def on_cell(self, index, command):
        self.page.evaluate(f"(index) => {{ ({_PANEL}.content).activeCellIndex = index }}", index)
        self.command(command)

    def interrupt(self):
        self.page.wait_for_function(f"Boolean({_KERNEL})")
        self.page.evaluate(f"{_KERNEL}.interrupt()")

    def restart(self):
        self.page.evaluate(f"{_KERNEL}.restart()")

    def command(self, name, **arguments):
        script = "async ([name, args]) => { await window.jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(script, [name, arguments])

    def theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name.capitalize()}")
        light = str(name == "light").lower()
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-light", light)
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def run(self, code):
        """Add a cell and start it, without waiting for its end."""
        script = f"""(source) => {{
            const notebook = {_PANEL}.content;
            const index = notebook.widgets.length;
            const cell = {{ cell_type: "code", source, metadata: {{ trusted: true }} }};
            notebook.model.sharedModel.insertCell(index, cell);
            return index;
        }}"""
        return self.rerun(self.page.evaluate(script, code))

    def rerun(self, index):
        script = f"""(index) => {{
            const notebook = {_PANEL}.content;
            notebook.activeCellIndex = index;
            notebook.deselectAll();
            window.jupyterapp.commands.execute("notebook:run-cell");
        }}"""
        self.page.evaluate(script, index)
        return self.cell(index)

    def cell(self, index):
        return self.page.locator(".jp-Notebook .jp-Cell").nth(index)

    def show(self, code):
        """Run a cell that ends in a widget, and wait for its rows."""
        return Widget(self.run(code)).drawn()

    def clear(self):
        """Leave only the first cell, which is empty."""
        model = f"{_PANEL}.content.model.sharedModel"
        self.page.evaluate(f"() => {{ {model}.deleteCellRange(1, {model}.cells.length) }}")
        self.page.mouse.move(0, 0)

    def python(self, code="", value="None", metadata=None):
        """Run `code` outside any cell, then give the literal value of the expression `value`."""
        script = f"""async ([code, value, metadata]) => {{
            const request = {{ code, user_expressions: {{ value }}, stop_on_error: false }};
            return (await {_KERNEL}.requestExecute(request, true, metadata).done).content;
        }}"""
        reply = self.page.evaluate(script, [code, f"repr({value})", metadata or {}])
        reply = reply["user_expressions"]["value"] if reply["status"] == "ok" else reply
        assert reply["status"] == "ok", "\n".join(reply.get("traceback", ["aborted"]))
        return ast.literal_eval(ast.literal_eval(reply["data"]["text/plain"]))

    def until(self, expression):
        wait_until(lambda: self.python(value=f"bool({expression})"), expression)

    def shut_down(self):
        self.page.evaluate(f"{_PANEL}.sessionContext.shutdown()")

    def wait_for_kernel(self):
        self.page.wait_for_function(f"{_KERNEL}?.connectionStatus === 'connected'")
        self.page.evaluate(f"async () => {{ await {_KERNEL}.info }}")
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)


class Widget:
    """What a person sees of one widget."""

    def __init__(self, container, index=0):
        self.root = container.locator(".permview").nth(index)
        self.rows = self.root.get_by_role("listbox").get_by_role("option")
        self.status = self.root.locator(".pv-status")

    def drawn(self):
        expect(self.marks("bars").first).to_be_attached()
        return self

    def reaches(self, status):
        expect(self.root).to_have_attribute("data-status", status)
        return self

    def marks(self, layer):
        """The SVG elements of a named layer of the chart."""
        return self.root.locator(f".{layer}_marks > *")

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def row(self, name):
        wait_until(lambda: name in self.names(), f"the row {name}")
        return self.rows.nth(self.names().index(name))

    def names(self):
        return self.rows.evaluate_all("rows => rows.map((row) => row.dataset.name)")

    def shows(self, names):
        wait_until(lambda: self.names() == list(names), f"the rows {names}")

    def shapes(self):
        return self.marks("bars").evaluate_all("bars => bars.map((bar) => bar.getAttribute('d'))")

    def moves(self, times=3):
        """Wait until the bars have changed that many times."""
        for _ in range(times):
            before = self.shapes()
            wait_until(lambda before=before: self.shapes() != before, "the bars to move")
