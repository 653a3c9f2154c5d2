"""The Altair charts that draw the `marks`: small multiples, and the widget's one."""

from typing import Any

import altair as alt

from permview._effects.marks import HEIGHT, PANEL_WIDTH, Drawing
from permview._view.theme import LIVE_DATA, MUTED, inert, inline, styled, title

_NAME_WIDTH = 64
_LAYOUT = {
    "margins": "{top: 22, left: 52, right: named ? 76 : 24, bottom: needs > plotWidth ? 84 : 38}",
    "plotWidth": "max(totalWidth - 52 - (named ? 76 : 24), 40)",
}


def multiples(drawing: Drawing, heading: str, captions: list[str]) -> alt.TopLevelMixin:
    is_named = any(mark["kind"] == "name" for mark in drawing["marks"])
    names = _marks("title").mark_text(x=0, y=-24, fontWeight=600, fontSize=12, limit=PANEL_WIDTH)
    layers = [*_layers(str(PANEL_WIDTH), drawing["domain"]), names.encode(text="text:N")]
    panel = alt.layer(*layers, data=inline(drawing["marks"]), width=PANEL_WIDTH, height=HEIGHT)
    blank = alt.Header(title=None, labelExpr="''", labelPadding=0)  # labels=False has no effect
    facets = panel.facet(alt.Facet("panel:O", header=blank), columns=3, spacing=18, align="each")
    chart = facets.resolve_axis(y="independent").properties(
        title=title(captions),
        background="white",
        padding=12,
        usermeta={"panelWidth": PANEL_WIDTH + 50 + (_NAME_WIDTH - 4) * is_named},
    )
    return styled(chart, {"heading": inert(heading), "named": is_named, "fontSize": 11}, {})


def live_charts() -> dict[str, alt.TopLevelMixin]:
    chart = alt.layer(*_layers("width", alt.expr("domain")), data=LIVE_DATA, height=HEIGHT)
    params = {"domain": [0, 1], "named": False, "needs": 0, "fontSize": 11}
    return {"curve": styled(chart, params, _LAYOUT)}


def _marks(kind: str) -> Any:
    return alt.Chart().transform_filter(f"datum.kind == '{kind}'")


def _layers(width: str, domain: Any) -> list[Any]:
    x = alt.X("x:Q", axis=None, scale=alt.Scale(domain=[0, 1], nice=False))
    scale = alt.Scale(domain=domain, nice=False, zero=False)
    label = "format(datum.value, abs(datum.value) >= 1e5 ? '~s' : ',~r')"
    axis = alt.Axis(title=None, tickCount=4, labelExpr=label)
    y, low = (alt.Y(f"{field}:Q", axis=axis, scale=scale) for field in ("y", "low"))
    color = alt.Color("color:N", scale=None)
    line, dot = (_marks(kind).encode(x=x, color=color) for kind in ("line", "dot"))
    slants = f"datum.needs > {width}"
    layers = {
        "band": line.transform_filter("isValid(datum.low)")
        .mark_area(opacity=alt.expr("named ? 0.1 : 0.18"))
        .encode(y=low, y2="high:Q"),
        "ranges": dot.transform_filter("isValid(datum.low)")
        .mark_rule(opacity=0.3, strokeWidth=6)
        .encode(y=low, y2="high:Q"),
        "curve": line.mark_line(strokeWidth=2, strokeJoin="round").encode(y=y),
        "dots": dot.mark_circle(opacity=1, size=40).encode(y=y),
        "bins": _marks("bin")
        .mark_rect(y=alt.expr(f"{HEIGHT + 19} - 15 * datum.y"), y2=HEIGHT + 19)
        .encode(x=x, x2="x2:Q", color=alt.value("#888888"), opacity=alt.value(0.55)),
        "ticks": _marks("tick")
        .mark_text(
            y=HEIGHT + 29,
            angle=alt.expr(f"{slants} ? 320 : 0"),
            align=alt.expr(f"{slants} ? 'right' : 'center'"),
            limit=alt.expr(f"{slants} ? 76 : 0"),
            opacity=MUTED,
        )
        .encode(x=x, text="text:N"),
        "lines": _marks("name")
        .mark_text(x=alt.expr(f"{width} + 6"), align="left", limit=_NAME_WIDTH, fontWeight=600)
        .encode(y=y, text="text:N", color=color),
        "note": _marks("note")
        .mark_text(x=0, y=-10, align="left", opacity=MUTED, limit=alt.expr(width))
        .encode(text="text:N"),
        "tips": alt.Chart()
        .transform_filter("isValid(datum.tip)")
        .mark_circle(opacity=0, size=200, tooltip=alt.expr("datum.tip"))
        .encode(x=x, y=y),
    }
    return [layer.properties(name=name) for name, layer in layers.items()]
