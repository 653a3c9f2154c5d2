"""The static output beside a widget: what a saved or exported notebook shows."""

import json
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from uuid import uuid4

from IPython.display import publish_display_data

from permview._view.document import Document
from permview._view.figures import as_svg, with_params
from permview._view.render import as_text, template
from permview._widget import bundle
from permview._widget.messages import Controls

_SECONDS_BETWEEN = 1.0
"""How often the output is updated during a run."""
_UNFINISHED = (
    "Unfinished: these are the numbers so far. If the run is still going, the live chart returns "
    "once no cell is running. To see it sooner, interrupt the kernel."
)


class Moment(NamedTuple):
    """A widget as it stands."""

    stage: str
    controls: Controls
    document: Callable[[], Document]
    """Called only if the output is sent."""

    @property
    def note(self) -> str:
        notes = {"running": _UNFINISHED, "done": ""}
        return notes.get(self.controls["status"], self.controls["note"])


class StaticOutput:
    """A widget's document, under its picture once there is one."""

    def __init__(self, on_update: Callable[[dict[str, str]], None]) -> None:
        """`on_update` gets each update too: a reloaded page no longer hears the usual ones."""
        self.name = f"permview-{uuid4().hex[:12]}"
        self.data: dict[str, str] = {}
        """What is shown, by MIME type. It is empty while the output is not displayed."""
        self._on_update = on_update
        self._display_id = self.name
        self._stage = self._svg = ""
        self._words = ("", "")
        self._due = 0.0

    def show(self, moment: Moment, svg: str = "") -> None:
        self._take(moment, svg)
        self._send(moment, update=False)

    def keep(self, moment: Moment) -> None:
        """Start keeping `data` current, for a page that displays it by itself."""
        self._take(moment, "")
        self._send(moment, update=True)

    def refresh(self, moment: Moment, svg: str = "") -> None:
        """Update the output if it has changed. During a run, that is once a second at most."""
        if self._take(moment, svg) and self.data:
            self._send(moment, update=True)
            self._on_update(self.data)

    def withdraw(self) -> None:
        """Empty the output for good. `show` can make another."""
        transient = {"display_id": self._display_id}
        publish_display_data({"text/plain": ""}, transient=transient, update=True)
        self._display_id, self.data = uuid4().hex, {}

    def _take(self, moment: Moment, svg: str) -> bool:
        """Whether the output must be sent again. A picture is kept until the stage changes."""
        stage, words = moment.stage, (moment.controls["error"], moment.note)
        due = moment.controls["status"] == "running" and time.monotonic() >= self._due
        changed = due or (stage, words) != (self._stage, self._words) or svg not in ("", self._svg)
        self._svg = svg or (self._svg if stage == self._stage else "")
        self._stage, self._words = stage, words
        return changed

    def _send(self, moment: Moment, update: bool) -> None:
        document, (error, note) = moment.document(), self._words
        values = {"document": document, "svg": self._svg, "error": error, "note": note}
        self.data = {
            "text/html": template("static_output.html", name=self.name, **values),
            "text/plain": "\n".join(filter(None, [error, note, as_text(document)])),
        }
        publish_display_data(self.data, transient={"display_id": self._display_id}, update=update)
        self._due = time.monotonic() + _SECONDS_BETWEEN


def draw(picture: Mapping[str, Any]) -> str:
    """The picture as SVG, for when there is no browser to draw it."""
    spec = with_params(json.loads(bundle.read("charts.json"))[picture["chart"]], picture["params"])
    spec["title"]["subtitle"] = picture["captions"]
    return as_svg(spec | {"data": {"values": picture["rows"]}})
