"""The Altair charts of importances, and their layout."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt

from permview._importance.chart import overview
from permview._importance.chart.data import BarParams, BarPicture
from permview._view.colors import NEGATIVE, POSITIVE
from permview._view.labels import ROOMS
from permview._view.theme import INK, LIVE_DATA, inert, inline, once, styled, tick_label, title

_ROWS, _LANES = alt.param(name="rowCount"), alt.param(name="laneCount")

# The layout, as Vega expressions in pixels. From left to right: names, bars (`width` wide),
# values, notes and the weights' table. A live chart is also given `longestLabel`.
_LAYOUT = {
    "narrow": "totalWidth > 0 && totalWidth < 700",
    "barHeight": "laneCount > 1 ? 12 : 16",
    "memberIndent": "12",
    "labelShare": "hasPairs ? 0.48 : hasSets ? 0.34 : totalWidth < 360 ? 0.26 : 0.3",
    "labelWidth": "totalWidth ? min(longestLabel + memberIndent, labelShare * totalWidth) : 320",
    "labelGap": "8",
    "sparkWidth": "sparks && !narrow ? 40 : 0",
    "charWidth": "7",
    "cellPadding": "8",
    # The minimum lengths keep the columns from moving when a minus sign or a verdict appears.
    "valueWidth": "max(valueChars, 6) * charWidth + cellPadding",
    # A narrow chart keeps its notes only where they name each bar's result or segment.
    "noteLimit": "!narrow ? 200 : laneCount > 1 ? 54 : 0",
    "isCut": "labelWidth < (totalWidth ? longestLabel + memberIndent : labelChars * charWidth)",
    "labelRoom": " + ".join(f"(labelWidth >= {room} * charWidth ? 1 : 0)" for room in ROOMS[1:]),
    "noteWidth": "min(max(noteChars, 10) * charWidth + cellPadding + 4, noteLimit)",
    "weightWidth": "weightChars ? weightChars * charWidth + cellPadding : 0",
    "spreadWidth": "spreadChars && !narrow ? spreadChars * charWidth + cellPadding : 0",
    "tableGap": "narrow ? 8 : 20",
    "tableWidth": "weightWidth + spreadWidth + 4",
    "shiftGap": "narrow ? 2 : 70",
    "panelWidth": "narrow ? tableWidth + shiftGap + 12 : max(tableWidth + shiftGap + 42, 220)",
    **overview.LAYOUT,
    "margins": "{top: 42 + overviewHeight, bottom: 2, "
    "left: labelWidth + sparkWidth + 2 * labelGap, "
    "right: valueWidth + noteWidth + (weightWidth ? tableGap + panelWidth : 12)}",
}
_REPEATS_LAYOUT = {"margins": "{top: 8, bottom: 36, left: 52, right: 12}"}
_LANE_HEIGHT, _ROW_PADDING = 14, 5
_VALUES_END = "width + valueWidth"
_WEIGHTS = f"{_VALUES_END} + noteWidth + tableGap"
_WEIGHTS_END = f"{_WEIGHTS} + tableWidth"


def _height(rows: Any, lanes: Any) -> Any:
    """The height of `rows` rows: a number for numbers, or a Vega expression for parameters."""
    return rows * (lanes * _LANE_HEIGHT + 2 * _ROW_PADDING)


def standalone(picture: BarPicture) -> alt.TopLevelMixin:
    """`picture` as a chart with its data inline."""
    params = picture["params"]
    chart: alt.LayerChart = _importances(
        inline(picture["rows"]), inert(params), picture["captions"]
    )
    # A number, not an expression, so that `.properties(height=...)` can replace it.
    chart.height = _height(params["rowCount"], params["laneCount"])
    return chart


def live_charts() -> dict[str, alt.TopLevelMixin]:
    params: dict[str, Any] = dict.fromkeys(BarParams.__annotations__, 0)
    params |= {"domain": [0, 1], "legend": [], "steps": []}
    height = alt.param("height", expr=_height(_ROWS, _LANES).to_dict()["expr"])
    bars = _importances(LIVE_DATA, params).add_params(height)
    return {"importances": bars, "repeats": _repeats()}


def _importances(
    data: dict[str, Any], params: Mapping[str, Any], captions: Sequence[str] = ()
) -> Any:
    rows = alt.Chart().transform_calculate(y="datum.slot + 0.5").encode(y=_y("y"))
    layers = [
        *_row_guides(),
        *_bars(),
        *_names_and_sums(rows),
        *_weights(rows),
        *_sparks(rows),
        *_guides(),
        *overview.layers(),
        _tooltips(),
    ]
    chart = alt.layer(*layers, data=data, title=title(captions))
    chart = chart.properties(width=380, background="white", padding=12)
    layout = _LAYOUT | {"rowHeight": _height(1, _LANES).to_dict()["expr"]}
    return styled(chart, {"longestLabel": 0, "sparks": False, **params}, layout)


def _repeats() -> alt.TopLevelMixin:
    """One feature's repeats as dots, and their running mean as a line."""
    x = alt.X("repeat:Q").scale(nice=False, zero=False, padding=8)
    base = alt.Chart().encode(x=x.axis(title="Repeat", tickMinStep=1, format=",d", grid=False))
    axis = alt.Axis(title=None, tickCount=4, grid=True, labelExpr=tick_label("abs(datum.value)"))
    y = alt.Y("value:Q", axis=axis).scale(zero=False, padding=6)
    layers = [
        once()
        .mark_rule(color=INK, opacity=0.6, clip=True)
        .encode(y=alt.YDatum(alt.expr("neutral"), type="quantitative")),
        base.mark_circle(color=POSITIVE, opacity=0.8, size=36).encode(y=y),
        base.mark_line(color=INK, strokeWidth=1.5).encode(y="mean:Q"),
    ]
    return styled(alt.layer(*layers, data=LIVE_DATA, height=106), {"neutral": 0}, _REPEATS_LAYOUT)


def _row_guides() -> list[Any]:
    """A rule between rows of several bars, and one that ties a set's members to it."""
    rows = alt.Chart().transform_calculate(top="datum.slot", bottom="datum.slot + 1")
    between = rows.transform_filter("laneCount > 1 && datum.slot").mark_rule(
        x=alt.expr(overview.LEFT), x2=alt.expr(overview.RIGHT), color=INK, opacity=0.18
    )
    tie = rows.transform_filter("isValid(datum.parent)").mark_rule(
        x=alt.expr("-labelGap - sparkWidth - 2"), color=POSITIVE, strokeWidth=2, opacity=0.6
    )
    return [
        between.encode(y=_y("top")).properties(name="separators"),
        tie.encode(y=_y("top"), y2="bottom:Q"),
    ]


def _bars() -> list[Any]:
    y = f"datum.slot + ({_ROW_PADDING} + {_LANE_HEIGHT} * (datum.bar.lane + 0.5)) / rowHeight"
    lanes = (
        alt.Chart()
        .transform_flatten(["bars"], as_=["bar"])
        .transform_calculate(y=y, value="datum.bar.value", harms="datum.bar.verdict == 'harms'")
        .encode(y=_y("y"))
    )
    bars = lanes.transform_filter("isValid(datum.value)")
    height = alt.expr("isValid(datum.parent) ? barHeight - 4 : barHeight")
    # A band runs along a bar that harms. One that may be noise has only its number tinted.
    highlight = bars.transform_filter("datum.bar.negative").mark_rect(
        x=alt.expr(f"datum.harms ? 0 : {_VALUES_END} - length(datum.bar.text) * charWidth - 1"),
        x2=alt.expr(f"{_VALUES_END} + 4"),
        height=alt.expr("barHeight"),
        cornerRadius=2,
        color=NEGATIVE,
        opacity=alt.expr("datum.harms ? 0.16 : 0.08"),
    )
    bar = bars.mark_rect(
        height=height,
        fill=alt.expr("datum.bar.color"),
        fillOpacity=alt.expr("datum.bar.opacity"),
        cornerRadius=2,
    ).encode(x=_x("value"), x2=alt.X2Datum(alt.expr("neutral")))
    value = lanes.mark_text(
        x=alt.expr(_VALUES_END),
        align="right",
        text=alt.expr("datum.bar.text"),
        color=alt.expr(f"datum.bar.negative ? '{NEGATIVE}' : ink"),
        fontWeight=alt.expr("datum.harms ? 600 : 400"),
        opacity=alt.expr("isValid(datum.value) ? 1 : 0.5"),
    )
    star = bars.transform_filter("datum.bar.overruled").mark_text(
        x=alt.expr(f"{_VALUES_END} + 1"), text="*", fontWeight=700
    )
    helps = "laneCount == 1 && datum.bar.verdict == 'helps'"
    note = lanes.transform_filter("noteWidth").mark_text(
        x=alt.expr(f"{_VALUES_END} + 10"),
        text=alt.expr("narrow ? datum.bar.brief : datum.bar.note"),
        limit=alt.expr("noteWidth"),
        fontSize=11,
        fontWeight=alt.expr(f"datum.harms ? 700 : {helps} ? 600 : 400"),
        opacity=alt.expr(f"datum.harms || {helps} ? 1 : 0.7"),
    )
    named = {"negatives": highlight, "bars": bar, "values": value, "stars": star, "notes": note}
    layers = [layer.properties(name=name) for name, layer in named.items()]
    return [*layers, *_intervals(bars), _folds(bars)]


def _folds(bars: Any) -> Any:
    """A dot for each fold, just under the interval's line."""
    dots = bars.transform_flatten(["bar.folds"], as_=["fold"]).transform_calculate(
        fold="clamp(datum.fold, domain[0], domain[1])"
    )
    offset = alt.expr("barHeight / 2 - 3")
    circles = dots.mark_circle(color=INK, opacity=0.65, size=16, yOffset=offset)
    return circles.encode(x=_x("fold")).properties(name="folds")


def _intervals(bars: Any) -> list[Any]:
    """A line with a cap at each end, or an arrow where it runs off the axis."""
    lines = bars.transform_filter(
        "isValid(datum.bar.low) && isValid(datum.bar.high)"
    ).transform_calculate(
        low="max(datum.bar.low, domain[0])", high="min(datum.bar.high, domain[1])"
    )
    line = lines.mark_rule(color=INK, opacity=0.8, strokeWidth=1.25)
    ends = [
        lines.mark_point(
            shape=alt.expr(f"datum.{end} == datum.bar.{end} ? 'M0,-1V1' : '{arrow}'"),
            size=36,
            color=INK,
            opacity=0.8,
            strokeWidth=1.25,
        ).encode(x=_x(end))
        for end, arrow in (("low", "M1.4,-1L0,0L1.4,1"), ("high", "M-1.4,-1L0,0L-1.4,1"))
    ]
    return [line.encode(x=_x("low"), x2="high:Q").properties(name="intervals"), *ends]


def _names_and_sums(rows: Any) -> list[Any]:
    indent = "(isValid(datum.parent) ? memberIndent : 0)"
    names = rows.mark_text(
        x=alt.expr(f"-labelGap - sparkWidth - {indent}"),
        align="right",
        text=alt.expr("datum.short && isCut ? datum.short[labelRoom] : datum.label"),
        limit=alt.expr(f"labelWidth + 2 - {indent}"),
        opacity=alt.expr("isValid(datum.parent) ? 0.75 : 1"),
    )
    sums = rows.transform_filter("isValid(datum.apart)").mark_point(
        shape="diamond", size=110, color=INK, opacity=1, strokeWidth=1.5
    )
    return [names.properties(name="names"), sums.encode(x=_x("apart")).properties(name="sums")]


def _sparks(rows: Any) -> list[Any]:
    """Each feature's curve in small, between its name and its bar."""
    x = alt.expr("-sparkWidth / 2 - 3")
    drawn = "sparkWidth && isValid(datum.spark)"
    lines = rows.transform_filter(drawn).mark_point(
        x=x, shape=alt.expr("datum.spark"), size=28**2, color=INK, opacity=0.6, strokeWidth=1.25
    )
    first = alt.Chart().transform_filter(drawn).transform_window(nth="row_number()")
    heading = first.transform_filter("datum.nth == 1").mark_text(
        x=x, y=-30, text="trend", align="center", opacity=0.75, fontSize=11
    )
    return [lines.properties(name="sparks"), heading.properties(name="trend")]


def _weights(rows: Any) -> list[Any]:
    """eli5's table: each weight on green or red, deeper the larger it is."""
    cells = rows.transform_filter("weightWidth && isValid(datum.weight)")
    color = alt.expr("datum.weight.share < 0 ? '#e63c28' : '#00aa46'")
    shading = cells.mark_rect(
        x=alt.expr(_WEIGHTS),
        x2=alt.expr(_WEIGHTS_END),
        height=alt.expr("rowHeight - 2"),
        color=color,
        opacity=alt.expr("0.42 * datum.weight.shade"),
    )
    weight = cells.mark_text(
        x=alt.expr(f"{_WEIGHTS} + weightWidth"), align="right", text=alt.expr("datum.weight.text")
    )
    spread = cells.transform_filter("spreadWidth").mark_text(
        x=alt.expr(f"{_WEIGHTS} + weightWidth + 5"),
        text=alt.expr("datum.weight.spread"),
        fontSize=11,
        opacity=0.7,
    )
    bar = cells.transform_filter("!narrow").mark_rect(
        x=alt.expr(f"{_WEIGHTS_END} + 6"),
        x2=alt.expr(f"{_WEIGHTS_END} + 6 + 56 * abs(datum.weight.share)"),
        height=6,
        color=color,
        opacity=0.75,
        cornerRadius=1,
    )
    shift = cells.transform_filter("datum.weight.shift").mark_text(
        x=alt.expr(f"{_WEIGHTS_END} + shiftGap"),
        text=alt.expr("narrow ? slice(datum.weight.shift, 0, 1) : datum.weight.shift"),
        fontSize=11,
        opacity=0.8,
    )
    return [shading, weight.properties(name="weights"), spread, bar, shift]


def _guides() -> list[Any]:
    """The zero line and the two panels' titles."""
    zero = (
        once()
        .mark_rule(color=INK, opacity=0.7)
        .encode(x=alt.XDatum(alt.expr("neutral"), type="quantitative"))
    )
    left = once().mark_text(
        x=alt.expr("narrow ? -labelWidth - labelGap : 0"),
        y=-30,
        text=alt.expr("axisTitle"),
        limit=alt.expr(f"narrow ? labelWidth + {_WEIGHTS_END} : {_WEIGHTS} - 12"),
        fontWeight=600,
    )
    right = once().mark_text(
        x=alt.expr(f"{_WEIGHTS} + (narrow ? 6 : 0)"),
        y=alt.expr("narrow ? -11 : -30"),
        text=alt.expr("!weightWidth ? '' : narrow ? 'Weight' : weightTitle"),
        limit=alt.expr("narrow ? 0 : panelWidth"),
        fontWeight=600,
    )
    return [zero, left, right]


def _tooltips() -> Any:
    return (
        alt.Chart()
        .transform_calculate(top="datum.slot", bottom="datum.slot + 1")
        .mark_rect(x=0, x2=alt.expr(_VALUES_END), opacity=0, tooltip=alt.expr("datum.tip"))
        .encode(y=_y("top"), y2="bottom:Q")
    )


def _x(field: str) -> alt.X:
    axis = alt.Axis(
        orient="top",
        title=None,
        tickCount=alt.expr("max(2, width / 90)"),
        labelExpr=tick_label("max(-domain[0], domain[1])"),  # one notation for the whole axis
        labelFlush=False,
        labelSeparation=6,
    )
    scale = alt.Scale(domain=alt.expr("domain"), nice=False, zero=False)
    return alt.X(f"{field}:Q", axis=axis, scale=scale)


def _y(field: str) -> alt.Y:
    scale = alt.Scale(domain=alt.expr("[0, rowCount]"), nice=False, reverse=True)
    return alt.Y(f"{field}:Q", axis=None, scale=scale)
