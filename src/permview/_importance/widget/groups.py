"""Shuffling features together, and setting the result beside the singles."""

import math
from collections.abc import Sequence

from permview._importance.record import Record
from permview._view.numbers import number


def features_in(record: Record, names: Sequence[str]) -> list[str]:
    """`names`, with each set replaced by its members."""
    sets = dict(zip(record.sets.names, record.sets.members, strict=True)) if record.sets else {}
    return list(dict.fromkeys(each for name in names for each in sets.get(name, [name])))


def columns_of(record: Record, name: str) -> list[str]:
    """The labels of a feature's or a set's columns."""
    members = dict(zip(record.names, record.members, strict=True))
    return [column for feature in features_in(record, [name]) for column in members[feature]]


def set_of(record: Record, feature: str) -> int | None:
    """The position of the smallest set that holds this feature."""
    members = record.sets.members if record.sets else ()
    around = [at for at, own in enumerate(members) if feature in own]
    return min(around, key=lambda at: len(members[at]), default=None)


def merged(result: Record, features: Sequence[str]) -> dict[str, list[str]]:
    """The groups of a run like `result`'s in which `features` are one."""
    members = dict(zip(result.names, result.members, strict=True))
    name = " + ".join(
        features if len(features) <= 3 else [features[0], f"{len(features) - 1} more"]
    )
    while name in members:
        name += " (group)"
    kept = {other: columns for other, columns in result.groups.items() if other not in features}
    columns = dict.fromkeys(column for feature in features for column in members[feature])
    return kept | {name: list(columns)}


def added(before: Record, after: Record) -> list[tuple[str, tuple[str, ...]]]:
    """The name and members of each feature that only `after` has."""
    known = set(before.names)
    return [each for each in zip(after.names, after.members, strict=True) if each[0] not in known]


def sums_apart(singles: Record, grouped: Record) -> dict[str, float]:
    """For each group that `singles` measured in parts, what those parts add up to."""
    neutral = grouped.neutral
    parts = list(zip(singles.members, singles.first.mean - neutral, strict=True))
    known, sums = set(singles.names), {}
    for name, columns in zip(grouped.names, grouped.members, strict=True):
        if name not in known:
            inside = set(columns)
            sums[name] = neutral + float(sum(v for part, v in parts if inside.issuperset(part)))
    return {name: total for name, total in sums.items() if math.isfinite(total)}


def describe(grouped: Record, sums: dict[str, float]) -> list[str]:
    joint = dict(zip(grouped.names, grouped.first.mean, strict=True))
    return [
        f"{name}: {number(joint[name]) or '…'} together; the singles sum to {number(total)}."
        for name, total in sums.items()
    ]
