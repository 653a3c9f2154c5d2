"""What a `Result` says: a table for each metric and segment, in the style of eli5's."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import compress

import pandas as pd

from permview._importance import words
from permview._importance.chart import Lanes, chart
from permview._importance.chart.lanes import shared_sets
from permview._importance.record import Record
from permview._view.document import Column, Document, Table, and_more, heading, unfinished
from permview._view.labels import quoted
from permview._view.numbers import column_format, interval

_TOP, _TOP_OF_SEGMENT = 20, 10
_MEMBER = "└ "
_SETS = (
    f"“Together”: related features, shuffled as one set. {_MEMBER}marks a member, shuffled alone."
)
_VERDICTS = {
    "helps": "“Helps”: the importance is above zero by more than chance would explain.",
    "harms": "“Harms”: the model does better without the feature's real values.",
    "negligible": f"“Negligible”: {words.NEGLIGIBLE_MEANING}.",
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
        provenance=record.provenance,
    )


def _full_tables(record: Record) -> Iterator[Table]:
    for caption, own in [(words.axis_title(record), record), *_segments(record)]:
        yield Table(_columns(own, _with_sets(own, own.frame())), caption, _table_notes(own))


def _short_tables(record: Record) -> Iterator[Table]:
    table = _top(record, _TOP, heading(record.method.title, words.summary(record), record.status))
    notes = [
        *table.notes,
        f"Importance: {words.axis_title(record)}.",
        *words.metric_notes(record),
        "" if words.is_unfitted(record) else f"{words.interval_meaning(record)}.",
        *words.verdict_notes(record, record.verdicts(record.first).tolist()),
        *words.method_notes(record),
    ]
    yield replace(table, notes=notes)
    for caption, own in _segments(record):
        yield _top(own, _TOP_OF_SEGMENT, caption)


def _segments(record: Record) -> list[tuple[str, Record]]:
    """Each with the caption of its table."""
    column = f"{record.by} = " if record.by else ""
    return [(f"{column}{name}: {words.summary(own)}", own) for name, own in words.segments(record)]


def _top(record: Record, top: int, caption: str) -> Table:
    """The best features and sets, and all that harm."""
    frame = record.frame()
    features = frame[(frame["rank"] <= top) | (frame["verdict"] == "harms")]
    shown = _with_sets(record, features, top)
    effects = (shown["importance"] - record.neutral).fillna(0.0)
    shares = (effects / (effects.abs().max() or 1.0)).tolist()
    rest = and_more(len(frame) - len(features), "pair" if record.method.pairs else "feature")
    return Table(_columns(record, shown), caption, [rest, *_table_notes(record)], shares)


def _with_sets(record: Record, features: pd.DataFrame, top: int | None = None) -> pd.DataFrame:
    """With a column of labels, and a row for each set that has its members under it."""
    features = features.assign(label=features["feature"].map(words.labels(record)))
    if not (record.sets and (shown := record.shown_sets())):
        return features
    members = {record.sets.names[at]: record.sets.members[at] for at in shown}
    sets = record.sets.frame()
    sets = sets[sets["feature"].isin(members)].iloc[:top]
    features = features.assign(place=features["importance"])
    blocks = []
    for at, (name, place) in enumerate(zip(sets["feature"], sets["importance"], strict=True)):
        inside = features["feature"].isin(members[name])
        own = sets.iloc[[at]].assign(label=f"{name} (together)", weight=float("nan"))
        under = features[inside].assign(label=lambda rows: [_MEMBER + n for n in rows["label"]])
        blocks += [own.assign(place=place), under.assign(place=place)]
        features = features[~inside]
    rows = pd.concat([each for each in (*blocks, features) if len(each)])
    return rows.sort_values("place", ascending=False, kind="stable")


def _table_notes(record: Record) -> list[str]:
    names = list(compress(record.names, words.are_overruled(record)))
    whose = f"each of {quoted(names)}" if names[1:] else names and quoted(names)
    return [
        _SETS if record.shown_sets() else "",
        f"The interval of {whose} {words.overruled(record)}." if names else "",
    ]


def _columns(record: Record, frame: pd.DataFrame) -> list[Column]:
    text = column_format(frame["importance"])
    ends = zip(frame["low"], frame["high"], strict=True)
    columns = [
        Column("Feature", frame["label"].tolist()),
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
    groups = (record.groups | shared_sets([record])).items()
    return [
        f"{name} stands for {', '.join(members)}."
        for name, members in groups
        if not all(member in name for member in members)
    ]


def _reading(record: Record) -> list[str]:
    verdicts = set(record.verdicts(record.first))
    if record.sets and record.shown_sets():
        verdicts |= set(record.sets.verdicts(record.sets.first)[record.shown_sets()])
    neutral = "one" if record.neutral else "zero"
    return [
        f"The further an importance is above {neutral}, the more the model relies on it.",
        *(text.replace("zero", neutral) for name, text in _VERDICTS.items() if name in verdicts),
        *words.metric_notes(record),
        *words.verdict_notes(record, verdicts),
        *words.method_notes(record),
    ]
