"""The style that all Altair charts share, and how they carry the user's text.

All that depends on a result is data or a parameter. So ``make bundle`` can write the charts to
JSON, and a widget draws without importing Altair, which can take seconds.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
from jinja2.utils import htmlsafe_json_dumps

from permview._view.figures import legible
from permview._view.offline import offline

INK = alt.expr("ink")
"""The colour of text and lines. A page sets it to its own."""
MUTED = alt.expr("muted")
"""The opacity of lesser text."""
LIVE_DATA = {"name": "rows"}
"""The data of a widget's chart."""
_FONT = alt.expr("font")
_PLOT_WIDTH = "max(totalWidth - margins.left - margins.right, 40)"


def inline(rows: Sequence[Any]) -> dict[str, Any]:
    """Data for a chart. Altair writes it into a page as it is, so text with "<" is encoded."""
    rows = legible(list(rows))
    if "<" not in json.dumps(rows):
        return {"values": rows}
    return {"values": str(htmlsafe_json_dumps(rows)), "format": {"type": "json"}}


def inert(value: Any) -> Any:
    """Titles and parameters cannot be encoded, so an invisible space keeps "<" from being a tag."""
    return json.loads(json.dumps(legible(value)).replace("<", "<\\u200b"))


def once() -> alt.Chart:
    """A layer with one datum, so that its mark is drawn once."""
    return alt.Chart({"sequence": {"start": 0, "stop": 1}})


def tick_label(size: str) -> str:
    """With an exponent if the expression `size` is very small or very large."""
    return f"format(datum.value, datum.value && ({size} < 1e-5 || {size} >= 1e6) ? '~e' : ',~r')"


def styled(chart: Any, params: Mapping[str, Any], layout: Mapping[str, str]) -> alt.TopLevelMixin:
    """`chart` with its parameters and the shared style.

    `layout` has Vega expressions in pixels. A live chart is given `totalWidth`, and takes its size
    from `plotWidth` and from the `margins` of its layout. Elsewhere `totalWidth` is 0.
    """
    axis = alt.AxisConfig(
        domain=False,
        ticks=False,
        gridColor=INK,
        gridOpacity=0.1,
        labelColor=INK,
        labelFont=_FONT,
        titleFont=_FONT,
        labelOpacity=MUTED,
        labelFontSize=11,
        labelPadding=5,
        titleColor=INK,
        titleFontWeight="normal",
    )
    size = alt.expr("fontSize")
    text = alt.MarkConfig(color=INK, font=_FONT, fontSize=size, baseline="middle", align="left")
    point = alt.MarkConfig(filled=False)  # some themes fill points, which hides the interval caps
    values = {
        "ink": "#222222",
        "muted": 0.75,
        "font": "sans-serif",
        "fontSize": 12,
        "totalWidth": 0,
    }
    variables = [alt.param(name=name, value=value) for name, value in {**values, **params}.items()]
    rules = {**layout, "plotWidth": layout.get("plotWidth", _PLOT_WIDTH)} if layout else {}
    variables += [alt.param(name=name, expr=rule) for name, rule in rules.items()]
    finished: alt.TopLevelMixin = chart.add_params(*variables).configure(
        axis=axis, text=text, point=point, view={"stroke": None}, aria=False
    )
    return offline(finished)


def title(captions: Sequence[str] = ()) -> alt.Title:
    """The parameter `heading`, over `captions`. Vega-Lite allows no parameter for those."""
    return alt.Title(
        alt.expr("heading"),  # VegaFusion cannot read a title that is a list of lines
        subtitle=inert(captions),
        anchor="start",
        color="#000",  # a dark Altair theme would make it white, on our white background
        fontSize=14,
        subtitleFontSize=11,
        subtitleColor="#555555",
        subtitlePadding=6,
        offset=14,
    )
