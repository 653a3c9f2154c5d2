"""What the reports of a `Result` and of a comparison say."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from permview._results.record import Record
from permview._ui.report.page import Destination, report
from permview._ui.text import words
from permview._ui.text.tables import text_columns

_VERDICTS = {
    "helps": "“Helps”: the importance is above zero by more than chance would explain.",
    "harms": "“Harms”: the model does better without the feature's real values.",
    "no effect": "“No effect”: no row's result changed.",
}
_LIMIT = (
    "This describes how this model uses the features, not what causes the outcome. Correlated "
    "features can share their importance, or stand in for each other."
)


def importance_report(record: Record, charts: Iterable[Any], path: Destination) -> str | None:
    """`charts` has one chart for each metric."""
    singles = [record.only(metric) for metric in record.metrics]
    unfinished = f"The run is not complete: its status is {record.status}."
    return report(
        record.method.title,
        summary=unfinished * (record.status != "done"),
        charts=charts,
        tables={name: table for each in singles for name, table in _tables(each).items()},
        findings=[finding for each in singles for finding in each.all_findings],
        measured=[*(line for each in singles for line in _measured(each)), *_groups(record)],
        reading=[*(line for each in singles for line in _reading(each)), _LIMIT],
        path=path,
    )


def comparison_report(
    records: Mapping[str, Record], scores: pd.DataFrame, charts: Iterable[Any], path: Destination
) -> str | None:
    """`charts` has one chart for each metric in `scores`."""
    singles = [
        (label, record.only(metric))
        for metric in dict.fromkeys(scores["metric"])
        for label, record in records.items()
    ]
    tables = {f"{label}: {words.axis_title(each)}": _table(each) for label, each in singles}
    return report(
        "Comparison",
        summary=" ".join(words.comparison(dict(singles[: len(records)]))),
        charts=charts,
        tables={"Scores. A positive difference is better.": scores} | tables,
        findings=[
            f"{label}: {own.message}" for label, each in singles for own in each.all_findings
        ],
        measured=[
            f"{label}: {line}" for label, each in singles for line in _measured(each) if line
        ],
        reading=[*(line for _, each in singles for line in _reading(each)), _LIMIT],
        path=path,
    )


def _tables(record: Record) -> dict[str, pd.DataFrame]:
    segments = {f"{label}: {words.summary(own)}": _table(own) for label, own in record.segments}
    return {words.axis_title(record): _table(record)} | segments


def _table(record: Record) -> pd.DataFrame:
    return pd.DataFrame(text_columns(record, record.frame()))


def _measured(record: Record) -> list[str]:
    repeats = " to ".join(f"{n:,}" for n in sorted({f(record.first.repeats) for f in (min, max)}))
    return [
        f"Importance: {words.axis_title(record)}. Measured: {words.summary(record)}.",
        f"Repeats for each feature: {repeats}." * record.method.has_repeats,
        "Exact: the mean over all possible shuffles." * record.method.exact,
        f"{words.interval_meaning(record)}.",
    ]


def _groups(record: Record) -> list[str]:
    groups = record.groups.items()
    return [
        f"{name} stands for {', '.join(members)}."
        for name, members in groups
        if not all(member in name for member in members)
    ]


def _reading(record: Record) -> list[str]:
    verdicts = set(record.verdicts(record.first))
    neutral = "one" if record.neutral else "zero"
    return [
        f"The further an importance is above {neutral}, the more the model relies on it.",
        *(text.replace("zero", neutral) for name, text in _VERDICTS.items() if name in verdicts),
        *words.verdict_notes(record),
        *words.method_notes(record),
    ]
