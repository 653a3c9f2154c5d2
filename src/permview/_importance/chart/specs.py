"""The Altair charts of importances, and their layout."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt

from permview._importance.chart.data import BarParams, BarPicture
from permview._importance.chart.series import TAG_CHARS
from permview._view.colors import NEGATIVE, POSITIVE
from permview._view.labels import ROOMS
from permview._view.theme import INK, LIVE_DATA, inert, inline, styled, tick_label, title

_ROWS, _LANES = alt.param(name="rowCount"), alt.param(name="laneCount")

# The layout, as Vega expressions in pixels. From left to right: names, bars (`width` wide),
# values, notes and the weights' table. A live chart is also given `longestLabel`.
_LAYOUT = {
    "narrow": "totalWidth > 0 && totalWidth < 700",
    "barHeight": "laneCount > 1 ? 12 : 16",
    "labelShare": "totalWidth < 360 ? 0.26 : 0.3",
    "labelWidth": "totalWidth ? min(longestLabel + 2, labelShare * totalWidth) : 260",
    "labelGap": "8",
    "sparkWidth": "sparks && !narrow ? 40 : 0",
    "charWidth": "7",
    "cellPadding": "8",
    # The minimum lengths keep the columns from moving when a minus sign or a verdict appears.
    "valueWidth": "max(valueChars, 6) * charWidth + cellPadding",
    # A narrow chart keeps its notes only where they name each bar's result or segment.
    "noteLimit": "!narrow ? 200 : laneCount > 1 ? 54 : 0",
    # A legend is needed only where the notes may be too short to name the results.
    "legendHeight": f"narrow || noteChars >= {TAG_CHARS} ? length(legend) * 17 : 0",
    "labelRoom": " + ".join(f"(labelWidth >= {room} * charWidth ? 1 : 0)" for room in ROOMS[1:]),
    "noteWidth": "min(max(noteChars, 10) * charWidth + cellPadding, noteLimit)",
    "weightWidth": "weightChars ? weightChars * charWidth + cellPadding : 0",
    "spreadWidth": "spreadChars && !narrow ? spreadChars * charWidth + cellPadding : 0",
    "tableGap": "narrow ? 8 : 20",
    "tableWidth": "weightWidth + spreadWidth + 4",
    "shiftGap": "narrow ? 2 : 70",
    "panelWidth": "narrow ? tableWidth + shiftGap + 12 : max(tableWidth + shiftGap + 42, 220)",
    "heatCell": "min(24, (totalWidth ? totalWidth - labelWidth - 24 : 480) / max(heatCount, 1))",
    "heatHeight": "heatCount ? heatCount * heatCell + 38 : 0",
    "margins": "{top: 42 + heatHeight + legendHeight, bottom: 2, "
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
    params = dict.fromkeys(BarParams.__annotations__, 0) | {"domain": [0, 1], "legend": []}
    height = alt.param("height", expr=_height(_ROWS, _LANES).to_dict()["expr"])
    bars = _importances(LIVE_DATA, params).add_params(height)
    return {"importances": bars, "repeats": _repeats()}


def _importances(
    data: dict[str, Any], params: Mapping[str, Any], captions: Sequence[str] = ()
) -> Any:
    rows = alt.Chart().transform_calculate(y="datum.slot + 0.5").encode(y=_y("y"))
    layers = [
        *_bars(),
        *_names_and_sums(rows),
        *_weights(rows),
        *_sparks(rows),
        *_guides(),
        *_legend(),
        *_heat(),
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
        _once()
        .mark_rule(color=INK, opacity=0.6, clip=True)
        .encode(y=alt.YDatum(alt.expr("neutral"), type="quantitative")),
        base.mark_circle(color=POSITIVE, opacity=0.8, size=36).encode(y=y),
        base.mark_line(color=INK, strokeWidth=1.5).encode(y="mean:Q"),
    ]
    return styled(alt.layer(*layers, data=LIVE_DATA, height=106), {"neutral": 0}, _REPEATS_LAYOUT)


def _bars() -> list[Any]:
    y = f"datum.slot + ({_ROW_PADDING} + {_LANE_HEIGHT} * (datum.bar.lane + 0.5)) / rowHeight"
    bars = (
        alt.Chart()
        .transform_flatten(["bars"], as_=["bar"])
        .transform_filter("isValid(datum.bar.value)")
        .transform_calculate(y=y, value="datum.bar.value")
        .encode(y=_y("y"))
    )
    height, color = alt.expr("barHeight"), alt.expr("datum.bar.color")
    highlight = bars.transform_filter("datum.bar.negative").mark_rect(
        x=0, x2=alt.expr(f"{_VALUES_END} + 4"), height=height, color=NEGATIVE, opacity=0.12
    )
    bar = bars.mark_rect(
        height=height,
        fill=color,
        fillOpacity=alt.expr("datum.bar.opacity"),
        cornerRadius=2,
    ).encode(x=_x("value"), x2=alt.X2Datum(alt.expr("neutral")))
    value = bars.mark_text(
        x=alt.expr(_VALUES_END),
        align="right",
        text=alt.expr("datum.bar.text"),
        color=alt.expr(f"datum.bar.negative ? '{NEGATIVE}' : ink"),
        fontWeight=alt.expr("datum.bar.harms ? 600 : 400"),
    )
    note = bars.transform_filter("noteWidth").mark_text(
        x=alt.expr(f"{_VALUES_END} + 10"),
        text=alt.expr("narrow ? datum.bar.brief : datum.bar.note"),
        limit=alt.expr("noteWidth"),
        fontSize=11,
        fontWeight=alt.expr("datum.bar.harms ? 700 : 400"),
        opacity=0.7,
    )
    named = {"negatives": highlight, "bars": bar, "values": value, "notes": note}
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
    is_cut = "(!totalWidth || labelWidth < longestLabel)"
    names = rows.mark_text(
        x=alt.expr("-labelGap - sparkWidth"),
        align="right",
        text=alt.expr(f"datum.short && {is_cut} ? datum.short[labelRoom] : datum.label"),
        limit=alt.expr("labelWidth"),
    )
    sums = rows.transform_filter("isValid(datum.apart)").mark_point(
        shape="diamond", size=110, color=INK, opacity=1, strokeWidth=1.5
    )
    return [names.properties(name="names"), sums.encode(x=_x("apart")).properties(name="sums")]


def _sparks(rows: Any) -> list[Any]:
    """Each feature's curve in small, between its name and its bar."""
    x = alt.expr("-sparkWidth / 2 - 3")
    lines = rows.transform_filter("sparkWidth && isValid(datum.spark)").mark_point(
        x=x, shape=alt.expr("datum.spark"), size=28**2, color=INK, opacity=0.6, strokeWidth=1.25
    )
    heading = _once().mark_text(
        x=x,
        y=-11,
        text=alt.expr("sparkWidth ? 'trend' : ''"),
        align="center",
        opacity=0.75,
        fontSize=11,
    )
    return [lines.properties(name="sparks"), heading]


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


def _heat() -> list[Any]:
    """The pairs' heat map, above the bars. Its columns are numbered as its rows are."""
    cells = alt.Chart().transform_flatten(["heat"], as_=["cell"])
    top, size = "-heatHeight - 24", alt.expr("heatCell - 2")
    x = alt.expr("(datum.cell.column + 0.5) * heatCell")
    y = alt.expr(f"{top} + (datum.cell.row + 0.5) * heatCell")
    squares = cells.transform_filter("!datum.cell.label").mark_rect(
        x=x,
        y=y,
        width=size,
        height=size,
        align="center",
        baseline="middle",
        cornerRadius=2,
        fill=alt.expr(f"datum.cell.shade > 0.05 ? '{POSITIVE}' : ink"),
        fillOpacity=alt.expr("isValid(datum.cell.shade) ? max(datum.cell.shade, 0.05) : 0"),
        tooltip=alt.expr("datum.cell.tip"),
    )
    diagonal = cells.transform_filter("datum.cell.label")
    font = alt.expr("min(fontSize, heatCell - 1)")
    names = diagonal.mark_text(
        x=alt.expr("-labelGap"),
        y=y,
        align="right",
        fontSize=font,
        text=alt.expr("datum.cell.label"),
        limit=alt.expr("labelWidth"),
    )
    numbers = diagonal.mark_text(
        x=x,
        y=alt.expr(f"{top} - 8"),
        align="center",
        fontSize=alt.expr("min(11, heatCell * 0.7)"),
        opacity=0.75,
        text=alt.expr("datum.cell.column + 1"),
    )
    return [squares.properties(name="heat"), names, numbers]


def _guides() -> list[Any]:
    """The zero line and the two panels' titles."""
    zero = (
        _once()
        .mark_rule(color=INK, opacity=0.7)
        .encode(x=alt.XDatum(alt.expr("neutral"), type="quantitative"))
    )
    left = _once().mark_text(
        x=alt.expr("narrow ? -labelWidth - labelGap : 0"),
        y=-30,
        text=alt.expr("axisTitle"),
        limit=alt.expr(f"narrow ? labelWidth + {_WEIGHTS_END} : {_WEIGHTS} - 12"),
        fontWeight=600,
    )
    right = _once().mark_text(
        x=alt.expr(f"{_WEIGHTS} + (narrow ? 6 : 0)"),
        y=alt.expr("narrow ? -11 : -30"),
        text=alt.expr("!weightWidth ? '' : narrow ? 'Weight' : weightTitle"),
        limit=alt.expr("narrow ? 0 : panelWidth"),
        fontWeight=600,
    )
    return [zero, left, right]


def _legend() -> list[Any]:
    """A line for each compared result or segment, in the order of its bars."""
    lines = (
        _once()
        .transform_calculate(key="legendHeight ? legend : []")
        .transform_flatten(["key"])
        .transform_window(line="row_number()")
    )
    left, y = "-labelWidth - labelGap", alt.expr("17 * datum.line - 51 - legendHeight")
    swatch = lines.mark_square(
        x=alt.expr(f"{left} + 5"), y=y, size=100, opacity=1, color=alt.expr("datum.key.color")
    )
    text = lines.mark_text(
        x=alt.expr(f"{left} + 16"),
        y=y,
        text=alt.expr("datum.key.text"),
        limit=alt.expr("max(totalWidth - 28, 0)"),
    )
    return [swatch, text.properties(name="legend")]


def _tooltips() -> Any:
    return (
        alt.Chart()
        .transform_calculate(top="datum.slot", bottom="datum.slot + 1")
        .mark_rect(x=0, x2=alt.expr(_VALUES_END), opacity=0, tooltip=alt.expr("datum.tip"))
        .encode(y=_y("top"), y2="bottom:Q")
    )


def _once() -> alt.Chart:
    """A layer with one datum, so that its mark is drawn once."""
    return alt.Chart({"sequence": {"start": 0, "stop": 1}})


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
