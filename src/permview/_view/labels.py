"""Names as they are shown: spelled out, listed, or shortened so that they still differ."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from unicodedata import east_asian_width

ROOMS = (10, 15, 22, 32)
"""Widths in characters. Only the chart knows its width, so it gets a label for each."""
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_SPELLINGS = {"r2": "R²", "roc": "ROC", "auc": "AUC", "f1": "F1", "d2": "D²", "brier": "Brier"}


def spelled(metric: str, is_loss: bool = False) -> str:
    """``roc_auc`` becomes ``ROC AUC``, and the loss ``neg_log_loss`` becomes ``log loss``."""
    parts = metric.removeprefix("neg_" if is_loss else "").split("_")
    words = " ".join(_SPELLINGS.get(part, part) for part in parts)
    return words.upper() if words.partition("@")[0] in ("ndcg", "map") else words


def printable(text: str) -> str:
    """With line breaks and control codes spelled out, since they break tables and images."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def listed(names: Sequence[str], most: int) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(printable, names[:most])) + rest


def quoted(labels: Sequence[str]) -> str:
    """As in ``“a”, “b” and “c”``, or the first three and a count."""
    *others, last = (f"“{printable(label)}”" for label in labels)
    if len(labels) > 4:
        others, last = others[:3], f"{len(labels) - 3:,} more"
    return f"{', '.join(others)} and {last}" if others else last


def by_room(names: Collection[str]) -> dict[str, list[str]]:
    """A label for each of `ROOMS`, for the names that need any."""
    labels = [_distinct(names, room) for room in ROOMS]
    every = {name: [each[name] for each in labels] for name in names}
    return {name: own for name, own in every.items() if set(own) != {name}}


def pairs_by_room(pairs: Mapping[str, tuple[str, str]]) -> dict[str, list[str]]:
    """As `by_room`, for names such as ``a × b``. Each of the two is cut, and the sign stays."""
    cut_parts = cache(partial(cut, {printable(name) for pair in pairs.values() for name in pair}))

    def label(first: str, second: str, room: int) -> str:
        room -= len(" × ")
        left = max(room // 2, room - len(second))
        return f"{cut_parts(left)[first]} × {cut_parts(room - min(left, len(first)))[second]}"

    return {
        name: [label(printable(first), printable(second), room) for room in ROOMS]
        for name, (first, second) in pairs.items()
    }


def sets_by_room(sizes: Mapping[str, int]) -> dict[str, list[str]]:
    """As `by_room`, for names such as ``a + b`` or ``a + 5 more``. They shrink to ``a +5``."""
    starts = {name: name.partition(" + ")[0] for name in sizes if " + " in name}
    cut_starts = cache(partial(cut, set(starts.values())))

    def label(name: str, room: int) -> str:
        rest = f" +{sizes[name] - 1}"
        return name if len(name) <= room else cut_starts(room - len(rest))[starts[name]] + rest

    return {name: [label(name, room) for room in ROOMS] for name in starts}


def cut(names: Collection[str], room: int) -> dict[str, str]:
    """Each name in at most `room` characters."""
    labels = _distinct(names, room).items()
    return {name: text if len(text) <= room else f"{text[: room - 1]}…" for name, text in labels}


def _distinct(names: Collection[str], room: int) -> dict[str, str]:
    """Names that would be cut to the same text lose their middle, and the others are kept."""
    labels = {name: name for name in names}
    for alike in _by_start(names, room):
        if len(alike) > 1:
            labels |= _without_middle(alike, int(room / _letter_width(alike[0])))
    if len(_by_start(labels.values(), room)) == len(labels):
        return labels
    return _without_shared_parts(names, room)


def _by_start(names: Collection[str], room: int) -> list[list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[name if len(name) <= room else name[: max(room - 1, 0)]].append(name)
    return list(groups.values())


def _shared_start(names: Collection[str]) -> str:
    first, last = min(names), max(names)
    differs = (at for at, letter in enumerate(first) if letter != last[at])
    return first[: next(differs, len(first))]


def _letter_width(text: str) -> float:
    """On average, where a small Latin letter has 1."""
    widths = [1.75 if east_asian_width(c) in "WF" else 1.25 if c.isupper() else 1 for c in text]
    return sum(widths) / len(widths)


def _without_middle(names: list[str], room: int) -> dict[str, str]:
    """Each name's start, and its end or else the part where it first differs."""
    head = (room - 1) // 2
    tail = room - 1 - head
    ends = {name: f"{name[:head]}…{name[-tail:]}" for name in names}
    if len(set(ends.values())) == len(names):
        return ends
    at = max(len(_shared_start(names)) - tail // 3, head)
    return {name: f"{name[:head]}…{name[at:]}" for name in names}


def _without_shared_parts(names: Collection[str], room: int) -> dict[str, str]:
    """For names that differ in several places: little more than those places."""
    if len(_by_start(names, room)) == len(set(names)):
        return {name: name for name in names}
    shared = _shared_start(names)
    head = min(shared, f"{shared[: max(room // 4, 0)]}…", key=len)
    branches = defaultdict(list)
    for name in set(names):
        branches[name[len(shared) : len(shared) + 1]].append(name[len(shared) + 1 :])
    return {
        shared + letter + rest: head + letter + label
        for letter, rests in branches.items()
        for rest, label in _without_shared_parts(rests, room - len(head) - 1).items()
    }
