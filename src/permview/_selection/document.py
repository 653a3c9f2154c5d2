"""What a `Selection` says: the features to keep, and the score at each size."""

from functools import partial
from typing import TYPE_CHECKING

from permview._selection import words
from permview._selection.picture import picture
from permview._selection.record import SelectionRecord
from permview._view.document import Column, Document, Table, heading, unfinished
from permview._view.labels import listed
from permview._view.numbers import interval

if TYPE_CHECKING:
    import altair as alt

_READING = (
    "At each step the weakest features were dropped, and the model was fitted again.",
    "A dropped feature need not be useless: a kept one may carry the same information.",
    "The size was chosen by looking at these scores, so its own is a little optimistic.",
)


def document(record: SelectionRecord, full: bool) -> Document:
    findings = [finding.message for finding in record.findings]
    if not full:
        return Document(
            words.TITLE,
            heading=heading(words.TITLE, words.summary(record), record.status),
            notes=words.verdict(record),
            tables=[Table(_columns(record), notes=words.notes(record))],
            findings=findings,
        )
    kept = Column("Column", [str(record.columns[at]) for at in record.positions(record.kept)])
    return Document(
        words.TITLE,
        notes=[unfinished(record.status), *words.verdict(record)],
        charts=[partial(chart, record)],
        tables=[Table(_columns(record), "Each size"), Table([kept], "Kept columns")],
        findings=findings,
        measured=[f"Measured: {words.summary(record)}.", *words.notes(record)],
        reading=_READING,
        provenance=record.provenance,
    )


def chart(record: SelectionRecord) -> "alt.TopLevelMixin":
    from permview._selection.chart import standalone

    return standalone(picture(record))


def _columns(record: SelectionRecord) -> list[Column]:
    text, sizes, chosen, best = (
        words.formatter(record),
        record.sizes,
        record.chosen,
        record.best,
    )
    shown = [words.as_shown(record, size.score, size.low, size.high) for size in sizes]
    marks = ["chosen" if size is chosen else "best" if size is best else "" for size in sizes]
    return [
        Column("Features", [f"{len(size.kept):,}" for size in sizes], numeric=True),
        Column(words.metric_name(record), [text(score) for score, _, _ in shown], numeric=True),
        Column("Interval", [interval(low, high, text) for _, low, high in shown], numeric=True),
        Column("Note", marks),
        Column("Dropped", [listed(record.dropped(step), 6) for step in range(len(sizes))]),
    ]
