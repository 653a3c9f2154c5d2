"""The static output beside a widget: what a saved or exported notebook shows."""

import json
import re
import time
from collections.abc import Callable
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
_SECONDS_BETWEEN = 1.0
"""How often the output is updated during a run."""
_UNFINISHED = (
    "Unfinished: these are the numbers so far. If the run is still going, the live chart returns "
    "once no cell is running. To see it sooner, interrupt the kernel."
)


class StaticOutput:
    """A table of the results, under a picture of them once there is one."""

    def __init__(self, on_update: Callable[[dict[str, str]], None] = lambda _: None) -> None:
        """`on_update` gets each update too: a reloaded page no longer hears the usual ones."""
        self.name = f"permview-{uuid4().hex[:12]}"
        self.error = self.note = ""
        self.data: dict[str, str] = {}
        """What is shown, by MIME type. It is empty while the output is not displayed."""
        self._on_update = on_update
        self._display_id = self.name
        self._stage = self._svg = ""
        self._words = ("", "")
        self._due = 0.0

    def show(self, results: dict[str, Record], svg: str = "") -> None:
        self._take(results, svg)
        self._send(results, update=False)

    def refresh(self, results: dict[str, Record], svg: str = "") -> None:
        """Update the output if it has changed. During a run, that is once a second at most."""
        if self._take(results, svg) and self.data:
            self._send(results, update=True)
            self._on_update(self.data)

    def withdraw(self) -> None:
        """Empty the output for good. `show` can make another."""
        transient = {"display_id": self._display_id}
        publish_display_data({"text/plain": ""}, transient=transient, update=True)
        self._display_id, self.data = uuid4().hex, {}

    # A widget of other results than importances replaces these three.
    def stage(self, results: dict[str, Record]) -> str:
        return stage(results)

    def html(self, results: dict[str, Record], svg: str) -> str:
        return _html(results, svg)

    def text(self, results: dict[str, Record]) -> str:
        return labelled_text(results)

    def _take(self, results: dict[str, Record], svg: str) -> bool:
        now, words = self.stage(results), (self.error, self.note)
        due = _is_running(results) and time.monotonic() >= self._due
        changed = due or (now, words) != (self._stage, self._words) or svg not in ("", self._svg)
        self._svg = svg or (self._svg if now == self._stage else "")
        self._stage, self._words = now, words
        return changed

    def _send(self, results: dict[str, Record], update: bool) -> None:
        note = _UNFINISHED if _is_running(results) else self.note
        body = _HIDE_DEAD_WIDGET + (self.error and f"<pre>{escape(self.error)}</pre>")
        body += (note and f"<p>{escape(note)}</p>") + self.html(results, self._svg)
        self.data = {
            "text/html": f'<div class="permview-still {self.name}">{body}</div>',
            "text/plain": "\n".join(filter(None, [self.error, note, self.text(results)])),
        }
        publish_display_data(self.data, transient={"display_id": self._display_id}, update=update)
        self._due = time.monotonic() + _SECONDS_BETWEEN


def stage(results: dict[str, Record]) -> str:
    """It changes when a run starts, gets its first numbers or stops, and with the metric."""

    def numbers(result: Record) -> object:
        values = result.first.importances
        return bool(values.size) if result.status == "running" else (result.names, values.tobytes())

    parts = ((each.status, each.first.metric, numbers(each)) for each in results.values())
    return str(hash(tuple(parts)))


def _is_running(results: dict[str, Record]) -> bool:
    return any(result.status == "running" for result in results.values())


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
    spec: dict[str, Any] = json.loads(bundle.read("charts.json"))[
        picture.get("chart", "importances")
    ]
    values = dict(picture["params"])
    for param in spec["params"]:
        if param["name"] in values:
            param["value"] = values[param["name"]]
    spec["title"]["subtitle"] = picture["captions"]
    return vl_convert.vegalite_to_svg(spec | {"data": {"values": picture["rows"]}})


def _html(results: dict[str, Record], svg: str) -> str:
    title = next(iter(results.values())).method.title
    html = "".join(tables_html(result, label) for label, result in results.items())
    if svg:
        html = f"{image(svg, title)}<details><summary>Table</summary>{html}</details>"
    return html + (findings_html(results[""]) if "" in results else "")


def image(svg: str, title: str) -> str:
    return f'<img alt="{title}" style="max-width:100%" src="{_data_url(svg)}">'


def _data_url(svg: str) -> str:
    """The SVG as a data URL without double quotes, shortened because notebooks save it."""

    def shrink(tag: re.Match[str]) -> str:
        bare = _NEEDLESS.sub("", tag[0]).replace("<svg ", '<svg font-family="sans-serif" ')
        short = re.sub(r"(\d\d\.\d|\.\d\d)\d+", r"\1", bare)
        return short.replace("'", "&apos;").replace('"', "'")

    return "data:image/svg+xml," + quote(re.sub(r"<[^>]*>", shrink, svg), safe=" <>/=':;,()")
