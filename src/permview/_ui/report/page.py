"""The report's page. Its text and tables are plain HTML, so only the charts need scripts."""

import base64
import gzip
import json
import os
from collections.abc import Iterable, Mapping
from functools import cache
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd

from permview._base.finding import Finding
from permview._ui.text.numbers import column_format, count

Destination = str | os.PathLike[str] | None

_MOST_ROWS = 1_000
_OPEN_ROWS = 40
"""A longer table starts closed."""
_LICENCES = "/*! Third-party licences"
# The page can load nothing, whatever a chart names. Vega compiles its expressions with eval.
_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    "script-src 'unsafe-inline' 'unsafe-eval'"
)
_UNPACK = """
const bytes = Uint8Array.from(atob(document.getElementById("code").text), (c) => c.charCodeAt(0));
new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")))
  .text().then((code) => new Function(code)());
"""


def report(
    title: str,
    *,
    summary: str = "",
    charts: Iterable[Any] = (),
    tables: Mapping[str, pd.DataFrame] | None = None,
    findings: Iterable[Finding | str] = (),
    measured: Iterable[str] = (),
    reading: Iterable[str] = (),
    path: Destination = None,
) -> str | None:
    """Write the page to `path`, or return its text if there is none.

    `charts` are Altair charts or Vega-Lite specs, with their data inline. A chart's title and
    subtitle become text around it. `tables` has a frame for each caption; its index is not shown.
    `measured` and `reading` are sentences on what was measured and on how to read it.
    """
    if not isinstance(path, str | os.PathLike | None):
        raise TypeError(f"path must be a file's path, or None for the text, not {path!r}.")
    figures = "".join(_figure(_spec(chart), title) for chart in charts)
    messages = (each if isinstance(each, str) else each.message for each in findings)
    body = [
        f"<h1>{escape(title)}</h1>",
        summary and f'<p class="summary">{escape(summary)}</p>',
        _section("Findings", _list(messages, "findings")),
        figures and "<noscript><p>The charts need scripts. The tables do not.</p></noscript>",
        figures,
        _section("Numbers", "".join(_table(*each) for each in (tables or {}).items())),
        _section("What was measured", _list(measured)),
        _section("How to read it", _list(reading)),
        "<footer>Made with permview.</footer>",
    ]
    style = (files(__package__) / "page.css").read_text(encoding="utf-8")
    page = (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>{style}</style></head>\n"
        f"<body><main>{''.join(body)}</main>\n{figures and _scripts()}</body></html>\n"
    )
    if path is None:
        return page
    Path(path).expanduser().write_bytes(page.encode("utf-8", "xmlcharrefreplace"))
    return None


def _section(heading: str, body: str) -> str:
    return body and f"\n<h2>{heading}</h2>{body}"


def _list(lines: Iterable[str], kind: str = "notes") -> str:
    items = "".join(f"<li>{escape(line)}</li>" for line in dict.fromkeys(lines) if line)
    return items and f'<ul class="{kind}">{items}</ul>'


def _table(caption: str, frame: pd.DataFrame) -> str:
    columns = [_cells(str(name), column) for name, column in frame.head(_MOST_ROWS).items()]
    rows = "".join(f"<tr>{''.join(cells)}</tr>" for cells in zip(*columns, strict=True))
    rest = len(frame) - _MOST_ROWS
    return (
        f"\n<details{' open' * (len(frame) <= _OPEN_ROWS)}><summary>{escape(caption)}</summary>"
        f'<div class="scroll" tabindex="0"><table>{rows}</table></div>'
        + f"<p>… and {count(rest, 'more row')}.</p>" * (rest > 0)
        + "</details>"
    )


def _cells(name: str, column: pd.Series) -> list[str]:
    """A column's heading and cells. Numbers, also those given as text, align on the right."""
    text = column_format(column.dropna()) if column.dtype.kind == "f" else str
    texts = ["" if gap else text(cell) for cell, gap in zip(column, column.isna(), strict=True)]
    numbers = all(set(each.replace(" to ", "")) <= set("0123456789.,+-−e%") for each in texts)
    side = ' class="n"' * numbers
    return [f"<th{side}>{escape(name)}</th>", *(f"<td{side}>{escape(t)}</td>" for t in texts)]


def _spec(chart: Any) -> dict[str, Any]:
    """A copy of the chart as strict JSON, free of the user's Altair theme and transformer."""
    if not isinstance(chart, Mapping):
        import altair as alt

        with alt.theme.enable("none"), alt.data_transformers.enable("default", max_rows=None):
            chart = chart.to_dict(validate=False)
    spec: dict[str, Any] = json.loads(json.dumps(chart), parse_constant=lambda _: None)
    spec.pop("$schema", None)
    return spec


def _figure(spec: dict[str, Any], page_title: str) -> str:
    title = spec.pop("title", "")
    title = title if isinstance(title, dict) else {"text": title}
    heading, caption = (_text(title.get(part, ""), spec) for part in ("text", "subtitle"))
    heading = heading.removeprefix(f"{page_title}: ") if heading != page_title else ""
    heading = heading[:1].upper() + heading[1:]
    # Inside a script element, only "<" can start markup.
    data = json.dumps(spec, separators=(",", ":")).replace("<", "\\u003c")
    return (
        "\n<figure>"
        + (heading and f"<h3>{escape(heading)}</h3>")
        + f'<div class="chart"></div><script type="application/json">{data}</script>'
        + (caption and f"<figcaption>{escape(caption)}</figcaption>")
        + "</figure>"
    )


def _text(title: Any, spec: dict[str, Any]) -> str:
    """A title that is text, lines of text, or a parameter that holds either."""
    if isinstance(title, dict):
        values = {each["name"]: each.get("value", "") for each in spec.get("params", ())}
        title = values.get(title.get("expr"), "")
    return title if isinstance(title, str) else " ".join(title)


@cache
def _scripts() -> str:
    """``js/src/report.ts`` with Vega inside, gzipped, and the licences in plain text."""
    built = files("permview._ui") / "widget" / "static" / "report.js"
    code, _, licences = built.read_text(encoding="utf-8").partition(_LICENCES)
    packed = base64.b64encode(gzip.compress(code.encode(), mtime=0)).decode()
    return (
        f'<script type="text/plain" id="code">{packed}</script>\n'
        f"<script>{_UNPACK}{_LICENCES}{licences}</script>"
    )
