"""The caption of a bar chart: how to read the marks that it has."""

from collections import defaultdict
from collections.abc import Sequence

from permview._importance import words
from permview._importance.chart.data import Row
from permview._importance.chart.lanes import Lanes
from permview._importance.record import Record
from permview._view.labels import quoted


def notes(lanes: Lanes, rows: Sequence[Row]) -> tuple[list[str], list[str]]:
    """The sentences that hold for every lane, and a paragraph for each few that differ."""
    records = [record for _, record in lanes.records]
    if all(map(words.is_unfitted, records)):
        return ["The bars appear once the folds' models are fitted."], []
    fitted = [(label, own) for label, own in lanes.records if not words.is_unfitted(own)]
    owners = defaultdict(list)
    for label, record in fitted:
        for note in _own_notes(record):
            owners[note].append(label)
    paragraphs = defaultdict(list)
    for note, labels in owners.items():
        paragraphs["" if len(labels) == len(fitted) else quoted(labels)].append(note)
    shared = [*lanes.notes, *paragraphs.pop("", []), *_mark_notes(records, rows)]
    return shared, [f"For {labels}: {' '.join(own)}" for labels, own in paragraphs.items()]


def _own_notes(record: Record) -> list[str]:
    lines = f"Lines show the {words.interval_meaning(record)}."
    return [*words.metric_notes(record), lines, *words.method_notes(record)]


def _mark_notes(records: Sequence[Record], rows: Sequence[Row]) -> list[str]:
    first, bars = records[0], [bar for row in rows for bar in row["bars"]]
    verdicts = {bar["verdict"] for bar in bars}
    lacking = "The model has no weights of its own." if first.weights.values is None else ""
    shifted = any(row["weight"] and row["weight"]["shift"] for row in rows)
    summed = any(row["apart"] is not None for row in rows)
    widest = max(records, key=lambda record: len(record.names))
    found = {
        "► A set of related features, shuffled together.": any(row["members"] for row in rows),
        "Squares: a stronger pair has more colour.": any(row["heat"] for row in rows),
        "Dots: the folds.": any(record.folds for record in records),
        "Faint bars could be noise.": "unclear" in verdicts,
        **dict.fromkeys(words.verdict_notes(first, verdicts), True),
        f"* The line {words.overruled(widest)}.": any(bar["overruled"] for bar in bars),
        first.weights.note or lacking: len(records) == 1 and not first.method.pairs,
        "▲▼ The rank by weight, where it is far from the rank by importance.": shifted,
        "◇ The sum of a group's single importances.": summed,
    }
    return [note for note, applies in found.items() if note and applies]
