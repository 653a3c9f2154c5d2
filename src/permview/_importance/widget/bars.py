"""A bar chart that can be searched, sorted and selected from, of one result or of several."""

from collections.abc import Iterable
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


class _Names(traitlets.List):  # type: ignore[type-arg]  # not generic in Colab's traitlets
    """A list that can be set from any collection of names, such as an Index or a Series."""

    def validate(self, obj: Any, value: Any) -> Any:
        is_collection = isinstance(value, Iterable) and not isinstance(value, str)
        return super().validate(obj, list(map(str, value)) if is_collection else value)


class BarsWidget(BaseWidget[Data]):
    selected = _Names(traitlets.Unicode(), help="The selected features.").tag(sync=True)

    _question = "importance"

    def __init__(self, top: int | None, **others: Any) -> None:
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
        shared = shared_metrics(self._records(data))
        return self._view.metric if self._view.metric in shared else shared[0]

    def _selected_set(self, data: Data) -> tuple[str, tuple[str, ...]] | None:
        """The name and members of the set that was selected last, unless a feature came after."""
        selected = set(self.selected)
        if selected and self._view.whole:
            for name, members in self._lanes(data).sets.items():
                if self.selected[-1] in members and selected.issuperset(members):
                    return name, members
        return None

    @traitlets.validate("selected")
    def _known_features(self, proposal: Any) -> list[str]:
        """A set's name stands for its members."""
        data = self._data()
        names, sets = (
            [n for each in self._records(data) for n in each.names],
            self._lanes(data).sets,
        )
        wanted = [member for name in proposal["value"] for member in sets.get(name, [name])]
        for name in set(wanted).difference(names, self.selected):
            raise ValueError(f"selected: there is no feature {name!r}. {nearest(name, names)}")
        return [name for name in dict.fromkeys(wanted) if name in names]

    @traitlets.observe("selected")
    def _selection_changed(self, _: Any) -> None:
        self._publish()

    def _content(self, data: Data) -> BarContent:
        lanes, apart, saved = self._lanes(data), self._apart(data), None
        if self._view.search and all(each.status != "running" for each in self._records(data)):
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
            "sort": self._view.sort_of(lanes),
            "sorts": sorts,
            "top": self._view.top_of(lanes),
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
