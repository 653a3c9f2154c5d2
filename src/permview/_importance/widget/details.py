"""The detail view of one feature."""

from typing import TYPE_CHECKING

import numpy as np

from permview._importance.record import Record
from permview._importance.widget.messages import ExampleTable, Trace
from permview._importance.words import partners
from permview._view.labels import spelled
from permview._view.numbers import column_format, count

if TYPE_CHECKING:
    from permview._importance.compute.detail import Detail

_MOST_POINTS = 100


def trace(record: Record, feature: str) -> Trace | None:
    """The feature's repeats and their running mean, thinned so that the message stays small."""
    if feature not in record.names:
        return None
    repeats = record.first.importances[record.names.index(feature)]
    repeats = repeats[np.isfinite(repeats)]
    means = np.cumsum(repeats) / np.arange(1, len(repeats) + 1)
    kept = np.linspace(0, len(repeats) - 1, min(len(repeats), _MOST_POINTS)).round().astype(int)
    if record.method.exact:
        caption = "Exact: the mean over all possible shuffles, so there are no repeats."
    elif len(repeats) < 2:
        caption = f"{count(len(repeats), 'repeat')}: too few to draw."
    else:
        thinned = f"{len(kept)} of " if len(kept) < len(repeats) else ""
        caption = f"Dots: {thinned}{count(len(repeats), 'repeat')}. Line: their running mean."
        caption += " The folds follow one another." if len(record.folds) > 1 else ""
    if pairs := record.method.pairs:
        caption = " ".join(
            [*(partners(record, each) for each in pairs[record.names.index(feature)]), caption]
        )
    return {
        "feature": feature,
        "points": [
            {"repeat": index + 1, "value": float(repeats[index]), "mean": float(means[index])}
            for index in kept.tolist()
        ],
        "caption": caption,
    }


def example_tables(detail: "Detail") -> list[ExampleTable]:
    return [_by_class(detail), _rows(detail)] if detail.by_class else [_rows(detail)]


def _by_class(detail: "Detail") -> ExampleTable:
    text = column_format(detail.by_class.values(), decimals=3)
    return {
        "caption": f"Importance by class, in {spelled(detail.by_class_metric)}",
        "head": ["Class", "Importance"],
        "body": [[label, text(value)] for label, value in detail.by_class.items()],
    }


def _rows(detail: "Detail") -> ExampleTable:
    if not detail.rows:
        return {"caption": "There are no shuffled rows to show.", "head": [], "body": []}
    columns, classifies = list(detail.rows[0].before), bool(detail.by_class)
    flips = f"One shuffle flipped {detail.n_flipped:,} of {count(detail.n_rows, 'prediction')}. "
    return {
        "caption": f"{flips if classifies else ''}Rows before → after the shuffle:",
        "head": ["Row", *columns, "Truth", "Prediction"],
        "body": [
            [
                row.label,
                *(f"{row.before[column]} → {row.after[column]}" for column in columns),
                row.truth,
                f"{row.predicted_before} → {row.predicted_after}"
                + (" (flipped)" if row.flipped else ""),
            ]
            for row in detail.rows
        ],
    }
