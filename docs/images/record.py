"""Records the README's pictures from the real widget: ``python -m docs.images.record``."""

import base64
import io
import tempfile
from itertools import pairwise
from pathlib import Path

from PIL import Image

from tests.browser import harness
from tests.browser.lab import Lab, Widget

HERE = Path(__file__).parent
SETUP = """
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
import permview

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
model = RandomForestClassifier(random_state=0).fit(X_train, y_train)
"""
CALL = "permview.explain(model, X_test, y_test, top=8)"
BARE_CELLS = """
.jp-cell-toolbar, .jp-Notebook-footer { display: none }
.jp-Cell { outline: none !important; border: none !important; box-shadow: none !important }
"""
# A recording leaves the mouse pointer out, so the page draws one.
POINTER = """() => {
    const arrow = document.body.appendChild(document.createElement("div"));
    arrow.style.cssText = `position: fixed; z-index: 9999; pointer-events: none;
        top: 0; left: 0; width: 12px; height: 19px; background: black;
        clip-path: path("M0 0 V16 L4 12 L7 19 L10 18 L7 11 H12 Z")`;
    addEventListener("mousemove", ({ x, y }) => (arrow.style.translate = `${x}px ${y}px`), true);
}"""


class Film:
    """Every frame that the browser paints, at the pace at which it did."""

    def __init__(self, page):
        self.page, self.frames = page, []
        self.session = page.context.new_cdp_session(page)
        self.session.on("Page.screencastFrame", self._keep)
        self.session.send("Page.startScreencast", {"format": "png"})

    def _keep(self, frame):
        self.frames.append((frame["metadata"]["timestamp"], base64.b64decode(frame["data"])))
        self.session.send("Page.screencastFrameAck", {"sessionId": frame["sessionId"]})

    def hold(self, seconds):
        self.page.wait_for_timeout(seconds * 1000)

    def point_at(self, locator):
        box = locator.bounding_box()
        self.page.mouse.move(box["x"] + box["width"] * 0.45, box["y"] + box["height"] / 2, steps=12)

    def click(self, locator, seconds=1.5):
        self.point_at(locator)
        self.page.mouse.down()
        self.page.mouse.up()
        self.hold(seconds)

    def save(self, path, clip):
        self.session.send("Page.stopScreencast")
        by_tick = {round(seconds * 12) / 12: data for seconds, data in sorted(self.frames)}
        images = [Image.open(io.BytesIO(data)).convert("RGB") for data in by_tick.values()]
        scale = images[0].width / self.page.viewport_size["width"]
        images = [image.crop([round(edge * scale) for edge in clip]) for image in images]
        durations = [1000 * (end - start) for start, end in pairwise(by_tick)] + [3000]
        first, *rest = (image.quantize(255, dither=Image.Dither.NONE) for image in images)
        first.save(path, save_all=True, append_images=rest, duration=durations, loop=0)


def screenshots(lab):
    """Saves both themes, and gives the edges of the cell with its finished widget."""
    widget = lab.show(CALL).reaches("done")
    for theme in ("dark", "light"):
        lab.theme(theme)
        box = widget.root.bounding_box()
        margins = {"x": -10, "y": -4, "width": 20, "height": 10}
        clip = {key: box[key] + margin for key, margin in margins.items()}
        lab.page.screenshot(path=HERE / f"widget-{theme}.png", clip=clip)
    top = lab.cell(1).locator(".jp-InputArea-editor").bounding_box()["y"] - 8
    lab.clear()
    return clip["x"], top, clip["x"] + clip["width"], lab.page.viewport_size["height"] - 30


def animation(lab, clip):
    lab.page.evaluate(POINTER)
    widget = Widget(lab.run(CALL))
    widget.root.wait_for()
    film = Film(lab.page)
    widget.reaches("done")
    film.hold(1.5)
    film.click(widget.rows.first)  # a set
    film.click(widget.rows.nth(1))
    film.click(widget.button("Watch one shuffle"))
    for _ in range(4):
        film.click(widget.button("Next"), 2)
    film.save(HERE / "demo.gif", clip)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        harness.chromium() as browser,
        harness.jupyter(Path(folder)) as server,
    ):
        size = {"width": 1100, "height": 1080}
        lab = Lab(harness.new_page(browser, viewport=size, device_scale_factor=1.5), server)
        lab.python(SETUP)
        lab.page.add_style_tag(content=BARE_CELLS)
        animation(lab, screenshots(lab))
