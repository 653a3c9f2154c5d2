"""Turns a pair's surface into marks. x and y run from 0 to 1, with an equal cell for each value."""

from collections.abc import Iterator
from typing import Literal, TypedDict

import numpy as np

from permview._base.types import Floats
from permview._effects import words
from permview._effects.marks import CHAR_WIDTH, drawn_points, tick_labels
from permview._effects.record import Curves, Grid, Surface
from permview._view.labels import listed, printable
from permview._view.numbers import column_format, count

_MOST_PRINTED = 5, 8
"""With up to so many cells across and up, each shows its number."""
_MOST_TICKS = 6
_PALEST, _DEEPEST = 0.05, 0.8
_KEY_STEPS = 12


class SurfaceMark(TypedDict, total=False):
    kind: Literal["cell", "number", "x tick", "y tick", "x name", "y name", "key", "key end"]
    x: float
    x2: float
    y: float
    y2: float
    shade: float
    text: str
    whole: str
    """The tooltip of a label that may be shortened."""
    needs: float
    """For an x tick: the width of plot, in pixels, below which the labels must slant."""
    drop: float
    """For the name below them: the pixels that it then moves down."""
    tip: dict[str, str]


class SurfaceDrawing(TypedDict):
    marks: list[SurfaceMark]
    title: str
    description: str
    """For a screen reader."""
    notes: list[str]


def surface_drawing(curves: Curves, surface: Surface) -> SurfaceDrawing:
    """Of the output that moves most. The first feature runs across, and the second up."""
    across, up = map(drawn_points, surface.grids)
    line = surface.liveliest
    mean = surface.mean[np.ix_(across, up)][..., line]
    first, second = map(printable, surface.features)
    labels = [list(map(printable, words.value_labels(grid))) for grid in surface.grids]
    text, reach = column_format(mean.ravel(), decimals=3), np.ptp(mean)
    is_flat = reach <= 1e-12 * np.abs(mean).max()
    shades = np.full(mean.shape, 0.3) if is_flat else _shade((mean - mean.min()) / reach)
    xs, ys = (np.linspace(0, 1, len(each) + 1).round(4).tolist() for each in (across, up))
    marks: list[SurfaceMark] = []
    for (i, j), value in np.ndenumerate(mean):
        tip = {"title": f"{first}: {labels[0][across[i]]}, {second}: {labels[1][up[j]]}"}
        tip["Mean"] = text(value)
        box: SurfaceMark = {"x": xs[i], "x2": xs[i + 1], "y": ys[j], "y2": ys[j + 1]}
        marks.append({"kind": "cell", **box, "shade": round(float(shades[i, j]), 2), "tip": tip})
        if np.less_equal(mean.shape, _MOST_PRINTED).all():
            x, y = (i + 0.5) / len(across), (j + 0.5) / len(up)
            marks.append({"kind": "number", "x": x, "y": y, "text": text(value)})
    ticks = list(_ticks(surface.grids[0]))
    longest = max(len(label) for _, label, _ in ticks) * CHAR_WIDTH
    needs = len(ticks) * (longest + 4)
    marks.append({"kind": "x name", "text": first, "needs": needs, "drop": round(0.55 * longest)})
    marks.append({"kind": "y name", "text": second})
    marks += [
        {"kind": "x tick", "x": x, "text": label, "whole": whole, "needs": needs}
        for x, label, whole in ticks
    ]
    marks += [
        {"kind": "y tick", "y": y, "text": label, "whole": whole}
        for y, label, whole in _ticks(surface.grids[1])
    ]
    marks += _key(text(mean.min()), text(mean.max()), is_flat)
    hidden = sum(grid.left_out + len(grid.values) for grid in surface.grids) - sum(mean.shape)
    notes = [
        "Each cell sets both features to its values in every row. All others keep their own.",
        f"⚠ In {first} × {second}, tied columns are held fixed: {listed(surface.tied, 3)}. Some "
        "cells rest on rows that never occur."
        if surface.tied
        else "",
        f"Not drawn: {count(hidden, 'rarer value')}." if hidden else "",
        "Of the outputs, this one moves most." if len(curves.outputs) > 1 else "",
    ]
    return {
        "marks": marks,
        "title": words.surface_title(curves, surface),
        "description": words.surface_description(curves, surface),
        "notes": list(filter(None, notes)),
    }


def _shade(share: Floats) -> Floats:
    return _PALEST + (_DEEPEST - _PALEST) * share


def _ticks(grid: Grid) -> Iterator[tuple[float, str, str]]:
    """Every category, or some of the ordered values and the missing one."""
    points, labels = drawn_points(grid), tick_labels(grid)
    whole = words.value_labels(grid)
    n, step = len(points), -(-len(points) // _MOST_TICKS)
    every = 1 if grid.scale == "category" else step
    for at in range((n - 1) % every, n, every):
        yield round((at + 0.5) / n, 4), labels[points[at]], printable(whole[points[at]])


def _key(lowest: str, highest: str, is_flat: bool) -> Iterator[SurfaceMark]:
    if is_flat:
        yield {"kind": "key end", "y": 0.5, "text": lowest}
        return
    edges = np.linspace(0, 1, _KEY_STEPS + 1).round(4).tolist()
    for at, shade in enumerate(_shade(np.linspace(0, 1, _KEY_STEPS)).round(2).tolist()):
        yield {"kind": "key", "y": edges[at], "y2": edges[at + 1], "shade": shade}
    yield {"kind": "key end", "y": 0.03, "text": lowest}
    yield {"kind": "key end", "y": 0.97, "text": highest}
