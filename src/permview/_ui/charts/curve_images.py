"""The marks of `curves` as plain images, which a notebook shows with no script and no network."""

from collections.abc import Iterator
from html import escape
from itertools import groupby
from urllib.parse import quote

from permview._ui.charts.curves import HEIGHT, PANEL_WIDTH, Drawing, Mark, round_numbers
from permview._ui.text.curves import short_numbers

_GREY = "#7d7d7d"
"""An image cannot take the page's colour. This one reads on both light and dark."""
_TOP = 36


def images(drawing: Drawing) -> str:
    """An ``img`` element for each panel."""
    elements = []
    for _, panel in groupby(drawing["marks"], lambda mark: mark["panel"]):
        marks = list(panel)
        url = quote(_svg(marks, drawing["domain"]), safe=" /=':,()", errors="replace")
        name = escape(marks[0]["text"])
        elements.append(f'<img alt="{name}" style="margin:0" src="data:image/svg+xml,{url}">')
    return "".join(elements)


def _svg(marks: list[Mark], domain: list[float]) -> str:
    ticks = round_numbers(domain[0], domain[1], 5)
    labels = short_numbers(ticks)
    left = max(16 + 6 * max(map(len, labels), default=0), 44)
    width = left + PANEL_WIDTH + (76 if any(mark["kind"] == "name" for mark in marks) else 26)
    height = _TOP + HEIGHT + (88 if any(m.get("needs", 0) > PANEL_WIDTH for m in marks) else 44)
    grid = [
        f"<path d='M0,{y}H{PANEL_WIDTH}' stroke='{_GREY}' opacity='.2'/>"
        + _text(label, -5, y, "text-anchor='end'")
        for label, y in zip(labels, (_y(tick, domain) for tick in ticks), strict=True)
    ]
    return (
        f"<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' "
        f"viewBox='{-left} {-_TOP} {width} {height}' font-family='sans-serif' font-size='11' "
        f"fill='{_GREY}'>{''.join([*grid, *_lines(marks, domain), *_others(marks, domain)])}</svg>"
    )


def _lines(marks: list[Mark], domain: list[float]) -> Iterator[str]:
    shade = 0.1 if any(mark["kind"] == "name" for mark in marks) else 0.18
    on_lines = (mark for mark in marks if mark["kind"] == "line")
    for color, line in groupby(on_lines, lambda mark: mark["color"]):
        points = list(line)
        if "low" in points[0]:
            edge = [(p["x"], p["low"]) for p in points] + [(p["x"], p["high"]) for p in points][
                ::-1
            ]
            yield f"<path d='{_path(edge, domain)}' fill='{color}' opacity='{shade}'/>"
        path = _path([(point["x"], point["y"]) for point in points], domain)
        yield f"<path d='{path}' fill='none' stroke='{color}' stroke-width='2'/>"


def _others(marks: list[Mark], domain: list[float]) -> Iterator[str]:
    for mark in marks:
        kind, x, color = mark["kind"], round(mark.get("x", 0) * PANEL_WIDTH, 1), mark.get("color")
        if kind == "title":
            yield _text(mark["text"], 0, -24, "font-weight='bold' font-size='12'", 30)
        elif kind == "note":
            yield _text(mark["text"], 0, -10, "", 38)
        elif kind == "name":
            y = _y(mark["y"], domain)
            yield _text(mark["text"], PANEL_WIDTH + 6, y, f"font-weight='bold' fill='{color}'", 10)
        elif kind == "tick" and mark["needs"] > PANEL_WIDTH:
            style = f"text-anchor='end' transform='rotate(-40 {x} {HEIGHT + 29})'"
            yield _text(mark["text"], x, HEIGHT + 29, style, 12)
        elif kind == "tick":
            yield _text(mark["text"], x, HEIGHT + 29, "text-anchor='middle'")
        elif kind == "bin":
            right, bottom = mark["x2"] * PANEL_WIDTH, HEIGHT + 19
            path = f"M{x},{bottom}v{-15 * mark['y']:.1f}H{right:.1f}V{bottom}"
            yield f"<path d='{path}' opacity='.55'/>"
        elif kind == "dot":
            if "low" in mark:
                path = _path([(mark["x"], mark["low"]), (mark["x"], mark["high"])], domain)
                yield f"<path d='{path}' stroke='{color}' stroke-width='6' opacity='.3'/>"
            yield f"<circle cx='{x}' cy='{_y(mark['y'], domain)}' r='3.2' fill='{color}'/>"


def _y(value: float, domain: list[float]) -> float:
    return round(HEIGHT * (domain[1] - value) / (domain[1] - domain[0]), 1)


def _path(points: list[tuple[float, float]], domain: list[float]) -> str:
    return "M" + "L".join(f"{x * PANEL_WIDTH:.1f},{_y(y, domain)}" for x, y in points)


def _text(text: str, x: float, y: float, style: str, most: int = 40) -> str:
    text = text if len(text) <= most else f"{text[: most - 1]}…"
    text = "".join(each if each.isprintable() else " " for each in text)  # XML refuses some
    return f"<text x='{x}' y='{y + 4:.1f}' {style}>{escape(text)}</text>"
