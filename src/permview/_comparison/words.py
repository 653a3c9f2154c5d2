"""Says whether each result scores better than the first."""

import math
from collections.abc import Mapping

from permview._comparison.scores import Score, scores
from permview._importance.record import Record
from permview._importance.words import is_scored, metric_name
from permview._view.numbers import column_format


def verdicts(records: Mapping[str, Record]) -> list[str]:
    """For each result after the first: is its score better? The records have one metric."""
    first, *_ = records
    return [
        _compared(each, first, records[each.label])
        for each in scores(records)
        if each.verdict != "reference" and is_scored(records[each.label])
    ]


def _compared(score: Score, first: str, record: Record) -> str:
    if math.isnan(score.low):
        return f"The scores of “{score.label}” and “{first}” are not compared: {score.caveat}."
    verdict = {
        "better": "is better than",
        "worse": "is worse than",
        "no worse": "scores the same as",
        "unclear": "is not clearly better or worse than",
    }[score.verdict]
    sign = -1 if record.first.sense == "loss" else 1  # a loss is shown as it is, not negated
    change, low, high = (sign * each for each in (score.difference, score.low, score.high))
    text = column_format([change, low, high], decimals=3)
    shown, start, end = (
        f"{'+' if each > 0 else ''}{text(each)}".replace("-", "−")
        for each in (change, *sorted([low, high]))
    )
    how = "paired" if score.paired else f"not paired, as {score.caveat}"
    return (
        f"“{score.label}” {verdict} “{first}”: {metric_name(record.first)} {shown} "
        f"({record.confidence * 100:g}% interval {start} to {end}, {how})."
    )
