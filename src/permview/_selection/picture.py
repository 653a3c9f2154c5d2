"""A selection as the plain data that its chart draws."""

import math
from typing import TypedDict

from permview._selection import words
from permview._selection.record import SelectionRecord
from permview._view.document import heading
from permview._view.numbers import finite
from permview._view.picture import Picture


class SizePoint(TypedDict):
    """A planned size. Its numbers are None until it is measured."""

    slot: int
    """Its place from the left."""
    size: int
    score: float | None
    low: float | None
    high: float | None
    best: bool
    marked: bool
    chosen: bool
    text: str


class SizeParams(TypedDict):
    heading: str
    axisTitle: str
    slotCount: int
    domain: list[float]


class SizePicture(Picture):
    rows: list[SizePoint]
    params: SizeParams


def picture(record: SelectionRecord) -> SizePicture:
    planned = enumerate(reversed(record.planned))
    rows = [_point(record, slot, n_features) for slot, n_features in planned]
    name, marked = words.metric_name(record), record.marked
    ring = f"Ring: {words.share(record, marked)}, {words.rule(record)}." if marked else ""
    band, *method = words.notes(record)
    notes = [ring, band and f"Band: {band}", *method]
    return {
        "chart": "sizes",
        "title": words.TITLE,
        "summary": words.summary(record),
        "verdicts": [],
        "measured": bool(record.sizes),
        "rows": rows,
        "params": {
            "heading": heading(words.TITLE, words.summary(record), record.status),
            "axisTitle": f"Held-out {name}{', lower is better' if record.is_loss else ''}",
            "slotCount": len(rows),
            "domain": _domain(rows),
        },
        "notes": [note for note in notes if note],
        "captions": [note for note in notes[:3] if note],
    }


def _point(record: SelectionRecord, slot: int, n_features: int) -> SizePoint:
    size = next((size for size in record.sizes if len(size.kept) == n_features), None)
    numbers = words.as_shown(record, size.score, size.low, size.high) if size else [math.nan] * 3
    score, low, high = map(finite, numbers)
    return {
        "slot": slot,
        "size": n_features,
        "score": score,
        "low": low,
        "high": high,
        "best": size is not None and size is record.best,
        "marked": size is not None and size is record.marked,
        "chosen": size is not None and size is record.chosen,
        "text": f"{words.share(record, size)}: {words.standing(record, size)}" if size else "",
    }


def _domain(rows: list[SizePoint]) -> list[float]:
    values = [v for row in rows for v in (row["score"], row["low"], row["high"]) if v is not None]
    low, high = min(values, default=0.0), max(values, default=1.0)
    room = 0.1 * ((high - low) or abs(high) or 1.0)
    return [low - room, high + room]
