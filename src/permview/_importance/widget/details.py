"""What the panel says of the feature or set that was selected last."""

import numpy as np

from permview._importance import words
from permview._importance.record import Record
from permview._importance.widget import groups
from permview._importance.widget.messages import Trace
from permview._view.labels import listed
from permview._view.numbers import count, interval, number

MOST_POINTS = 100


def find(record: Record, name: str) -> tuple[Record, int] | None:
    """The record that has this feature or set, and its position there."""
    owners = (each for each in (record, record.sets) if each and name in each.names)
    return next(((each, each.names.index(name)) for each in owners), None)


def repeats_of(record: Record, at: int) -> list[float]:
    values = record.first.importances[at]
    return [float(value) for value in values[np.isfinite(values)]]


def trace(record: Record, name: str) -> Trace | None:
    """The repeats and their running mean, thinned so that the message stays small."""
    if (found := find(record, name)) is None:
        return None
    repeats = repeats_of(*found)
    means = np.cumsum(repeats) / np.arange(1, len(repeats) + 1)
    kept = np.linspace(0, len(repeats) - 1, min(len(repeats), MOST_POINTS)).round().astype(int)
    if record.method.exact:
        caption = "Exact: the mean over all possible shuffles, so there are no repeats."
    elif record.method.refits:
        caption = "The model is refitted and nothing is shuffled, so there are no repeats."
    elif len(repeats) < 2:
        caption = f"{count(len(repeats), 'repeat')}: too few to draw."
    else:
        thinned = f"{len(kept)} of " if len(kept) < len(repeats) else ""
        caption = f"Dots: {thinned}{count(len(repeats), 'repeat')}. Line: their running mean."
    quantity = "Strength" if record.method.pairs else "Importance"
    return {
        "feature": name,
        "summary": list(filter(None, [_value(*found), *_context(record, *found)])),
        "title": f"{quantity} in each repeat{', on all rows' if record.segments else ''}",
        "points": [
            {"repeat": index + 1, "value": repeats[index], "mean": float(means[index])}
            for index in kept.tolist()
        ],
        "caption": caption,
    }


def _value(record: Record, at: int) -> str:
    estimates = record.first
    if not (mean := number(estimates.mean[at])):
        return "Not measured yet."
    ends = interval(estimates.low[at], estimates.high[at])
    scope = ", on all rows" if record.segments else ""
    spread = f" ({record.confidence * 100:g}% interval {ends})" if ends else ""
    return f"{words.axis_title(record)}{scope}: {mean}{spread}."


def _context(record: Record, owner: Record, at: int) -> list[str]:
    name = owner.names[at]
    if record.method.pairs:
        return [words.partners(record, each) for each in record.method.pairs[at]]
    if owner is not record:
        alone = record.first.mean[np.isin(record.names, owner.members[at])] - record.neutral
        return [
            f"Shuffled as one: {listed(owner.members[at], 12)}.",
            f"One at a time, they sum to {number(alone.sum() + record.neutral)}.",
        ]
    if (around := groups.set_of(record, name)) is None or record.sets is None:
        return []
    others = listed([each for each in record.sets.members[around] if each != name], 3)
    joint = number(record.sets.first.mean[around])
    return [f"Shuffled together with {others}: {joint}."] if joint else []
