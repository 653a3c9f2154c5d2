"""The widget of `select`, in JupyterLab."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.lab import Widget

SETUP = """
import threading

gate = threading.Event()

class Gated(Ridge):
    def fit(self, X, y):
        if X.shape[1] < 4:
            gate.wait(60)
        return super().fit(X, y)

rng = np.random.default_rng(0)
rows = pd.DataFrame(rng.normal(size=(200, 5)), columns=["<b>big</b>", "n1", "small", "n2", "n3"])
target = 2 * rows["<b>big</b>"] + rows.small + rng.normal(0, 0.5, 200)
"""


def test_a_selection_from_first_points_to_saved_notebook(lab):
    lab.python(SETUP)
    cell = lab.run("w = permview.select(Gated(), rows, target, cv=3); w")
    widget, keyboard = Widget(cell), lab.page.keyboard
    kept = widget.root.get_by_role("list", name="Kept features").get_by_role("listitem")
    expect(widget.marks("points")).to_have_count(2)
    expect(widget.row("3")).to_have_attribute("aria-disabled", "true")

    widget.button("Pause").click()
    lab.until("w._run._stop")
    lab.python("gate.set()")
    widget.reaches("paused")
    expect(widget.status).to_have_text("Paused · 2 of 5 sizes")
    widget.button("Resume").click()
    widget.reaches("done")
    expect(widget.marks("points")).to_have_count(5)
    expect(kept).to_have_text(["<b>big</b>", "small"])
    ring, option = widget.marks("ring").bounding_box(), widget.row("2").bounding_box()
    assert option["x"] < ring["x"] < option["x"] + option["width"]

    code = widget.root.get_by_text("chosen.prune(model)")
    expect(code).to_have_count(0)
    widget.row("5").click()
    expect(code).to_contain_text("chosen = w.result().at(5)")
    expect(kept).to_have_count(5)
    lab.until("w.result().features == list(rows)")
    keyboard.press("ArrowLeft")
    lab.until("len(w.result().features) == 4")
    keyboard.press("Escape")
    lab.until("len(w.result().features) == 2")
    keyboard.press("Home")
    lab.until("w.result().features == ['<b>big</b>']")
    expect(widget.row("1")).to_be_focused()
    assert not Axe().run(lab.page, context=".permview").response["violations"]

    saved = cell.locator(".permview-still")
    expect(saved).to_contain_text("Keep 1 of 5 features, as you chose: <b>big</b>.")
    expect(saved.locator("img")).to_be_attached()
    expect(saved).to_be_hidden()
    widget.button("Export").click()
    with lab.page.expect_download() as download:
        widget.button("SVG").click()
    assert "Number of features" in download.value.path().read_text()
    widget.button("Back to the marked size").click()
    lab.until("len(w.result().features) == 2")
