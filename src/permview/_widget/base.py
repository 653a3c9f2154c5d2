"""The base of every widget: it keeps the browser's view and the static output current."""

import re
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, Generic, NoReturn, TypeVar

import anywidget
import pandas as pd
import traitlets
from IPython.display import display

from permview._base.lock import Lock
from permview._view.document import Document
from permview._widget import bundle, host
from permview._widget.messages import Controls, Reply, State
from permview._widget.static_output import Moment, StaticOutput, draw

Data = TypeVar("Data")

_INTERVAL = 0.1
"""The least time between two updates of a running chart, in seconds."""
_LATE = 0.3
"""How long an update that was held back waits for a newer one to replace it."""
_UNPROMPTED = ("poll", "drawn", "seen", "gone", "code", "still", "boxed")
"""The commands that the page sends by itself."""
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_FILE_CHARS = 80
_UNTRUSTED = (
    "<style>.permview-untrusted { display: none }</style>"
    '<p class="permview-untrusted"><i>This is a saved picture, without controls: a notebook that '
    "is not trusted shows none. Run this cell again to get them.</i></p>"
)
"""Shown in place of the widget. Only an untrusted notebook strips the style that hides it."""


class BaseWidget(anywidget.AnyWidget, Generic[Data]):
    """A subclass fills in the methods from `_data` to `_report`, and may extend `_obey`."""

    _question: ClassVar[str]
    """Which view in ``js/src/questions.ts`` shows it."""
    _esm = bundle.read("loader.js")
    _digest = traitlets.Unicode().tag(sync=True)
    _code = traitlets.Bytes().tag(sync=True)
    _carrier = bundle.carrier_trait()
    _state = traitlets.Dict().tag(sync=True)

    def __init__(self) -> None:
        self._host = host.detect()
        self._static = StaticOutput(lambda data: self.send({"still": data}))
        self._on_view = False
        """Whether a page has a live view of it."""
        self._cells: set[str] = set()
        """The cells that have displayed it."""
        self._refusal = ""
        self._followers: list[BaseWidget[Any]] = []
        """Other widgets that show its results."""
        self._lock = Lock()
        self._next_update = 0.0
        self._late_update: threading.Timer | None = None
        traits = bundle.traits(self._host.shares_models)
        super().__init__(_state=self._current_state(self._data()), **traits)
        self.on_msg(BaseWidget._receive)

    def __reduce__(self) -> NoReturn:
        raise TypeError("A widget cannot be pickled. Pickle the results that it shows.")

    def close(self) -> None:
        """Remove the widget. Its static picture stays."""
        if self.comm is not None:
            self.layout.close()
        super().close()

    def __del__(self) -> None:
        """ipywidgets holds every open widget, so this comes after `close`, or too late for it."""

    def _data(self) -> Data:
        """What has been measured. Each update reads it once, since a thread may be changing it."""
        raise NotImplementedError

    def _controls(self, data: Data, /) -> Controls:
        raise NotImplementedError

    def _content(self, data: Data, /) -> Mapping[str, Any]:
        """The question's part of the state. It has at least the fields of `messages.Content`."""
        raise NotImplementedError

    def _stage(self, data: Data, /) -> str:
        """Text that changes whenever a saved picture would be out of date."""
        raise NotImplementedError

    def _document(self, data: Data, /) -> Document:
        """For the static output."""
        raise NotImplementedError

    def _frame(self) -> pd.DataFrame:
        """For the CSV file."""
        raise NotImplementedError

    def _report(self) -> str | None:
        raise NotImplementedError

    def _file_name(self, data: Data, /) -> str:
        """A few words on what an exported file holds. The default is the picture's title."""
        return ""

    def _presence_changed(self) -> None:
        """A first view has appeared, or the last one has gone."""

    def _ipython_display_(self) -> None:
        if self._host.audience == "prompt":
            print(self)
            return
        if self.comm is not None:
            _display_live(self)
        self._show_static()

    @contextmanager
    def _shown_meanwhile(self) -> Iterator[None]:
        """Show it while the cell is busy. After an error or an interrupt, it stays."""
        handle = _display_live(self, display_id=True)
        if handle is None:  # marimo can neither update an output nor take one back
            yield
            return
        self._show_static()
        yield
        with self._lock, suppress(AttributeError):
            handle.update({"text/plain": ""}, raw=True)
            self._static.withdraw()

    def _show_static(self) -> None:
        self._cells.add(host.cell())
        with self._lock:
            svg = draw(self._state["picture"]) if self._host.audience == "batch" else ""
            self._static.show(self._moment(self._data()), svg)

    def _changed(self, urgent: bool) -> None:
        """Pass on a change in the results, unless the last went out a moment ago."""
        would_be_lost = self._host.polls and threading.current_thread() != threading.main_thread()
        wait = self._next_update - time.monotonic()
        if not would_be_lost and (urgent or wait <= 0):
            self._publish()
        elif self._host.threads and not self._host.polls and self._late_update is None:
            # The next change may be long in coming, as when a fold's model is being fitted.
            self._late_update = timer = threading.Timer(wait + _LATE, self._publish)
            timer.daemon = True
            timer.start()
        for follower in list(self._followers):
            follower._changed(urgent)

    def _publish(self) -> None:
        with self._lock:
            timer, self._late_update = self._late_update, None
            if timer:
                timer.cancel()
            if self.comm is None or host.is_ending():  # a failure now is not the model's
                return
            started = time.monotonic()
            data = self._data()
            state = self._current_state(data)
            # In place: assigning a trait is not safe while another thread handles a message.
            self._state.update(state)
            self.send_state("_state")
            if state["picture"]["measured"]:
                # Drawing gets at most a tenth of the run's time. The first numbers never wait.
                self._next_update = started + max(_INTERVAL, 10 * (time.monotonic() - started))
            self._static.refresh(self._moment(data, state["controls"]))

    def _current_state(self, data: Data) -> dict[str, Any]:
        controls, content = self._controls(data), self._content(data)
        words = re.findall(r"[^\W_]+", self._file_name(data) or content["picture"]["title"])
        state: State = {
            "question": self._question,
            "controls": controls,
            "refusal": self._refusal,
            "still": self._static.name,
            "file": "-".join(words).lower()[:_FILE_CHARS],
            "poll": self._host.polls and controls["status"] == "running",
            "stage": self._stage(data),
            "unseen": not self._on_view,
        }
        return {**state, **content}

    def _moment(self, data: Data, controls: Controls | None = None) -> Moment:
        controls = controls or self._controls(data)
        return Moment(self._stage(data), controls, lambda: self._document(data))

    def _receive(self, command: Any, _buffers: object) -> None:
        """Errors go to the widget: raised here, they would reach no cell."""
        if command["type"] not in _UNPROMPTED:
            self.send({"heard": True})
        try:
            reply = self._obey(command)
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        if "id" in command:
            self.send({"id": command["id"], **reply})
        elif command["type"] not in _UNPROMPTED:
            self._refusal = reply.get("error", "")
            self._changed(urgent=True)
        elif command["type"] in ("poll", "seen", "gone"):
            self._publish()

    def _obey(self, command: Any) -> Reply:
        if command["type"] == "csv":
            frame = self._frame().astype(object).map(_as_text).rename(columns=_as_text)
            return {"csv": frame.to_csv(index=False, lineterminator="\r\n")}
        if command["type"] == "report":
            return {"html": str(self._report())}
        if command["type"] == "drawn":
            with self._lock:
                moment = self._moment(self._data())
                if command.get("stage") in (None, moment.stage):
                    self._static.refresh(moment, command["svg"])
        elif command["type"] in ("seen", "gone"):
            self._on_view = command["type"] == "seen"
            self._presence_changed()
        elif command["type"] == "code":
            self.send({"code": True}, [bundle.code()])
        elif command["type"] in ("still", "boxed"):
            with self._lock:
                if command["type"] == "boxed":
                    self._static.keep(self._moment(self._data()))
                self.send({"still": self._static.data})
        return {}


def _as_text(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def _display_live(widget: BaseWidget[Any], **options: Any) -> Any:
    """Display the live view alone, without the static output."""
    data, metadata = widget._repr_mimebundle_() or ({}, {})
    data["text/plain"] = ""  # an export with no widgets would print it above the static output
    if widget._host.audience == "live" and widget._host.shares_models:  # Jupyter's own front ends
        data["text/html"] = _UNTRUSTED
    return display(data, metadata=metadata, raw=True, **options)
