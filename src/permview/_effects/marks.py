"""Turns curves into marks. x runs from 0 to 1 in every panel, whatever the feature's type."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypedDict

import numpy as np
import pandas as pd

from permview._base.types import Floats, Indices
from permview._effects import words
from permview._effects.record import Curve, Curves, Grid
from permview._view.colors import POSITIVE
from permview._view.labels import cut, listed, printable
from permview._view.numbers import count, number

HEIGHT = 130
"""Of a panel's plot, in pixels. The data's bars and the ticks hang below it."""
PANEL_WIDTH = 210
MOST_CATEGORIES = 12
_COLORS = (POSITIVE, "#d18f00", "#12a182", "#c671a8", "#8a8a99", "#e0603a", "#4fb0dd", "#9a77e0")
CHAR_WIDTH, _LINE_HEIGHT = 6.2, 12
_TICK_ROOM, _NAME_ROOM = 16, 12
"""Characters of a category's label, and of a line's."""
_HELD = "#8a8a99"
_ERRORS = 3
"""A curve has a direction if it moves by more than so many standard errors."""
_MISSING_AT, _BEFORE_MISSING = 0.93, 0.74
_DATE_STEPS = {
    **{f"{n}s": (n / 86_400, "%H:%M:%S") for n in (1, 2, 5, 10, 30)},
    **{f"{n}min": (n / 1_440, "%H:%M") for n in (1, 2, 5, 10, 30, 60, 120, 360, 720)},
    **{f"{n}D": (n, "%d %b") for n in (1, 2, 7, 14)},
    **{f"{n}MS": (30.4 * n, "%b %Y") for n in (1, 2, 3, 6)},
    **{f"{n}YS": (365 * n, "%Y") for n in (1, 2, 5, 10, 25, 50, 100, 250)},
}
"""For each of pandas' frequencies, its days and its format."""


class Mark(TypedDict, total=False):
    panel: int
    kind: Literal["title", "note", "line", "dot", "held line", "held dot", "name", "bin", "tick"]
    x: float
    x2: float
    y: float
    """In the prediction's units. For a bin, its share of the tallest."""
    low: float
    high: float
    color: str
    text: str
    whole: str
    """The tooltip of a label that may be shortened."""
    needs: float
    """For a tick: the width of plot, in pixels, below which the labels must slant."""
    tip: dict[str, str]


class Drawing(TypedDict):
    marks: list[Mark]
    domain: list[float]
    notes: list[str]


def drawing(
    curves: Curves, shown: Sequence[Curve], n_ticks: int = 4, warns: bool = True
) -> Drawing:
    """A panel for each of `shown`, on one scale. With `warns`, a panel names a tied column."""
    firsts = [curve.first for curve in shown]
    reach = sum((np.ptp(curve.mean, axis=0) for curve in firsts), np.zeros(len(curves.outputs)))
    lines = np.sort(np.argsort(-reach, kind="stable")[: len(_COLORS)])
    banded = len(curves.outputs) <= words.MOST_BANDS
    parts = [
        values[np.ix_(drawn_points(curve.grid), lines)].ravel()
        for curve in firsts
        for values in ([curve.mean, curve.low, curve.high] if banded else [curve.mean])
    ]
    values = np.concatenate(parts or [np.zeros(1)])
    held = [each.mean[np.ix_(drawn_points(each.grid), lines)].ravel() for each in shown]
    if room := np.ptp(values):  # a wild second curve must not flatten the first ones
        held = [each.clip(values.min() - room, values.max() + room) for each in held]
    values = np.concatenate([values, *held])
    is_flat = np.ptp(values) <= 1e-12 * np.abs(values).max()
    margin = (abs(values[0]) or 1) / 10 if is_flat else np.ptp(values) / 20
    domain = [float(values.min() - margin), float(values.max() + margin)]
    marks: list[Mark] = []
    for panel, curve in enumerate(shown):
        own = [*_headings(curve, warns), *_below(curve.grid, n_ticks)]
        own += _lines(curve.first, lines, banded)
        own += [*_held(curve, lines, domain), *_names(curve, lines, curves.outputs, domain)]
        for mark in own:
            if "text" in mark:
                mark["text"] = printable(mark["text"])
        marks += [{"panel": panel, **mark} for mark in own]
    notes = words.legend(curves, any(curve.together for curve in shown))
    if len(lines) < len(curves.outputs):
        notes.append(
            f"Of {len(curves.outputs):,} lines, the {len(lines)} that move most are drawn."
        )
    return {"marks": marks, "domain": domain, "notes": notes}


def sparkline(curve: Curve, largest: float) -> str:
    """An SVG path within -1 to 1, or "" if the curve has no direction to show."""
    places = curve.grid.places
    is_flag = all(isinstance(value, bool | None) for value in curve.grid.values)
    if (
        (curve.grid.scale == "category" and not is_flag)
        or curve.mean.shape[1] > 1
        or len(places) < 2
    ):
        return ""
    mean = curve.first.mean[: len(places), 0]
    if (reach := np.ptp(mean)) <= max(_ERRORS * curve.first.error, 1e-9 * largest):
        return ""
    x = 2 * (places - places[0]) / np.ptp(places) - 1
    y = (0.5 - (mean - mean.min()) / reach) * 0.9 * np.sqrt(reach / largest)
    return "M" + "L".join(f"{a:.2f},{b:.2f}" for a, b in zip(x, y, strict=True))


def _round_numbers(low: float, high: float, most: int) -> list[float]:
    """Up to about `most` multiples of 1, 2 or 5 times a power of ten."""
    power = 10.0 ** np.floor(np.log10((high - low) / most))
    step = next(n * power for n in (1, 2, 5, 10, 20) if (high - low) / (n * power) <= most + 0.5)
    return [float(n * step) for n in range(int(np.ceil(low / step)), int(high // step) + 1)]


def drawn_points(grid: Grid) -> Indices:
    """Which of the grid's values are drawn."""
    known = np.arange(len(grid.places))
    if grid.scale == "category":
        known = np.sort(np.argsort(-grid.shares[known], kind="stable")[:MOST_CATEGORIES])
    return np.append(known, np.arange(len(grid.places), len(grid.values)))


def tick_labels(grid: Grid) -> list[str]:
    """A label for each value. Long categories are shortened so that they still differ."""
    labels = list(map(printable, words.value_labels(grid)))
    if grid.scale != "category":
        return labels
    short = cut([labels[at] for at in drawn_points(grid)], _TICK_ROOM)
    return [short.get(label, label) for label in labels]


def _is_line(grid: Grid) -> bool:
    return grid.scale != "category" and len(grid.places) > 1


def _along(grid: Grid, places: Floats) -> Floats:
    end = _BEFORE_MISSING if grid.values[-1] is None else 0.97
    return np.asarray(0.03 + (end - 0.03) * (places - grid.places[0]) / np.ptp(grid.places))


def _xs(grid: Grid) -> Floats:
    n = len(drawn_points(grid))
    if not _is_line(grid):
        return (np.arange(n) + 0.5) / n
    return np.append(_along(grid, grid.places), [_MISSING_AT] * (n - len(grid.places)))


def _headings(curve: Curve, warns: bool) -> list[Mark]:
    grid = curve.grid
    hidden = grid.left_out + len(grid.values) - len(drawn_points(grid))
    notes = [
        f"⚠ tied to {curve.partner}" if warns and curve.partner else "",
        f"{count(hidden, 'rarer value')} not drawn" if hidden else "",
        f"moves with {listed(curve.tied, 1)}" if curve.tied else "",
        "in days" if grid.scale == "duration" else "",
    ]
    note = "; ".join(filter(None, notes))
    return [{"kind": "title", "text": curve.feature}, {"kind": "note", "text": note}]


def _lines(curve: Curve, lines: Indices, banded: bool) -> Iterator[Mark]:
    grid, labels = curve.grid, words.value_labels(curve.grid)
    points, xs = drawn_points(grid), _xs(grid)
    for order, (line, color) in enumerate(zip(lines, _COLORS, strict=False)):
        for at, x in zip(points, xs, strict=True):
            joined = _is_line(grid) and at < len(grid.places)
            # Side by side, so that the classes' ranges do not cover each other.
            shift = 0 if joined or not banded else 0.018 * (order - (len(lines) - 1) / 2)
            y = float(curve.mean[at, line])
            tip = {"Value": labels[at], "Mean": number(y), "Rows": f"{grid.shares[at]:.1%}"}
            mark: Mark = {"x": round(x + shift, 4), "y": y, "color": color}
            if joined and len(grid.places) <= MOST_CATEGORIES:
                yield {"kind": "dot", **mark}
            if banded:
                mark |= {"low": float(curve.low[at, line]), "high": float(curve.high[at, line])}
            yield {"kind": "line" if joined else "dot", "tip": tip, **mark}


def _held(curve: Curve, lines: Indices, domain: list[float]) -> Iterator[Mark]:
    """The second curve, on which the tied columns are held fixed."""
    if not curve.together:
        return
    grid, labels = curve.grid, words.value_labels(curve.grid)
    for line, color in zip(lines, _COLORS if len(lines) > 1 else [_HELD], strict=False):
        for at, x in zip(drawn_points(grid), _xs(grid), strict=True):
            y, joined = float(curve.mean[at, line]), _is_line(grid) and at < len(grid.places)
            mark: Mark = {"x": round(x, 4), "y": y, "color": color}
            if domain[0] <= y <= domain[1]:
                mark["tip"] = {"Value": labels[at], "Mean, held fixed": number(y)}
            yield {"kind": "held line" if joined else "held dot", **mark}


def _names(
    curve: Curve, lines: Indices, outputs: Sequence[Any], domain: list[float]
) -> Iterator[Mark]:
    """At the lines' right ends, if there are several."""
    last = drawn_points(curve.grid)[-1]
    ends, colors = curve.first.mean[last, lines], list(_COLORS)
    texts = [printable(str(outputs[line])) for line in lines]
    if len(lines) == 1:
        if not curve.together:
            return
        ends, colors = np.append(ends, curve.mean[last, lines]), [POSITIVE, _HELD]
        texts = ["together", "held fixed"]
    short = cut(texts, _NAME_ROOM)
    for text, color, end in zip(texts, colors, _apart(ends.clip(*domain), domain), strict=False):
        yield {"kind": "name", "y": float(end), "color": color, "text": short[text], "whole": text}


def _apart(ends: Floats, domain: list[float]) -> Floats:
    """Heights near `ends` at which names do not overlap."""
    order = np.argsort(ends)
    steps = np.arange(len(ends)) * (domain[1] - domain[0]) * _LINE_HEIGHT / HEIGHT
    raised = np.maximum.accumulate(ends[order] - steps).clip(max=domain[1] - steps[-1]) + steps
    return np.asarray(raised[np.argsort(order)])


def _below(grid: Grid, n_ticks: int) -> Iterator[Mark]:
    """Where the data lie, and the ticks."""
    points, xs, labels = drawn_points(grid), _xs(grid), tick_labels(grid)
    half = min(0.03, 0.4 * np.diff(xs).min(initial=1)) if not len(grid.histogram) else 0.02
    half = max(half, 0.004)
    bins = [(x - half, x + half, grid.shares[at]) for at, x in zip(points, xs, strict=True)]
    if len(grid.histogram):
        edges = np.linspace(xs[0], xs[len(grid.places) - 1], len(grid.histogram) + 1)
        bins[: len(grid.places)] = zip(edges, edges[1:] - 0.004, grid.histogram, strict=False)
    tallest = max(share for _, _, share in bins)
    for x, x2, share in bins:
        if share:
            height = round(max(share / tallest, 0.07), 2)
            yield {"kind": "bin", "x": round(x, 4), "x2": round(x2, 4), "y": height}
    ticks, needs = [(x, labels[at]) for at, x in zip(points, xs, strict=True)], 0.0
    if not _is_line(grid):
        needs = len(ticks) * (max(len(text) for _, text in ticks) * CHAR_WIDTH + 4)
    elif len(grid.places) > 2:
        places, texts = _ticks(grid, n_ticks - (grid.values[-1] is None))
        if places:
            ticks[: len(grid.places)] = zip(_along(grid, np.array(places)), texts, strict=True)
        else:
            del ticks[1 : len(grid.places) - 1]
            needs = 1.5 * CHAR_WIDTH * sum(len(text) for _, text in ticks)
    whole = dict(zip(labels, words.value_labels(grid), strict=True))
    for x, text in ticks:
        mark: Mark = {"kind": "tick", "x": round(x, 4), "text": text, "needs": needs}
        yield mark | {"whole": whole[text]} if whole.get(text, text) != text else mark


def _ticks(grid: Grid, most: int) -> tuple[list[float], list[str]]:
    low, high = grid.places[[0, -1]].tolist()
    if grid.scale != "date":
        places = _round_numbers(low, high, most)
        places = places if len(places) > 1 else _round_numbers(low, high, 2 * most)
        if (grid.places % 1 == 0).all():
            places = [place for place in places if place % 1 == 0]
        texts = words.short_numbers(places)
        every = 2 if len(places) > 2 and sum(len(text) + 2 for text in texts) > 8 * most else 1
        return places[::every], texts[::every]
    fits = (item for item in _DATE_STEPS.items() if (high - low) / item[1][0] <= most + 0.5)
    epoch, day = pd.Timestamp(0), pd.Timedelta(days=1)
    try:
        step, (days, pattern) = next(fits)
        start, end = epoch + low * day, epoch + high * day
        dates = pd.date_range(start.ceil(step if days < 1 else "D"), end, freq=step)
    except (StopIteration, OverflowError, ValueError):  # too far apart for pandas
        return [], []
    return [(date - epoch) / day for date in dates], list(dates.strftime(pattern))
