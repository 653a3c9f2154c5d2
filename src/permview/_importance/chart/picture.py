"""Turns records into the data that the chart draws. Sizes are in `specs`."""

import math
from collections.abc import Collection, Iterable, Mapping
from itertools import cycle
from textwrap import wrap

from permview._importance import words
from permview._importance.chart.data import BarParams, BarPicture, Key, Row
from permview._importance.chart.entries import Entry
from permview._importance.chart.heat import heat_map
from permview._importance.chart.lanes import Lanes
from permview._importance.chart.series import Series
from permview._importance.chart.view import View, choose
from permview._view.colors import POSITIVE
from permview._view.labels import by_room, cut
from permview._view.numbers import number

_PALETTE = (POSITIVE, "#e0a100", "#12a182", "#c671a8", "#7d7d8c", "#6cc1ea")
_LEGEND_CHARS = 44


def picture(
    lanes: Lanes, view: View, pinned: Collection[str] = (), apart: Mapping[str, float] | None = None
) -> BarPicture:
    """A row per feature, and in it a bar per lane.

    `pinned` features are drawn even if they are not among the top ones. `apart` has the sum of
    each group's single importances.
    """
    apart, is_split = apart or {}, lanes.split is not None
    series = [Series(label, record) for label, record in lanes.records]
    Series.align(series)
    names, left_out = choose(series, view, {*pinned, *apart})
    if is_split:
        rows = [_split_row(slot, name, series) for slot, name in enumerate(names)]
    else:
        rows = [_row(slot, name, series[0], apart.get(name)) for slot, name in enumerate(names)]
        if rows:
            rows[0]["heat"] = heat_map(series[0].record)
    short = by_room([row["label"] for row in rows])
    for row in rows:
        if row["label"] in short:
            row["short"] = short[row["label"]]
    drawn = [each.entries[name] for each in series for name in names if name in each.entries]
    summary = words.summary(series[0].record)
    if is_split:
        summary = "; ".join(f"{each.label}: {words.summary(each.record)}" for each in series)
    domain = _domain(series[0].neutral, drawn, apart.values())
    notes = _notes(series, rows)
    captions = [*notes, f"Not drawn: {left_out}."] if left_out else notes
    return {
        "chart": "importances",
        "title": series[0].record.method.title,
        "summary": summary,
        "verdicts": list(lanes.verdicts),
        "measured": any(bar["text"] for row in rows for bar in row["bars"]),
        "rows": rows,
        "params": _params(series, rows, domain, _heading(series, summary, view), is_split),
        "rest": left_out,
        "notes": notes,
        "captions": wrap(" ".join([*lanes.verdicts, *captions]), 130),
    }


def _row(slot: int, name: str, series: Series, apart: float | None) -> Row:
    entry = series.entries[name]
    tip = {"title": name, **series.tip(entry)}
    if apart is not None:
        tip["Sum of the singles"] = number(apart)
    return {
        "name": name,
        "label": entry.label,
        "slot": slot,
        "bars": [series.bar(entry)],
        "weight": series.weight(entry),
        "heat": [],
        "apart": apart,
        "tip": tip,
    }


def _split_row(slot: int, name: str, series: list[Series]) -> Row:
    return {
        "name": name,
        "label": name,
        "slot": slot,
        "bars": [
            each.lane_bar(each.entries[name], lane, color)
            for lane, (each, color) in enumerate(zip(series, cycle(_PALETTE)))
            if name in each.entries
        ],
        "weight": None,
        "heat": [],
        "apart": None,
        # The colon keeps a label from being one of the tooltip's own keys, such as "image".
        "tip": {"title": name, **{f"{each.label}:": each.brief_tip(name) for each in series}},
    }


def _domain(neutral: float, drawn: list[Entry], sums: Iterable[float]) -> list[float]:
    """The axis limits. Intervals driven by a few rows extend each end by at most half the range."""
    firm, loose = [neutral, *sums, *(entry.importance for entry in drawn)], list[float]()
    for entry in drawn:
        loose.extend(entry.folds)
        (loose if entry.few_rows else firm).extend([entry.low, entry.high])
    firm, loose = ([float(x) for x in values if math.isfinite(x)] for values in (firm, loose))
    reach = (max(firm) - min(firm)) / 2
    low = max(min(firm + loose), min(firm) - reach)
    high = min(max(firm + loose), max(firm) + reach)
    if low == high:
        return [neutral - 0.02, neutral + 0.1]
    margin = (high - low) / 40
    return [low - margin, high + margin]


def _heading(series: list[Series], summary: str, view: View) -> str:
    """An exported picture has no status line and no search box, so its title stands in."""
    status = "" if all(each.record.status == "done" for each in series) else " (unfinished)"
    search = f". Only names that contain “{view.query}”" if view.query else ""
    return f"{series[0].record.method.title}{status}: {summary}{search}"


def _legend(series: list[Series]) -> list[Key]:
    labels = [each.label for each in series]
    texts = cut(labels, _LEGEND_CHARS)
    pairs = zip(labels, cycle(_PALETTE))
    return [{"text": texts[label], "color": color} for label, color in pairs]


def _params(
    series: list[Series], rows: list[Row], domain: list[float], heading: str, is_split: bool
) -> BarParams:
    bars = [bar for row in rows for bar in row["bars"]]
    cells = [row["weight"] for row in rows if row["weight"]]
    titles = {words.axis_title(each.record) for each in series}
    label = series[0].record.weights.label
    return {
        "domain": domain,
        "neutral": series[0].neutral,
        "rowCount": max(len(rows), 1),
        "laneCount": len(series),
        "heatCount": math.isqrt(len(rows[0]["heat"])) if rows else 0,
        "valueChars": _longest(bar["text"] for bar in bars),
        "noteChars": _longest(bar["note"] for bar in bars) if is_split else 0,
        "weightChars": _longest(cell["text"] for cell in cells),
        "spreadChars": _longest(cell["spread"] for cell in cells),
        "axisTitle": titles.pop() if len(titles) == 1 else "Importance",
        "weightTitle": f"Model's own weights{f' ({label})' if label else ''}" if cells else "",
        "legend": _legend(series) if is_split else [],
        "heading": wrap(heading, 90),
    }


def _longest(texts: Iterable[str]) -> int:
    return max(map(len, texts), default=0)


def _notes(series: list[Series], rows: list[Row]) -> list[str]:
    if all(words.is_unfitted(each.record) for each in series):
        return ["The bars appear once the first fold's model is fitted."]
    weights = series[0].record.weights
    lacking = "The model has no weights of its own." if weights.values is None else ""
    unclear = any(e.verdict == "unclear" for each in series for e in each.entries.values())
    shifted = any(row["weight"] and row["weight"]["shift"] for row in rows)
    summed = any(row["apart"] is not None for row in rows)
    notes = {
        **{f"Lines: {words.interval_meaning(each.record)}.": True for each in series},
        "Squares: the bluer, the stronger the pair.": any(row["heat"] for row in rows),
        "Dots: the folds.": any(each.record.folds for each in series),
        "Faint bars could be noise.": unclear,
        **{note: True for each in series for note in words.verdict_notes(each.record)},
        weights.note or lacking: len(series) == 1 and not series[0].record.method.pairs,
        "▲▼ The rank by weight, where it is far from the rank by importance.": shifted,
        "◇ The sum of a group's single importances.": summed,
        **{note: True for each in series for note in words.method_notes(each.record)},
    }
    return [note for note, applies in notes.items() if note and applies]
