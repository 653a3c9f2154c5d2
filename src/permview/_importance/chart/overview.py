"""The layers above the bars: the legend, the scores by step, and the heat map of pairs."""

from typing import Any

import altair as alt

from permview._importance.chart.series import TAG_CHARS
from permview._view.colors import POSITIVE
from permview._view.theme import INK, once

# Vega expressions in pixels, which go on from the layout in `specs`.
LAYOUT = {
    "keyWidth": "keyChars * 6.2 + 44",
    "keyColumns": "max(1, floor((totalWidth || 720) / keyWidth))",
    "keyRows": "ceil(length(legend) / keyColumns)",
    # Without a title, it is needed only where the notes may be too short to name the results.
    "hasLegend": f"length(legend) && (legendTitle || narrow || noteChars >= {TAG_CHARS})",
    "legendHeight": "hasLegend ? (keyRows + (legendTitle ? 1 : 0)) * 17 + 8 : 0",
    "stepHeight": "20",
    "stepsHeight": "length(steps) ? length(steps) * stepHeight + (narrow ? 54 : 38) : 0",
    "scoreWidth": "max(scoreChars, 5) * charWidth + cellPadding",
    "changeWidth": "changeChars * charWidth + (narrow ? 20 : 72)",
    "heatCell": "min(24, (totalWidth ? totalWidth - labelWidth - 24 : 480) / max(heatCount, 1))",
    "heatHeight": "heatCount ? heatCount * heatCell + 38 : 0",
    "overviewHeight": "legendHeight + stepsHeight + heatHeight",
}
_TOP = "-42 - overviewHeight"
LEFT = "-labelGap - sparkWidth - (totalWidth ? labelWidth : min(labelWidth, labelChars * 6))"
RIGHT = "width + valueWidth + noteWidth"


def layers() -> list[Any]:
    title = once().mark_text(
        x=alt.expr(f"length(steps) && !narrow ? 0 : {LEFT}"),
        y=alt.expr(f"{_TOP} + 10"),
        text=alt.expr("legendTitle"),
        limit=alt.expr("max(totalWidth - 16, 0)"),
        fontWeight=600,
    )
    return [title.properties(name="legendTitle"), *_legend(), *_steps(), *_heat()]


def _each(item: str, items: str) -> Any:
    """A datum for each item of the expression `items`. It has its place, from 0, in ``at``."""
    return (
        once()
        .transform_calculate(**{item: items})
        .transform_flatten([item])
        .transform_window(line="row_number()")
        .transform_calculate(at="datum.line - 1")
    )


def _legend() -> list[Any]:
    """A key for each compared result or segment, in the order of its bars."""
    keys = _each("key", "hasLegend ? legend : []")
    left = f"{LEFT} + floor(datum.at / keyRows) * keyWidth"
    y = alt.expr(f"{_TOP} + 10 + 17 * (datum.at % keyRows + (legendTitle ? 1 : 0))")
    swatch = keys.mark_square(
        x=alt.expr(f"{left} + 5"), y=y, size=100, opacity=1, color=alt.expr("datum.key.color")
    )
    text = keys.mark_text(
        x=alt.expr(f"{left} + 16"),
        y=y,
        text=alt.expr("datum.key.text + (datum.key.detail ? ': ' + datum.key.detail : '')"),
        limit=alt.expr("max(totalWidth - 28, 0)"),
    )
    return [swatch.properties(name="swatches"), text.properties(name="legend")]


def _steps() -> list[Any]:
    """A row for each result: its score as a dot and a number, then its two differences."""
    steps = _each("step", "steps").transform_calculate(label="datum.step.label")
    top, end = (
        f"{_TOP} + stepsHeight - 16 - length(steps) * stepHeight",
        f"{RIGHT} - 2 * changeWidth",
    )
    middle = f"{top} + (datum.at + 0.5) * stepHeight"
    y = alt.expr(middle)

    def x(place: str) -> Any:
        return alt.expr(f"6 + datum.step.{place} * max({end} - scoreWidth - 16, 0)")

    # Vega-Lite draws a rule only if its place is an encoding.
    joined = steps.transform_filter("isValid(datum.step.before)").encode(y=alt.value(y))
    above = alt.expr(f"{middle} - stepHeight")
    path = joined.mark_rule(color=INK, opacity=0.25).encode(
        x=alt.value(x("place")), x2=alt.value(x("before")), y2=alt.value(above)
    )
    line = joined.mark_rule(color=INK, opacity=0.8, strokeWidth=1.25).encode(
        x=alt.value(x("low")), x2=alt.value(x("high"))
    )
    dots = steps.transform_filter("isValid(datum.step.place)").mark_circle(
        x=x("place"), y=y, size=90, opacity=1, color=alt.expr("datum.step.color")
    )
    names = steps.mark_text(
        x=alt.expr("-labelGap"),
        y=y,
        align="right",
        text=alt.expr("isCut ? datum.step.short[labelRoom] : datum.label"),
        limit=alt.expr("labelWidth"),
    )
    scores = steps.mark_text(x=alt.expr(end), y=y, align="right", text=alt.expr("datum.step.score"))
    tips = steps.mark_rect(
        x=alt.expr(LEFT),
        x2=alt.expr(RIGHT),
        y=alt.expr(f"{middle} - stepHeight / 2"),
        y2=alt.expr(f"{middle} + stepHeight / 2"),
        opacity=0,
        tooltip=alt.expr("datum.step.tip"),
    )
    named = {
        "steps": dots,
        "stepLines": line,
        "stepNames": names,
        "scores": scores,
        "stepTips": tips,
    }
    changes = [
        layer
        for at in (0, 1)
        for layer in _changes(steps, at, f"{end} + {at} * changeWidth", y, top)
    ]
    return [path, *changes, *(layer.properties(name=name) for name, layer in named.items())]


def _changes(steps: Any, column: int, left: str, y: Any, top: str) -> list[Any]:
    """One column of differences, with their verdicts and its heading."""
    name, heading = [("sincePrevious", "vs previous"), ("sinceFirst", "vs first")][column]
    own = steps.transform_filter("datum.at").transform_calculate(
        change=f"datum.step.changes[{column}]"
    )
    end = f"{left} + changeChars * charWidth + (narrow ? 6 : 18)"
    style = {
        "y": y,
        "fontWeight": alt.expr("datum.change.clear ? 600 : 400"),
        "opacity": alt.expr("datum.change.clear ? 1 : 0.7"),
    }
    number = own.mark_text(
        x=alt.expr(end), align="right", text=alt.expr("datum.change.text"), **style
    )
    verdict = own.mark_text(
        x=alt.expr(f"{end} + (narrow ? 3 : 6)"),
        text=alt.expr("narrow ? datum.change.sign : datum.change.verdict"),
        fontSize=11,
        **style,
    )
    title = steps.transform_filter("!datum.at").mark_text(
        x=alt.expr(f"{left} + (narrow ? 10 : 22)"),
        y=alt.expr(f"{top} - 12"),
        text=heading,
        fontSize=11,
        opacity=0.75,
    )
    return [number.properties(name=name), verdict.properties(name=f"{name}Verdicts"), title]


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
        stroke=INK,
        strokeWidth=alt.expr("datum.cell.selected ? 2 : 0"),
        tooltip=alt.expr("datum.cell.tip"),
    )
    diagonal = cells.transform_filter("datum.cell.label").transform_calculate(
        label="datum.cell.label"
    )
    font = alt.expr("min(fontSize, heatCell - 1)")
    names = diagonal.mark_text(
        x=alt.expr("-labelGap"),
        y=y,
        align="right",
        fontSize=font,
        text=alt.expr("datum.label"),
        tooltip=alt.expr("datum.cell.tip"),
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
    return [squares.properties(name="heat"), names.properties(name="heatNames"), numbers]
