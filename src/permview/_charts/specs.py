"""The Altair charts. They hold no numbers: all that varies is data or a parameter.

That lets ``make bundle`` write them out once, so that the widget draws without importing Altair.
"""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import altair as alt

from permview._charts.data import Picture
from permview._charts.series import NEGATIVE, POSITIVE

_INK, _FONT = alt.expr("ink"), alt.expr("font")
_PARAMS: dict[str, Any] = {
    "domain": [0, 1],
    "neutral": 0,
    "rowCount": 1,
    "barHeight": 16,
    "valueWidth": 0,
    "noteWidth": 0,
    "weightWidth": 0,
    "spreadWidth": 0,
    "axisTitle": "",
    "weightTitle": "",
    "heading": [],
    # These depend on the page, not on the result.
    "labelWidth": 260,
    "narrow": False,
}

# Left to right: names, bars (`width` wide), values, verdicts, then the weights' table.
_VALUES_END = "width + valueWidth"
_WEIGHTS = f"{_VALUES_END} + noteWidth + (narrow ? 8 : 20)"
_WEIGHTS_END = f"{_WEIGHTS} + weightWidth + spreadWidth + 4"

_TICK_LABEL = (
    "format(datum.value, "
    "datum.value && (abs(datum.value) < 1e-4 || abs(datum.value) >= 1e6) ? '~e' : ',~r')"
)


def standalone(picture: Picture) -> alt.LayerChart:
    """`picture` as a chart that needs nothing else."""
    data: dict[str, Any] = {"values": picture["rows"]}
    if "<" in (text := json.dumps(picture["rows"])):
        # Altair writes data into a page as it is, where "</script>" in a name would end the script.
        data = {"values": text.replace("<", "\\u003c"), "format": {"type": "json"}}
    chart = importances(data, picture["params"])
    chart.title.subtitle = picture["captions"]  # Vega-Lite allows no parameter here
    return chart.properties(**picture["page"])


def importances(data: dict[str, Any], params: Mapping[str, Any]) -> alt.LayerChart:
    rows = alt.Chart().transform_calculate(y="datum.slot + 0.5").encode(y=_y("y"))
    layers = [*_bars(), *_names_and_sums(rows), *_weights(rows), *_fixtures(), _tooltips()]
    return _finished(alt.layer(*layers, data=data, title=_title()), _PARAMS | dict(params))


def rounds(data: dict[str, Any]) -> alt.LayerChart:
    """One feature's rounds as dots, and their running mean as a line."""
    x = alt.X("round:Q").scale(nice=False, zero=False, padding=8)
    base = alt.Chart().encode(x=x.axis(title="Round", tickMinStep=1, format=",d", grid=False))
    axis = alt.Axis(title=None, tickCount=4, grid=True, labelExpr=_TICK_LABEL)
    y = alt.Y("value:Q", axis=axis).scale(zero=False, padding=6)
    layers = [
        _once()
        .mark_rule(color=_INK, opacity=0.6, clip=True)
        .encode(y=alt.YDatum(alt.expr("neutral"), type="quantitative")),
        base.mark_circle(color=POSITIVE, opacity=0.8, size=36).encode(y=y),
        base.mark_line(color=_INK, strokeWidth=1.5).encode(y="mean:Q"),
    ]
    chart = alt.layer(*layers, data=data).properties(height=110)
    return _finished(chart, {"neutral": 0})


def _finished(chart: Any, params: Mapping[str, Any]) -> alt.LayerChart:
    axis = alt.AxisConfig(
        domain=False,
        ticks=False,
        gridColor=_INK,
        gridOpacity=0.1,
        labelColor=_INK,
        labelFont=_FONT,
        titleFont=_FONT,
        labelOpacity=0.75,
        labelFontSize=11,
        labelPadding=5,
        titleColor=_INK,
        titleFontWeight="normal",
    )
    text = alt.MarkConfig(color=_INK, font=_FONT, fontSize=12, baseline="middle", align="left")
    point = alt.MarkConfig(filled=False)  # some themes fill points, which hides the interval caps
    values = {"ink": "#222222", "font": "sans-serif", **params}
    variables = [alt.param(name=name, value=value) for name, value in values.items()]
    finished: alt.LayerChart = chart.add_params(*variables).configure(
        axis=axis, text=text, point=point, view={"stroke": None}, aria=False
    )
    return finished


def _title() -> alt.Title:
    return alt.Title(
        alt.expr("heading"),  # VegaFusion cannot read a title that is a list of lines
        anchor="start",
        color="#000",  # a dark Altair theme would make it white, on our white background
        fontSize=14,
        subtitleFontSize=11,
        subtitleColor="#555555",
        subtitlePadding=6,
        offset=14,
    )


def _bars() -> list[Any]:
    bars = (
        alt.Chart()
        .transform_flatten(["bars"], as_=["bar"])
        .transform_filter("isValid(datum.bar.value)")
        .transform_calculate(y="datum.slot + datum.bar.lane", value="datum.bar.value")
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
        fontWeight=alt.expr("datum.bar.note == 'harms' ? 600 : 400"),
    )
    note = bars.transform_filter("noteWidth").mark_text(
        x=alt.expr(f"{_VALUES_END} + 10"),
        text=alt.expr("datum.bar.note"),
        limit=alt.expr("noteWidth"),
        fontSize=11,
        fontWeight=alt.expr("datum.bar.note == 'harms' ? 700 : 400"),
        opacity=0.7,
    )
    named = {"negatives": highlight, "bars": bar, "values": value, "notes": note}
    return [*(layer.properties(name=name) for name, layer in named.items()), *_intervals(bars)]


def _intervals(bars: Any) -> list[Any]:
    """A line with a cap at each end, or an arrow where it runs off the axis."""
    lines = bars.transform_filter(
        "isValid(datum.bar.low) && isValid(datum.bar.high)"
    ).transform_calculate(
        low="max(datum.bar.low, domain[0])", high="min(datum.bar.high, domain[1])"
    )
    line = lines.mark_rule(color=_INK, opacity=0.8, strokeWidth=1.25)
    ends = [
        lines.mark_point(
            shape=alt.expr(f"datum.{end} == datum.bar.{end} ? 'M0,-1V1' : '{arrow}'"),
            size=36,
            color=_INK,
            opacity=0.8,
            strokeWidth=1.25,
        ).encode(x=_x(end))
        for end, arrow in (("low", "M1.4,-1L0,0L1.4,1"), ("high", "M-1.4,-1L0,0L-1.4,1"))
    ]
    return [line.encode(x=_x("low"), x2="high:Q").properties(name="intervals"), *ends]


def _names_and_sums(rows: Any) -> list[Any]:
    names = rows.mark_text(
        x=-8, align="right", text=alt.expr("datum.label"), limit=alt.expr("labelWidth")
    )
    sums = rows.transform_filter("isValid(datum.apart)").mark_point(
        shape="diamond", size=110, color=_INK, opacity=1, strokeWidth=1.5
    )
    return [names.properties(name="names"), sums.encode(x=_x("apart")).properties(name="sums")]


def _weights(rows: Any) -> list[Any]:
    """eli5's table: each weight on green or red, deeper the larger it is."""
    cells = rows.transform_filter("weightWidth && isValid(datum.weight)")
    color = alt.expr("datum.weight.share < 0 ? '#e63c28' : '#00aa46'")
    shading = cells.mark_rect(
        x=alt.expr(_WEIGHTS),
        x2=alt.expr(_WEIGHTS_END),
        height=22,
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
        x=alt.expr(f"{_WEIGHTS_END} + (narrow ? 2 : 70)"),
        text=alt.expr("narrow ? slice(datum.weight.shift, 0, 1) : datum.weight.shift"),
        fontSize=11,
        opacity=0.8,
    )
    return [shading, weight.properties(name="weights"), spread, bar, shift]


def _fixtures() -> list[Any]:
    """The zero line and the two panels' titles."""
    zero = (
        _once()
        .mark_rule(color=_INK, opacity=0.7)
        .encode(x=alt.XDatum(alt.expr("neutral"), type="quantitative"))
    )
    left = _once().mark_text(
        x=alt.expr("narrow ? -labelWidth - 8 : 0"),
        y=-30,
        text=alt.expr("axisTitle"),
        limit=alt.expr(f"narrow ? labelWidth + {_WEIGHTS_END} : {_WEIGHTS} - 12"),
        fontWeight=600,
    )
    right = _once().mark_text(
        x=alt.expr(f"{_WEIGHTS} + (narrow ? 6 : 0)"),
        y=alt.expr("narrow ? -11 : -30"),
        text=alt.expr("!weightWidth ? '' : narrow ? 'Weight' : weightTitle"),
        limit=alt.expr("max(weightWidth + spreadWidth + 116, 220)"),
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


def _once() -> alt.Chart:
    return alt.Chart({"sequence": {"start": 0, "stop": 1}})


def _x(field: str) -> alt.X:
    axis = alt.Axis(
        orient="top",
        title=None,
        tickCount=alt.expr("max(2, width / 90)"),
        labelExpr=_TICK_LABEL,
        labelFlush=False,
        labelSeparation=6,
    )
    scale = alt.Scale(domain=alt.expr("domain"), nice=False, zero=False)
    return alt.X(f"{field}:Q", axis=axis, scale=scale)


def _y(field: str) -> alt.Y:
    scale = alt.Scale(domain=alt.expr("[0, rowCount]"), nice=False, reverse=True)
    return alt.Y(f"{field}:Q", axis=None, scale=scale)


def as_json() -> str:
    """The widget's charts, in Vega-Lite, each reading the data set ``rows``."""
    data = {"name": "rows"}
    with alt.theme.enable("none"), alt.data_transformers.enable("default"):
        specs = {"importances": importances(data, {}).to_dict(), "rounds": rounds(data).to_dict()}
    for spec in specs.values():
        del spec["$schema"]  # it would tie the file to one release of Altair
    return json.dumps(specs, sort_keys=True, separators=(",", ":"))


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(as_json() + "\n", encoding="utf-8")
