"""Compared results as the lanes of one bar chart."""

from collections.abc import Mapping

from permview._comparison.words import verdicts
from permview._importance.chart import Lanes
from permview._importance.record import Record


def lanes(records: Mapping[str, Record], metric: str) -> Lanes:
    singles = {label: record.only(metric) for label, record in records.items()}
    return Lanes(list(singles.items()), "result", verdicts(singles))
