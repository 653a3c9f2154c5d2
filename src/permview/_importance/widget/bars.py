"""A bar chart that can be searched, sorted and selected from, of one result or of several."""

from dataclasses import replace
from typing import Any

import traitlets

from permview._base.errors import nearest
from permview._importance.chart import Lanes, View, picture
from permview._importance.chart.view import Sort, shared_metrics
from permview._importance.record import Record
from permview._importance.widget.messages import BarContent, Choices
from permview._importance.words import metric_name
from permview._widget.base import BaseWidget, Data
from permview._widget.messages import Reply


class BarsWidget(BaseWidget[Data]):
    selected = traitlets.List(traitlets.Unicode(), help="The selected features.").tag(sync=True)

    _question = "importance"

    def __init__(self, top: int, **others: Any) -> None:
        self._view = View(top=top)
        super().__init__(**others)

    def _records(self, data: Data, /) -> list[Record]:
        raise NotImplementedError

    def _lanes(self, data: Data, /) -> Lanes:
        """In the metric on view."""
        raise NotImplementedError

    def _apart(self, data: Data, /) -> dict[str, float]:
        """For each group, the sum of its members' single importances."""
        return {}

    def _metric(self, data: Data) -> str:
        return self._view.metric or shared_metrics(self._records(data))[0]

    @traitlets.validate("selected")
    def _known_features(self, proposal: Any) -> list[str]:
        names = [name for record in self._records(self._data()) for name in record.names]
        for name in set(proposal["value"]).difference(names, self.selected):
            raise ValueError(f"selected: there is no feature {name!r}. {nearest(name, names)}")
        return [name for name in dict.fromkeys(proposal["value"]) if name in names]

    @traitlets.observe("selected")
    def _selection_changed(self, _: Any) -> None:
        self._publish()

    def _content(self, data: Data) -> BarContent:
        lanes, apart, saved = self._lanes(data), self._apart(data), None
        if self._view.query and all(each.status != "running" for each in self._records(data)):
            saved = picture(lanes, replace(self._view, query=""), self.selected, apart)
        return {
            "picture": picture(lanes, self._view, self.selected, apart),
            "saved": saved,
            "choices": self._choices(data, lanes),
            "findings": [],
            "trace": None,
            "change": "",
            "together": "",
        }

    def _choices(self, data: Data, lanes: Lanes) -> Choices:
        records = self._records(data)
        sorts: list[Sort] = ["importance"]
        if lanes.split:
            sorts += ["disagreement"]
        elif records[0].weights.values is not None:
            sorts += ["weight", "disagreement"]
        return {
            "metric": self._metric(data),
            "metrics": [
                (name, metric_name(records[0].only(name).first)) for name in shared_metrics(records)
            ],
            "query": self._view.query,
            "sort": self._view.sort,
            "sorts": sorts,
            "top": self._view.top,
        }

    def _stage(self, data: Data) -> str:
        """It changes when a run starts, gets its first numbers or stops, and with the metric."""
        metric = self._metric(data)

        def numbers(record: Record) -> object:
            values = record.only(metric).first.importances
            is_running = record.status == "running"
            return bool(values.size) if is_running else (record.names, values.tobytes())

        return str(hash((metric, *((each.status, numbers(each)) for each in self._records(data)))))

    def _obey(self, command: Any) -> Reply:
        if command["type"] == "view":
            self._view = replace(self._view, **command["change"])
        return super()._obey(command)
