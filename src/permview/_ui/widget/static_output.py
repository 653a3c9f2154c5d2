"""The static output beside a widget: what a saved or exported notebook shows."""

import json
import re
from html import escape
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from IPython.display import publish_display_data

from permview._results.record import Record
from permview._ui.charts.data import Picture
from permview._ui.text.tables import as_text, findings_html, tables_html
from permview._ui.widget import bundle

# With no kernel, JupyterLab puts "model not found" where the widget was.
_HIDE_DEAD_WIDGET = (
    "<style>.jp-OutputArea-child:has(+ .jp-OutputArea-child .permview-still)"
    ":has(> .lm-Panel.jp-OutputArea-output):not(:has(.permview)) { display: none }</style>"
)
_NEEDLESS = re.compile(
    r' ((class|role|aria-\w+|pointer-events)="[^"]*"|(opacity|stroke-width)="1"'
    r'|font-family="sans-serif"|font-weight="400"|text-anchor="start")'
)
"""Attributes that do nothing in an image, or that only repeat a default."""


class StaticOutput:
    """A table of the results, under a picture of them once there is one."""

    def __init__(self) -> None:
        self.name = f"permview-{uuid4().hex[:12]}"
        self._displayed = False
        self._stage: object = None
        self._svg = ""
        self.error = ""

    def show(self, results: dict[str, Record], svg: str = "") -> None:
        self._take(results, svg)
        self._send(results, update=False)
        self._displayed = True

    def refresh(self, results: dict[str, Record], svg: str = "") -> None:
        """Update the output if there is a picture, or a run has started or stopped."""
        if self._take(results, svg) and self._displayed:
            self._send(results, update=True)

    def _take(self, results: dict[str, Record], svg: str) -> bool:
        stage = [
            (
                each.status,
                each.first.metric,
                each.status != "running" and hash(each.first.importances.tobytes()),
            )
            for each in results.values()
        ]
        changed = stage != self._stage or svg not in ("", self._svg)
        if changed:
            self._stage, self._svg = stage, svg
        return changed

    def _send(self, results: dict[str, Record], update: bool) -> None:
        body = _HIDE_DEAD_WIDGET + (self.error and f"<pre>{escape(self.error)}</pre>")
        body += _html(results, self._svg)
        data = {
            "text/html": f'<div class="permview-still {self.name}">{body}</div>',
            "text/plain": f"{self.error}\n{labelled_text(results)}".lstrip(),
        }
        publish_display_data(data, transient={"display_id": self.name}, update=update)


def labelled_text(results: dict[str, Record]) -> str:
    return "\n\n".join(f"{label}\n{as_text(each)}".lstrip() for label, each in results.items())


def draw(picture: Picture) -> str:
    """The picture as SVG, if vl-convert is installed.

    vl-convert blocks all threads for up to two seconds, so this is used only without a browser.
    """
    try:
        import vl_convert
    except ImportError:
        return ""
    spec: dict[str, Any] = json.loads(bundle.read("charts.json"))["importances"]
    values = dict(picture["params"])
    for param in spec["params"]:
        if param["name"] in values:
            param["value"] = values[param["name"]]
    spec["title"]["subtitle"] = picture["captions"]
    return vl_convert.vegalite_to_svg(spec | {"data": {"values": picture["rows"]}})


def _html(results: dict[str, Record], svg: str) -> str:
    title = next(iter(results.values())).method.title
    if any(result.status == "running" for result in results.values()):
        return f"<p>{title}: running…</p>"
    html = "".join(tables_html(result, label) for label, result in results.items())
    if svg:
        image = f'<img alt="{title}" style="max-width:100%" src="{_data_url(svg)}">'
        html = f"{image}<details><summary>Table</summary>{html}</details>"
    return html + (findings_html(results[""]) if "" in results else "")


def _data_url(svg: str) -> str:
    """The SVG as a data URL without double quotes, shortened because notebooks save it."""

    def shrink(tag: re.Match[str]) -> str:
        bare = _NEEDLESS.sub("", tag[0]).replace("<svg ", '<svg font-family="sans-serif" ')
        short = re.sub(r"(\d\d\.\d|\.\d\d)\d+", r"\1", bare)
        return short.replace("'", "&apos;").replace('"', "'")

    return "data:image/svg+xml," + quote(re.sub(r"<[^>]*>", shrink, svg), safe=" <>/=':;,()")
