"""An Altair chart on a page: as a spec that the page draws, or as an image."""

import json
import re
from typing import Any, NamedTuple
from urllib.parse import quote

from permview._view.labels import printable

_GREY = {"ink": "#7d7d7d", "muted": 1}
"""An image cannot take the page's colour. This one reads on both light and dark."""
_NEEDLESS = re.compile(
    r' ((class|role|aria-\w+|pointer-events)="[^"]*"|(opacity|stroke-width)="1"'
    r'|font-family="sans-serif"|font-weight="400"|text-anchor="start")'
)
"""Attributes that do nothing in an image, or that only repeat a default."""


class Figure(NamedTuple):
    spec: dict[str, Any]
    heading: str
    caption: str
    svg: str = ""


def figure(chart: Any, page_title: str) -> Figure:
    """The chart's title and subtitle become text around it, so that they wrap."""
    import altair as alt

    with alt.theme.enable("none"):
        spec = as_spec(chart)
    title = spec.pop("title")
    heading, caption = (_text(title[part], spec) for part in ("text", "subtitle"))
    heading = heading.removeprefix(f"{page_title}: ")
    return Figure(spec, heading[:1].upper() + heading[1:], caption)


def as_spec(chart: Any) -> dict[str, Any]:
    """Strict JSON, with the data inside."""
    import altair as alt

    with alt.data_transformers.enable("default", max_rows=None):
        text = json.dumps(chart.to_dict(validate=False))
    spec: dict[str, Any] = json.loads(text, parse_constant=lambda _: None)  # JSON has no NaN
    del spec["$schema"]
    return spec


def legible(value: Any) -> Any:
    """Text, or JSON with text in it, with control codes spelled out: they break pages and SVG."""
    if isinstance(value, dict):
        return {key: legible(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(legible, value))
    return "\n".join(map(printable, value.split("\n"))) if isinstance(value, str) else value


def drawn(figure: Figure) -> Figure:
    """With an image, where one can be made. That is smaller than Vega, and needs no script."""
    spec = with_params(figure.spec, _GREY) | {"background": "transparent", "padding": 2}
    return figure._replace(svg=as_svg(spec))


def with_params(spec: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    params = [
        each | {"value": values[each["name"]]} if each["name"] in values else each
        for each in spec["params"]
    ]
    return spec | {"params": params}


def as_svg(spec: dict[str, Any]) -> str:
    """Empty without vl-convert, which is optional. It blocks all threads for up to two seconds."""
    try:
        import vl_convert
    except ImportError:
        return ""
    return vl_convert.vegalite_to_svg(legible(spec))


def data_url(svg: str) -> str:
    """Shortened, because notebooks save it. It has no double quote and no ampersand."""

    def shrink(tag: re.Match[str]) -> str:
        bare = _NEEDLESS.sub("", tag[0]).replace("<svg ", '<svg font-family="sans-serif" ')
        short = re.sub(r"(\d\d\.\d|\.\d\d)\d+", r"\1", bare)
        return short if "'" in short else short.replace('"', "'")

    return "data:image/svg+xml," + quote(re.sub(r"<[^>]*>", shrink, svg), safe=" <>/=':;,()")


def _text(title: Any, spec: dict[str, Any]) -> str:
    """A title that is text, lines of text, or a parameter that holds either."""
    if isinstance(title, dict):
        title = next(each["value"] for each in spec["params"] if each["name"] == title["expr"])
    return title if isinstance(title, str) else " ".join(title)
