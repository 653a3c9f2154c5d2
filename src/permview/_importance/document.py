"""What a `Result` says: a table for each metric and segment, in the style of eli5's."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from permview._importance import words
from permview._importance.chart import Lanes, chart
from permview._importance.record import Record
from permview._view.document import Column, Document, Table, and_more, heading, unfinished
from permview._view.numbers import column_format, interval

_TOP, _TOP_OF_SEGMENT = 20, 10
_VERDICTS = {
    "helps": "“Helps”: the importance is above zero by more than chance would explain.",
    "harms": "“Harms”: the model does better without the feature's real values.",
    "no effect": "“No effect”: no row's result changed.",
}
_LIMIT = (
    "This describes how this model uses the features, not what causes the outcome. Correlated "
    "features can share their importance, or stand in for each other."
)


def document(record: Record, full: bool) -> Document:
    singles = [record.only(metric) for metric in record.metrics]
    if not full:
        return Document(
            record.method.title,
            tables=[table for each in singles for table in _short_tables(each)],
            findings=[finding.message for finding in record.all_findings],
        )
    return Document(
        record.method.title,
        notes=[unfinished(record.status)],
        charts=[partial(chart, Lanes.of(each)) for each in singles],
        tables=[table for each in singles for table in _full_tables(each)],
        findings=[finding.message for each in singles for finding in each.all_findings],
        measured=[*(line for each in singles for line in _measured(each)), *_groups(record)],
        reading=[*(line for each in singles for line in _reading(each)), _LIMIT],
    )


def _full_tables(record: Record) -> Iterator[Table]:
    yield Table(_columns(record, record.frame()), words.axis_title(record))
    for label, own in words.segments(record):
        yield Table(_columns(own, own.frame()), f"{label}: {words.summary(own)}")


def _short_tables(record: Record) -> Iterator[Table]:
    table = _top(record, _TOP, heading(record.method.title, words.summary(record), record.status))
    notes = [
        *table.notes,
        f"Importance: {words.axis_title(record)}.",
        "" if words.is_unfitted(record) else f"{words.interval_meaning(record)}.",
        *words.verdict_notes(record),
        *words.method_notes(record),
    ]
    yield replace(table, notes=notes)
    for label, own in words.segments(record):
        yield _top(own, _TOP_OF_SEGMENT, f"{label}: {words.summary(own)}")


def _top(record: Record, top: int, caption: str) -> Table:
    """The best features, and all that harm."""
    frame = record.frame()
    shown = frame[(frame["rank"] <= top) | (frame["verdict"] == "harms")]
    effects = (shown["importance"] - record.neutral).fillna(0.0)
    shares = (effects / (effects.abs().max() or 1.0)).tolist()
    rest = and_more(len(frame) - len(shown), "feature")
    return Table(_columns(record, shown), caption, [rest], shares)


def _columns(record: Record, frame: pd.DataFrame) -> list[Column]:
    text, labels = column_format(frame["importance"]), words.labels(record)
    ends = zip(frame["low"], frame["high"], strict=True)
    columns = [
        Column("Feature", [labels[name] for name in frame["feature"]]),
        Column("Importance", list(map(text, frame["importance"])), numeric=True),
        Column("Interval", [interval(low, high, text) for low, high in ends], numeric=True),
        Column("Verdict", frame["verdict"].tolist()),
    ]
    if record.weights.values is not None:
        name = f"Weight ({record.weights.label})" if record.weights.label else "Weight"
        weights = list(map(column_format(frame["weight"]), frame["weight"]))
        columns.append(Column(name, weights, numeric=True))
    return columns


def _measured(record: Record) -> list[str]:
    repeats = " to ".join(f"{n:,}" for n in sorted({f(record.first.repeats) for f in (min, max)}))
    return [
        f"Importance: {words.axis_title(record)}. Measured: {words.summary(record)}.",
        f"Repeats for each feature: {repeats}." if record.method.has_repeats else "",
        "Exact: the mean over all possible shuffles." if record.method.exact else "",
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
