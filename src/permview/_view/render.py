"""A document as text, as a notebook's output, and as a report that opens offline."""

import base64
import gzip
import json
import os
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from permview._base.finding import without_tip
from permview._view import figures
from permview._view.colors import shade
from permview._view.document import Column, Document, Table, and_more
from permview._view.labels import printable
from permview._view.numbers import count

if TYPE_CHECKING:
    import jinja2

Destination = str | os.PathLike[str] | None

_LICENCES = "/*! Third-party licences"
_LARGE_SPEC = 60_000
"""In characters."""


def as_text(document: Document) -> str:
    blocks = [_lines(table) for table in document.tables] or [[]]
    blocks[0] = [document.heading, *document.notes, *blocks[0]]
    blocks += [[f"! {finding}"] for finding in document.findings]
    return "\n\n".join("\n".join(filter(None, block)) for block in blocks)


def as_html(document: Document, svg: str = "") -> str:
    """For a notebook. `svg` is a picture with a title of its own, to replace the heading."""
    drawn = [figures.drawn(figures.figure(chart(), document.title)) for chart in document.charts]
    return template("output.html", document=document, svg=svg, figures=drawn)


def report(
    documents: Sequence[Document],
    path: Destination = None,
    title: str = "",
    notes: Sequence[str] = (),
) -> str | None:
    """One page, written to `path` or else returned. By default it has the documents' titles."""
    if not isinstance(path, str | os.PathLike | None):
        raise TypeError(f"path must be a file's path, or None for the text, not {path!r}.")
    parts = [
        (each, [figures.figure(chart(), each.title) for chart in each.charts]) for each in documents
    ]
    title = title or ", ".join(dict.fromkeys(each.title for each in documents))
    page = template("report.html", title=title, notes=notes, parts=parts)
    if path is None:
        return page
    Path(path).expanduser().write_bytes(page.encode("utf-8", "xmlcharrefreplace"))
    return None


def template(name: str, /, **values: Any) -> str:
    """Fill in a file of ``templates/``. Every value is escaped."""
    return _environment().get_template(name).render(values)


def _lines(table: Table) -> list[str]:
    rows = zip(*map(_aligned, table.columns), strict=True) if table.rows else ()
    return [printable(table.caption), *("  ".join(row).rstrip() for row in rows), *table.notes]


def _aligned(column: Column) -> list[str]:
    texts = [printable(cell) for cell in (column.name, *column.cells)]
    width = max(map(len, texts))
    return [text.rjust(width) if column.numeric else text.ljust(width) for text in texts]


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("permview._view"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: figures.legible(value) if type(value) is str else value,
    )
    environment.filters.update(
        data_url=figures.data_url, packed=_packed, shade=shade, without_tip=without_tip
    )
    environment.globals.update(and_more=and_more, count=count, chart_script=_chart_script, zip=zip)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


@cache
def _chart_script() -> tuple[str, str]:
    """``js/src/report.ts`` with Vega inside, gzipped, and a comment with its licences."""
    built = files("permview") / "_widget" / "static" / "report.js"
    code, _, licences = built.read_text(encoding="utf-8").partition(_LICENCES)
    return _zipped(code), _LICENCES + licences


def _packed(spec: dict[str, Any]) -> dict[str, Any] | str:
    """A large spec is gzipped, so that a report of many curves stays small."""
    text = json.dumps(spec, separators=(",", ":"))
    return spec if len(text) < _LARGE_SPEC else _zipped(text)


def _zipped(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(), mtime=0)).decode()
