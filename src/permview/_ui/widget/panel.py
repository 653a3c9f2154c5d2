"""What both widgets do: keep the browser's view of some Results current."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import anywidget
import traitlets
from IPython.display import display

from permview._base.errors import nearest
from permview._results.record import Record
from permview._ui.charts.picture import picture
from permview._ui.charts.view import Sort, View
from permview._ui.text.words import metric_name
from permview._ui.widget import bundle, host
from permview._ui.widget.details import trace
from permview._ui.widget.export import as_csv, as_report
from permview._ui.widget.messages import Advice, Choices, Command, Controls, Reply, State
from permview._ui.widget.static_output import StaticOutput, draw

_INTERVAL = 0.1
"""The least time between two updates of a running chart, in seconds."""
_LATE = 0.3
"""How long an update that was held back waits for a newer one to replace it."""
_UNPROMPTED = ("poll", "drawn", "seen", "gone", "code", "still")
"""The commands that the page sends by itself."""


class Panel(anywidget.AnyWidget):
    selected = traitlets.List(traitlets.Unicode(), help="The selected features.").tag(sync=True)

    _output_kind = StaticOutput
    _esm = bundle.read("loader.js")
    _digest = traitlets.Unicode().tag(sync=True)
    _code = traitlets.Bytes().tag(sync=True)
    _carrier = bundle.carrier_trait()
    _state = traitlets.Dict().tag(sync=True)

    def __init__(self, top: int) -> None:
        self._host = host.detect()
        self._view = View(top=top)
        self._static = self._output_kind(lambda data: self.send({"still": data}))
        self._on_view = False
        """Whether a page has a live view of it."""
        self._cells: set[str] = set()
        """The cells that have displayed it."""
        self._refusal = ""
        self._watchers: list[Callable[[bool], None]] = []
        self._lock = threading.RLock()
        self._next_update = 0.0
        self._late_update: threading.Timer | None = None
        traits = bundle.traits(self._host.shares_models)
        super().__init__(_state=self._current_state(self._results()), **traits)
        self.on_msg(Panel._receive)

    def close(self) -> None:
        """Remove the widget. Its static picture stays."""
        if self.comm is not None:
            self.layout.close()
        super().close()

    def __del__(self) -> None:
        """ipywidgets holds every open widget, so this comes after `close`, or too late for it."""

    def __repr__(self) -> str:
        return self._static.text(self._results())

    def _results(self) -> dict[str, Record]:
        """What to draw, by label. A lone result has the label ``""``."""
        raise NotImplementedError

    def _controls(self, results: dict[str, Record]) -> Controls:
        raise NotImplementedError

    def _findings(self, results: dict[str, Record]) -> list[Advice]:
        return []

    def _apart(self, results: dict[str, Record]) -> dict[str, float]:
        """For each group, the sum of its members' single importances."""
        return {}

    def _presence_changed(self) -> None:
        """A first view has appeared, or the last one has gone."""

    @property
    def _is_watched(self) -> bool:
        """Whether it is on view, by itself or in a comparison."""
        return self._on_view or self._is_followed

    @property
    def _is_followed(self) -> bool:
        followers = [getattr(watcher, "__self__", None) for watcher in self._watchers]
        return any(isinstance(each, Panel) and each._on_view for each in followers)

    def _ipython_display_(self) -> None:
        if self._host.audience == "prompt":
            print(self)
            return
        if self.comm is not None:
            display_live(self)
        self._show_static()

    @contextmanager
    def _shown_meanwhile(self) -> Iterator[None]:
        """Show it while the cell is busy. After an error or an interrupt, it stays."""
        handle = display_live(self, display_id=True)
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
            self._static.show(self._in_metric(self._results()), svg)

    @traitlets.validate("selected")
    def _known_features(self, proposal: Any) -> list[str]:
        names = [name for result in self._results().values() for name in result.names]
        for name in set(proposal["value"]).difference(names, self.selected):
            raise ValueError(f"selected: there is no feature {name!r}. {nearest(name, names)}")
        return [name for name in dict.fromkeys(proposal["value"]) if name in names]

    @traitlets.observe("selected")
    def _selection_changed(self, _: Any) -> None:
        self._publish()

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
        for watcher in list(self._watchers):
            watcher(urgent)

    def _publish(self) -> None:
        with self._lock:
            timer, self._late_update = self._late_update, None
            if timer:
                timer.cancel()
            if self.comm is None or host.is_ending():  # a failure now is not the model's
                return
            started = time.monotonic()
            results = self._results()
            # In place: assigning a trait is not safe while another thread handles a message.
            self._state.update(self._current_state(results))
            self.send_state("_state")
            if self._has_numbers():
                # Drawing gets at most a tenth of the run's time. First bars never wait.
                self._next_update = started + max(_INTERVAL, 10 * (time.monotonic() - started))
            self._static.refresh(self._in_metric(results))

    def _has_numbers(self) -> bool:
        return any(bar["text"] for row in self._state["picture"]["rows"] for bar in row["bars"])

    def _current_state(self, results: dict[str, Record]) -> State:
        shown, controls = self._in_metric(results), self._controls(results)
        running, apart = controls["status"] == "running", self._apart(shown)
        self._static.error = controls["error"]
        self._static.note = "" if controls["status"] == "done" else controls.get("note", "")
        controls["error"] = self._refusal or controls["error"]
        unsearched = None
        if self._view.query and not running:
            unsearched = picture(shown, replace(self._view, query=""), self.selected, apart)
        return {
            "picture": picture(shown, self._view, self.selected, apart),
            "controls": controls,
            "choices": self._choices(results),
            "findings": self._findings(shown),
            "trace": trace(shown[""], self.selected[-1]) if self.selected and "" in shown else None,
            "still": self._static.name,
            "poll": self._host.polls and running,
            "stage": self._static.stage(shown),
            "unsearched": unsearched,
            "unseen": not self._on_view,
        }

    def _in_metric(self, results: dict[str, Record]) -> dict[str, Record]:
        metric = self._view.metric or shared_metrics(results)[0]
        return {label: result.only(metric) for label, result in results.items()}

    def _choices(self, results: dict[str, Record]) -> Choices:
        metrics, first = shared_metrics(results), next(iter(results.values()))
        sorts: list[Sort] = ["importance"]
        if "" not in results or results[""].segments:
            sorts += ["disagreement"]
        elif results[""].weights.values is not None:
            sorts += ["weight", "disagreement"]
        return {
            "metric": self._view.metric or metrics[0],
            "metrics": [(name, metric_name(first.only(name).first)) for name in metrics],
            "query": self._view.query,
            "sort": self._view.sort,
            "sorts": sorts,
            "top": self._view.top,
        }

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

    def _obey(self, command: Command) -> Reply:
        if command["type"] == "csv":
            return {"csv": as_csv(self._results())}
        if command["type"] == "report":
            return {"html": as_report(self)}
        if command["type"] == "view":
            self._view = replace(self._view, **command["change"])
        elif command["type"] == "drawn":
            with self._lock:
                shown = self._in_metric(self._results())
                if command.get("stage") in (None, self._static.stage(shown)):
                    self._static.refresh(shown, command["svg"])
        elif command["type"] in ("seen", "gone"):
            self._on_view = command["type"] == "seen"
            self._presence_changed()
        elif command["type"] == "code":
            self.send({"code": True}, [bundle.code()])
        elif command["type"] == "still":
            with self._lock:
                self.send({"still": self._static.data})
        return {}


def shared_metrics(results: dict[str, Record]) -> list[str]:
    first, *others = (each.metrics for each in results.values())
    return [metric for metric in first if all(metric in other for other in others)]


def display_live(panel: Panel, **options: Any) -> Any:
    """Display the live view alone, without the static output."""
    data, metadata = panel._repr_mimebundle_() or ({}, {})
    data["text/plain"] = ""  # an export with no widgets would print it above the static output
    return display(data, metadata=metadata, raw=True, **options)
