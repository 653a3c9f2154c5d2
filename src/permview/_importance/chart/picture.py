"""Turns records into the data that the chart draws. Sizes are in `specs`."""

import math
from collections.abc import Collection, Iterable, Mapping
from textwrap import wrap

from permview._importance import words
from permview._importance.chart.data import BarParams, BarPicture, Key, Row
from permview._importance.chart.entries import Entry
from permview._importance.chart.heat import heat_map
from permview._importance.chart.lanes import Lanes
from permview._importance.chart.notes import notes
from permview._importance.chart.series import Series
from permview._importance.chart.view import Place, View, choose
from permview._view.colors import lane_color
from permview._view.labels import by_room, cut, listed, pairs_by_room, printable, sets_by_room
from permview._view.numbers import number

_LEGEND_CHARS, _CAPTION_CHARS = 44, 130


def picture(
    lanes: Lanes, view: View, pinned: Collection[str] = (), apart: Mapping[str, float] | None = None
) -> BarPicture:
    """A row per feature or set, and in it a bar per lane.

    `pinned` features are drawn even if they are not among the top ones. `apart` has the sum of
    each group's single importances.
    """
    apart = apart or {}
    series = [Series(label, record, lanes.sets) for label, record in lanes.records]
    Series.align(series)
    places, left_out = choose(lanes, series, view, {*pinned, *apart})
    rows = [_row(place, series, apart.get(place.name), bool(lanes.split)) for place in places]
    _arrange(rows, words.pairs(record for _, record in lanes.records))
    if rows and not lanes.split:
        rows[0]["heat"] = heat_map(series[0].record, pinned)
    drawn = [each.entries[p.name] for each in series for p in places if p.name in each.entries]
    titles = {each.record.method.title for each in series}
    title = titles.pop() if len(titles) == 1 else "Importance by method"
    domain = _domain(series[0].neutral, drawn, apart.values())
    shared, own = notes(lanes, rows)
    not_drawn = f"Not drawn: {left_out}." if left_out else ""
    paragraphs = [*lanes.verdicts, " ".join([*shared, not_drawn]), *own, *_closed_sets(rows)]
    return {
        "chart": "importances",
        "title": title,
        "summary": lanes.summary,
        "verdicts": list(lanes.verdicts),
        "measured": any(bar["value"] is not None for row in rows for bar in row["bars"]),
        "rows": rows,
        "params": _params(lanes, rows, domain, _heading(title, lanes, view), view),
        "rest": left_out,
        "notes": shared,
        "laneNotes": own,
        "captions": [line for each in paragraphs for line in wrap(printable(each), _CAPTION_CHARS)],
    }


def _row(place: Place, series: list[Series], apart: float | None, is_split: bool) -> Row:
    name, first = place.name, series[0]
    tip = {"title": name} | ({"Together": listed(place.members, 12)} if place.members else {})
    if is_split:
        label, weight = name, None
        bars = [each.lane_bar(name, lane) for lane, each in enumerate(series)]
        # The colon keeps a label from being one of the tooltip's own keys, such as "image".
        tip |= {f"{each.label}:": each.brief_tip(name) for each in series}
    else:
        entry = first.entries[name]
        label, weight, bars = entry.label, first.weight(entry), [first.bar(entry)]
        tip |= first.tip(entry)
    if apart is not None:
        tip["Sum of the singles"] = number(apart)
    return {
        "name": name,
        "label": printable(label),
        "slot": 0,
        "members": list(place.members),
        "parent": place.parent,
        "open": False,
        "bars": bars,
        "weight": weight,
        "heat": [],
        "apart": apart,
        "tip": tip,
    }


def _arrange(rows: list[Row], pairs: Mapping[str, tuple[str, str]]) -> None:
    """Give the rows their slots, the sets their arrows, and long names their short forms."""
    parents = {row["parent"] for row in rows}
    for slot, row in enumerate(rows):
        row["slot"], row["open"] = slot, row["name"] in parents
        if row["members"]:
            row["label"] = f"{'▼' if row['open'] else '►'} {row['label']}"
    drawn = {row["label"]: pairs[row["name"]] for row in rows if row["name"] in pairs}
    sizes = {row["label"]: len(row["members"]) for row in rows if row["members"]}
    short = by_room([row["label"] for row in rows]) | pairs_by_room(drawn) | sets_by_room(sizes)
    for row in rows:
        if row["label"] in short:
            row["short"] = short[row["label"]]


def _closed_sets(rows: list[Row]) -> list[str]:
    """A picture cannot be clicked, so its caption names the members that it hides."""
    return [
        f"{row['label']}: {listed(row['members'], 12)}."
        for row in rows
        if not row["open"] and not all(member in row["name"] for member in row["members"])
    ]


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


def _heading(title: str, lanes: Lanes, view: View) -> str:
    """An exported picture has no status line and no search box, so its title stands in."""
    status = "" if all(each.status == "done" for _, each in lanes.records) else " (unfinished)"
    search = f". Only names that contain “{view.search}”" if view.search else ""
    return f"{title}{status}: {lanes.summary}{search}"


def _legend(lanes: Lanes) -> list[Key]:
    if not lanes.split or lanes.steps:  # the steps have the lanes' colours and labels
        return []
    texts = cut([printable(label) for label, _ in lanes.records], _LEGEND_CHARS)
    return [
        {
            "text": texts[printable(label)],
            "detail": printable(lanes.details.get(label, "")),
            "color": lane_color(lane),
        }
        for lane, (label, _) in enumerate(lanes.records)
    ]


def _params(
    lanes: Lanes, rows: list[Row], domain: list[float], heading: str, view: View
) -> BarParams:
    records, legend = [record for _, record in lanes.records], _legend(lanes)
    bars = [bar for row in rows for bar in row["bars"]]
    cells = [row["weight"] for row in rows if row["weight"]]
    heat, label = rows[0]["heat"] if rows else [], printable(records[0].weights.label)
    by_change = bool(lanes.steps) and view.sort_of(lanes) == "disagreement"
    order = ", largest changes first" if by_change else ""
    return {
        "domain": domain,
        "neutral": records[0].neutral,
        "rowCount": max(len(rows), 1),
        "laneCount": len(records),
        "heatCount": math.isqrt(len(heat)),
        "hasPairs": bool(records[0].method.pairs),
        "hasSets": any(row["members"] for row in rows),
        "labelChars": _longest(
            [*(row["label"] for row in rows), *(s["label"] for s in lanes.steps)]
        ),
        "valueChars": _longest(bar["text"] for bar in bars),
        "noteChars": _longest(bar["note"] for bar in bars) if lanes.split else 0,
        "weightChars": _longest(cell["text"] for cell in cells),
        "spreadChars": _longest(cell["spread"] for cell in cells),
        "keyChars": _longest(key["text"] + key["detail"] for key in legend),
        "scoreChars": _longest(step["score"] for step in lanes.steps),
        "changeChars": _longest(each["text"] for step in lanes.steps for each in step["changes"]),
        "axisTitle": printable(words.shared_axis_title(records)) + order,
        "weightTitle": f"Model's own weights{f' ({label})' if label else ''}" if cells else "",
        "legendTitle": printable(lanes.legend_title),
        "legend": legend,
        "steps": list(lanes.steps),
        "heading": wrap(printable(heading), 90),
    }


def _longest(texts: Iterable[str]) -> int:
    return max(map(len, texts), default=0)
