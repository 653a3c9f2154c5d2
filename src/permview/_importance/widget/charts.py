"""The small charts of "Watch one shuffle". ``make bundle`` writes them to JSON."""

from typing import Any, Literal

import altair as alt

from permview._view.colors import NEGATIVE, POSITIVE
from permview._view.theme import INK, LIVE_DATA, styled, tick_label


def live_charts() -> dict[str, alt.TopLevelMixin]:
    return {"twins": _twins(), "dots": _dots()}


def _twins() -> alt.TopLevelMixin:
    """A feature against its twin. Both kinds of point set the axes, so that they never move."""
    rows = alt.Chart().encode(
        x=alt.X("x:Q", axis=_axis()).scale(zero=False, nice=False, padding=6),
        y=alt.Y("y:Q", axis=_axis()).scale(zero=False, nice=False, padding=6),
    )
    shuffled = rows.transform_filter("datum.shuffled").mark_point(
        shape="cross",
        angle=45,
        filled=True,
        color=NEGATIVE,
        size=28,
        opacity=alt.expr("showShuffled ? 0.8 : 0"),
    )
    real = rows.transform_filter("!datum.shuffled").mark_circle(
        color=POSITIVE, size=20, opacity=0.7
    )
    layers = shuffled.properties(name="shuffled"), real.properties(name="real")
    return styled(
        alt.layer(*layers, _title("x"), _title("y"), data=LIVE_DATA, height=150),
        {"xTitle": "", "yTitle": "", "showShuffled": False},
        {"margins": "{top: 4, bottom: 38, left: 58, right: 12}"},
    )


def _dots() -> alt.TopLevelMixin:
    """Each repeat as a dot. Dots that would overlap are stacked."""
    scale = alt.Scale(domain=alt.expr("domain"), nice=False, zero=False, padding=24)
    stacked = (
        alt.Chart()
        .transform_calculate(bin="round((datum.value - domain[0]) / (span(domain) || 1) * 40)")
        .transform_window(level="row_number()", groupby=["bin"], sort=[{"field": "watched"}])
        .transform_joinaggregate(levels="max(level)")
        .encode(x=alt.X("value:Q", axis=_axis(6), scale=scale))
    )
    y = alt.expr("height - 9 - (datum.level - 1) * min(14, (height - 30) / datum.levels)")
    others = stacked.transform_filter("!datum.watched").mark_circle(
        y=y, color=POSITIVE, opacity=0.75, size=90
    )
    watched = stacked.transform_filter("datum.watched")
    dot = watched.mark_point(y=y, fill=NEGATIVE, stroke=INK, strokeWidth=1.5, opacity=1, size=150)
    mean = watched.encode(x=alt.XDatum(alt.expr("meanValue"), type="quantitative"))
    layers = [
        mean.mark_rule(color=INK, strokeDash=[3, 3]),
        mean.mark_text(y=-9, align="center", text=alt.expr("meanLabel")),
        others.properties(name="others"),
        dot.properties(name="watched"),
    ]
    return styled(
        alt.layer(*layers, _title("x"), data=LIVE_DATA, height=110),
        {"xTitle": "", "domain": [0, 1], "meanValue": 0, "meanLabel": ""},
        {"margins": "{top: 20, bottom: 40, left: 24, right: 24}"},
    )


def _axis(n_ticks: int = 4) -> alt.Axis:
    labels = tick_label("abs(datum.value)")
    return alt.Axis(title=None, tickCount=n_ticks, grid=True, labelExpr=labels)


def _title(axis: Literal["x", "y"]) -> Any:
    """From the parameter ``xTitle`` or ``yTitle``, which an axis cannot take."""
    x, y, length, angle = {
        "x": ("width / 2", "height + 28", "width + 40", 0),
        "y": ("8 - margins.left", "height / 2", "height", 270),
    }[axis]
    return alt.Chart({"sequence": {"start": 0, "stop": 1}}).mark_text(
        x=alt.expr(x),
        y=alt.expr(y),
        limit=alt.expr(length),
        angle=angle,
        align="center",
        text=alt.expr(f"{axis}Title"),
    )
