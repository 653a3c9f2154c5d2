"""The Altair chart of a selection: the score against the number of features."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt

from permview._selection.picture import SizePicture
from permview._view.colors import POSITIVE
from permview._view.theme import INK, LIVE_DATA, inert, inline, styled, tick_label, title

_LAYOUT = {"margins": "{top: 28, bottom: 42, left: 52, right: 8}"}
_LABEL_WIDTH = 28


def standalone(picture: SizePicture) -> alt.TopLevelMixin:
    """`picture` as a chart with its data inline."""
    return _chart(inline(picture["rows"]), inert(picture["params"]), picture["captions"])


def live_charts() -> dict[str, alt.TopLevelMixin]:
    params = {"heading": "", "axisTitle": "", "slotCount": 1, "domain": [0, 1]}
    return {"sizes": _chart(LIVE_DATA, params)}


def _chart(
    data: dict[str, Any], params: Mapping[str, Any], captions: Sequence[str] = ()
) -> alt.TopLevelMixin:
    chart = alt.layer(*_layers(), data=data, title=title(captions))
    chart = chart.properties(width=520, height=220, background="white", padding=12)
    return styled(chart, params, _LAYOUT)


def _layers() -> list[Any]:
    """Sizes are evenly spaced. Each is a fifth less than the last, so it is nearly a log scale."""

    def y(field: str) -> alt.Y:
        label = tick_label("max(-domain[0], domain[1])")
        axis = alt.Axis(title=None, tickCount=5, grid=True, labelExpr=label)
        scale = alt.Scale(domain=alt.expr("domain"), nice=False, zero=False)
        return alt.Y(f"{field}:Q", axis=axis, scale=scale)

    across = alt.Scale(domain=alt.expr("[-0.5, slotCount - 0.5]"), nice=False, zero=False)
    slots = alt.Chart().encode(x=alt.X("slot:Q", axis=None, scale=across))
    points = slots.transform_filter("isValid(datum.score)").encode(y=y("score"))
    banded = slots.transform_filter("isValid(datum.low)").encode(y=y("low"), y2="high:Q")
    best = alt.Chart().transform_filter("datum.best").encode(y=y("score"))
    once = alt.Chart().transform_filter("datum.slot == 0")
    named = {
        "band": banded.mark_area(color=POSITIVE, opacity=0.18),
        "ranges": banded.mark_rule(color=POSITIVE, opacity=0.3),
        "level": best.mark_rule(color=INK, opacity=0.55, strokeDash=[4, 3]),
        "best": best.mark_text(text="best", x=2, dy=-8, fontSize=11, opacity=0.75),
        "line": points.mark_line(color=POSITIVE, strokeWidth=2),
        "points": points.mark_circle(
            color=POSITIVE,
            opacity=1,
            size=alt.expr("datum.chosen ? 90 : 36"),
            tooltip=alt.expr("datum.text"),
        ),
        "ring": points.transform_filter("datum.marked").mark_point(
            color=INK, opacity=1, size=240, strokeWidth=1.5
        ),
        "sizes": _labels(slots),
        "across": once.mark_text(
            text="Number of features",
            x=alt.expr("width / 2"),
            y=alt.expr("height + 32"),
            align="center",
            fontSize=11,
        ),
        "up": once.mark_text(text=alt.expr("axisTitle"), x=0, y=-16, fontWeight=600),
    }
    return [layer.properties(name=name) for name, layer in named.items()]


def _labels(slots: Any) -> Any:
    """As many sizes as fit, counted from the chosen one so that it always has a label."""
    every = f"ceil({_LABEL_WIDTH} * slotCount / width)"
    return (
        slots.transform_calculate(own="datum.chosen ? datum.slot : 0")
        .transform_joinaggregate(anchor="max(own)")
        .transform_filter(f"(datum.slot - datum.anchor) % {every} == 0")
        .mark_text(
            text=alt.expr("format(datum.size, ',d')"),
            y=alt.expr("height + 12"),
            align="center",
            fontSize=11,
            fontWeight=alt.expr("datum.chosen ? 700 : 400"),
            opacity=alt.expr("datum.chosen ? 1 : isValid(datum.score) ? 0.75 : 0.4"),
        )
    )
