"""The Altair charts that draw the `marks`: small multiples, and the widget's one."""

from collections.abc import Sequence
from typing import Any

import altair as alt

from permview._effects.marks import HEIGHT, PANEL_WIDTH, Drawing
from permview._effects.surface import SurfaceDrawing
from permview._view.colors import POSITIVE
from permview._view.theme import LIVE_DATA, MUTED, inert, inline, styled, title

_NAME_WIDTH = 78
_LAYOUT = {
    "margins": "{top: 22, left: 52, right: named ? 88 : 24, bottom: needs > plotWidth ? 96 : 38}",
    "plotWidth": "max(totalWidth - 52 - (named ? 88 : 24), 40)",
}
_SIDE, _SURFACE_HEIGHT, _SURFACE_PANEL = 260, 220, 450
"""A surface's width and height, and its width with its labels and key."""
_SURFACE_LAYOUT = {
    "margins": "{top: 22, left: 112, right: 76, bottom: needs > plotWidth ? 104 : 44}",
    "plotWidth": "clamp(totalWidth - 112 - 76, 40, 420)",
}


def standalone(
    curves: Drawing | None, surfaces: Sequence[SurfaceDrawing], heading: str, captions: list[str]
) -> alt.TopLevelMixin:
    """Small multiples of the curves, and those of the surfaces below them."""
    is_named = bool(curves and any(mark["kind"] == "name" for mark in curves["marks"]))
    parts = [_multiples(curves)] if curves else []
    parts += [_surfaces(surfaces)] if surfaces else []
    width = PANEL_WIDTH + 50 + (_NAME_WIDTH - 8) * is_named if curves else _SURFACE_PANEL
    whole = parts[0] if len(parts) == 1 else alt.vconcat(*parts, spacing=30)
    chart = whole.properties(
        title=title(captions),
        background="white",
        padding=12,
        usermeta={"panelWidth": width} if len(parts) == 1 else {},
    )
    return styled(chart, {"heading": inert(heading), "named": is_named, "fontSize": 11}, {})


def _multiples(drawing: Drawing) -> Any:
    names = _marks("title").mark_text(x=0, y=-24, fontWeight=600, fontSize=12, limit=PANEL_WIDTH)
    layers = [*_layers(str(PANEL_WIDTH), drawing["domain"]), names.encode(text="text:N")]
    panel = alt.layer(*layers, data=inline(drawing["marks"]), width=PANEL_WIDTH, height=HEIGHT)
    return _facets(panel, 3).resolve_axis(y="independent")


def _surfaces(drawings: Sequence[SurfaceDrawing]) -> Any:
    rows = [
        {"panel": panel, **mark}
        for panel, each in enumerate(drawings)
        for mark in [{"kind": "title", "text": each["title"]}, *each["marks"]]
    ]
    names = _marks("title").mark_text(x=-60, y=-30, fontWeight=600, fontSize=12, limit=_SIDE + 120)
    layers = [*_surface_layers(str(_SIDE)), names.encode(text="text:N")]
    return _facets(alt.layer(*layers, data=inline(rows), width=_SIDE, height=_SURFACE_HEIGHT), 2)


def _facets(panel: Any, columns: int) -> Any:
    blank = alt.Header(title=None, labelExpr="''", labelPadding=0)  # labels=False has no effect
    return panel.facet(
        alt.Facet("panel:O", header=blank), columns=columns, spacing=18, align="each"
    )


def live_charts() -> dict[str, alt.TopLevelMixin]:
    chart = alt.layer(*_layers("width", alt.expr("domain")), data=LIVE_DATA, height=HEIGHT)
    params = {"domain": [0, 1], "named": False, "needs": 0, "fontSize": 11}
    surface = alt.layer(*_surface_layers("width"), data=LIVE_DATA, height=_SURFACE_HEIGHT)
    return {
        "curve": styled(chart, params, _LAYOUT),
        "surface": styled(surface, {"needs": 0, "fontSize": 11}, _SURFACE_LAYOUT),
    }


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
    layers = {
        "band": line.transform_filter("isValid(datum.low)")
        .mark_area(opacity=0.16)
        .encode(y=low, y2="high:Q"),
        "ranges": dot.transform_filter("isValid(datum.low)")
        .mark_rule(opacity=0.3, strokeWidth=6)
        .encode(y=low, y2="high:Q"),
        "held_curve": _marks("held line")
        .mark_line(strokeWidth=1.5, strokeDash=[4, 3], clip=True)
        .encode(x=x, y=y, color=color),
        "held_dots": _marks("held dot")
        .mark_point(opacity=1, size=70, strokeWidth=1.2, clip=True)
        .encode(x=x, y=y, color=color),
        "curve": line.mark_line(strokeWidth=2, strokeJoin="round").encode(y=y),
        "dots": dot.mark_circle(opacity=1, size=40).encode(y=y),
        "bins": _marks("bin")
        .mark_rect(y=alt.expr(f"{HEIGHT + 19} - 15 * datum.y"), y2=HEIGHT + 19)
        .encode(x=x, x2="x2:Q", color=alt.value("#888888"), opacity=alt.value(0.55)),
        "ticks": _ticks("tick", HEIGHT + 29, width).encode(x=x),
        "lines": _marks("name")
        .mark_text(
            x=alt.expr(f"{width} + 6"),
            align="left",
            limit=_NAME_WIDTH,
            fontWeight=600,
            tooltip=alt.expr("datum.whole"),
        )
        .encode(y=y, text="text:N", color=color),
        "note": _marks("note")
        .mark_text(
            x=0,
            y=-10,
            align="left",
            opacity=MUTED,
            limit=alt.expr(f"{width} + (named ? {_NAME_WIDTH} : 0)"),
        )
        .encode(text="text:N"),
        "tips": alt.Chart()
        .transform_filter("isValid(datum.tip)")
        .mark_circle(opacity=0, size=200, tooltip=alt.expr("datum.tip"))
        .encode(x=x, y=y),
    }
    return [layer.properties(name=name) for name, layer in layers.items()]


def _ticks(kind: str, y: int, width: str) -> Any:
    slants = f"datum.needs > {width}"
    labels = _marks(kind).mark_text(
        y=y,
        angle=alt.expr(f"{slants} ? 320 : 0"),
        align=alt.expr(f"{slants} ? 'right' : 'center'"),
        opacity=MUTED,
        tooltip=alt.expr("datum.whole"),
    )
    return labels.encode(text="text:N")


def _surface_layers(width: str) -> list[Any]:
    unit = alt.Scale(domain=[0, 1], nice=False)
    x, y = alt.X("x:Q", axis=None, scale=unit), alt.Y("y:Q", axis=None, scale=unit)
    shade = alt.Opacity("shade:Q", scale=None)

    def text(kind: str, **style: Any) -> Any:
        return _marks(kind).mark_text(**style).encode(text="text:N")

    def beside(pixels: int) -> Any:
        return alt.expr(f"{width} + {pixels}")

    layers = {
        "cells": _marks("cell")
        .mark_rect(color=POSITIVE, tooltip=alt.expr("datum.tip"))
        .encode(x=x, x2="x2:Q", y=y, y2="y2:Q", opacity=shade),
        "numbers": text("number", align="center").encode(x=x, y=y),
        "across": _ticks("x tick", _SURFACE_HEIGHT + 10, width).encode(x=x),
        "up": text(
            "y tick", x=-6, align="right", opacity=MUTED, limit=106, tooltip=alt.expr("datum.whole")
        ).encode(y=y),
        "across_name": text(
            "x name",
            x=alt.expr(f"{width} / 2"),
            y=alt.expr(f"{_SURFACE_HEIGHT} + (datum.needs > {width} ? 30 + datum.drop : 30)"),
            align="center",
            limit=alt.expr(width),
        ),
        "up_name": text("y name", x=-40, y=-11, limit=beside(40)),
        "key": _marks("key")
        .mark_rect(color=POSITIVE, x=beside(10), x2=beside(18))
        .encode(y=y, y2="y2:Q", opacity=shade),
        "key_ends": text("key end", x=beside(22), opacity=MUTED).encode(y=y),
    }
    return [layer.properties(name=name) for name, layer in layers.items()]
