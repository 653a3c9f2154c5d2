"""What a `Selection` says: the features to keep, and the score at each size."""

from functools import partial
from typing import TYPE_CHECKING

from permview._selection.record import Pruning
from permview._selection import words
from permview._selection.picture import picture
from permview._view.document import Column, Document, Table, heading, unfinished
from permview._view.labels import listed
from permview._view.numbers import interval

if TYPE_CHECKING:
    import altair as alt

_READING = (
    "At each step the weakest fifth of the features was dropped, and the model was fitted again.",
    "A dropped feature need not be useless: a kept one may carry the same information.",
    "The size was chosen by looking at these scores, so its own is a little optimistic.",
)


def document(pruning: Pruning, full: bool) -> Document:
    findings = [finding.message for finding in pruning.findings]
    if not full:
        return Document(
            words.TITLE,
            heading=heading(words.TITLE, words.summary(pruning), pruning.status),
            notes=words.verdict(pruning),
            tables=[Table(_columns(pruning), notes=words.notes(pruning))],
            findings=findings,
        )
    kept = Column("Column", [str(pruning.columns[at]) for at in pruning.positions(pruning.kept)])
    return Document(
        words.TITLE,
        notes=[unfinished(pruning.status), *words.verdict(pruning)],
        charts=[partial(chart, pruning)],
        tables=[Table(_columns(pruning), "Each size"), Table([kept], "Kept columns")],
        findings=findings,
        measured=[f"Measured: {words.summary(pruning)}.", *words.notes(pruning)],
        reading=_READING,
    )


def chart(pruning: Pruning) -> "alt.TopLevelMixin":
    from permview._selection.chart import standalone

    return standalone(picture(pruning))


def _columns(pruning: Pruning) -> list[Column]:
    text, sizes, chosen, best = (
        words.formatter(pruning),
        pruning.sizes,
        pruning.chosen,
        pruning.best,
    )
    shown = [words.as_shown(pruning, size.score, size.low, size.high) for size in sizes]
    marks = ["chosen" if size is chosen else "best" if size is best else "" for size in sizes]
    return [
        Column("Features", [f"{len(size.kept):,}" for size in sizes], numeric=True),
        Column(words.metric_name(pruning), [text(score) for score, _, _ in shown], numeric=True),
        Column("Interval", [interval(low, high, text) for _, low, high in shown], numeric=True),
        Column("Note", marks),
        Column("Dropped", [listed(pruning.dropped(step), 6) for step in range(len(sizes))]),
    ]
