"""The detail view of one feature."""

from typing import TYPE_CHECKING

import numpy as np

from permview._display.numbers import column_format, count
from permview._display.words import spelled
from permview._result import Result
from permview._widget.messages import Table, Trace

if TYPE_CHECKING:
    from permview._engine import Detail

_MOST_POINTS = 100


def trace(result: Result, feature: str) -> Trace | None:
    """The feature's rounds and their running mean, thinned so that the message stays small."""
    record = result._record
    if feature not in record.names:
        return None
    rounds = record.estimates[0].importances[record.names.index(feature)]
    rounds = rounds[np.isfinite(rounds)]
    means = np.cumsum(rounds) / np.arange(1, len(rounds) + 1)
    kept = np.linspace(0, len(rounds) - 1, min(len(rounds), _MOST_POINTS)).round().astype(int)
    if record.method == "exact":
        caption = "Exact: the mean over all possible shuffles, so there are no rounds."
    elif len(rounds) < 2:
        caption = f"{count(len(rounds), 'round')}: too few to draw."
    else:
        thinned = f"{len(kept)} of " * (len(kept) < len(rounds))
        caption = f"Dots: {thinned}{count(len(rounds), 'round')}. Line: their running mean."
    return {
        "feature": feature,
        "points": [
            {"round": index + 1, "value": float(rounds[index]), "mean": float(means[index])}
            for index in kept.tolist()
        ],
        "caption": caption,
    }


def example_tables(detail: "Detail") -> list[Table]:
    return [_by_class(detail), _rows(detail)] if detail.by_class else [_rows(detail)]


def _by_class(detail: "Detail") -> Table:
    text = column_format(detail.by_class.values(), decimals=3)
    return {
        "caption": f"Importance by class, in {spelled(detail.by_class_metric)}",
        "head": ["Class", "Importance"],
        "body": [[label, text(value)] for label, value in detail.by_class.items()],
    }


def _rows(detail: "Detail") -> Table:
    if not detail.rows:
        return {"caption": "There are no shuffled rows to show.", "head": [], "body": []}
    columns, classifies = list(detail.rows[0].before), bool(detail.by_class)
    flips = f"One shuffle flipped {detail.n_flipped:,} of {count(detail.n_rows, 'prediction')}. "
    return {
        "caption": f"{flips * classifies}Rows before → after the shuffle:",
        "head": ["Row", *columns, "Truth", "Prediction"],
        "body": [
            [
                row.label,
                *(f"{row.before[column]} → {row.after[column]}" for column in columns),
                row.truth,
                f"{row.predicted_before} → {row.predicted_after}{' (flipped)' * row.flipped}",
            ]
            for row in detail.rows
        ],
    }
