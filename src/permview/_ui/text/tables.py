"""A Result as a table in the style of eli5's, in text and in HTML."""

import math
from dataclasses import dataclass, replace
from html import escape

import pandas as pd

from permview._results.record import Record
from permview._ui.text import words
from permview._ui.text.numbers import column_format, count

_TOP = 20
_TOP_OF_SEGMENT = 10
_LEFT_ALIGNED = ("Feature", "Verdict")


@dataclass(frozen=True)
class _Table:
    heading: str
    columns: dict[str, list[str]]
    effects: list[float]
    """Each row's distance from "no effect", as a share of the largest."""
    notes: list[str]


def as_text(result: Record) -> str:
    blocks = []
    for table in _tables(result):
        columns = [_aligned(name, cells) for name, cells in table.columns.items()]
        lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
        blocks.append("\n".join([table.heading, *lines, *table.notes]))
    return "\n\n".join([*blocks, *(f"! {finding.message}" for finding in result.all_findings)])


def as_html(result: Record) -> str:
    return tables_html(result) + findings_html(result)


def tables_html(result: Record, label: str = "") -> str:
    parts = []
    for table in _tables(result):
        head = "".join(_cell("th", name, name) for name in table.columns)
        body = "".join(_html_row(table, index) for index in range(len(table.effects)))
        parts.append(f"<p><b>{label and f'{escape(label)} · '}{escape(table.heading)}</b></p>")
        parts.append(f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>")
        parts.append(f"<p><small>{escape(' '.join(table.notes))}</small></p>")
    return _without_formulas("".join(parts))


def findings_html(result: Record) -> str:
    return _without_formulas("".join(f"<p>⚠ {escape(f.message)}</p>" for f in result.all_findings))


def shade(effect: float) -> float:
    """eli5's depth of shading, from 0 to 1, for a share of the largest weight."""
    return float(abs(effect) ** 0.7)


def _tables(result: Record) -> list[_Table]:
    tables = []
    for single in map(result.only, result.metrics):
        tables.append(_table(single, single.frame()))
        for label, own in single.segments:
            table = _table(own, own.frame(), _TOP_OF_SEGMENT)
            tables.append(replace(table, heading=f"{label}: {words.summary(own)}", notes=[]))
    return tables


def _table(record: Record, frame: pd.DataFrame, top: int = _TOP) -> _Table:
    shown = frame[(frame["rank"] <= top) | (frame["verdict"] == "harms")]
    status = "" if record.status == "done" else f" ({record.status})"
    effects = (shown["importance"] - record.neutral).fillna(0.0)
    notes = [
        f"… and {count(len(frame) - len(shown), 'more feature')}." * (len(shown) < len(frame)),
        f"Importance: {words.axis_title(record)}.",
        "" if words.is_unfitted(record) else f"{words.interval_meaning(record)}.",
        *words.verdict_notes(record),
        *words.method_notes(record),
    ]
    return _Table(
        heading=f"{record.method.title}: {words.summary(record)}{status}",
        columns=text_columns(record, shown),
        effects=(effects / (effects.abs().max() or 1.0)).tolist(),
        notes=[note for note in notes if note],
    )


def text_columns(record: Record, shown: pd.DataFrame) -> dict[str, list[str]]:
    text, labels = column_format(shown["importance"]), words.labels(record)
    columns = {
        "Feature": [labels[name] for name in shown["feature"]],
        "Importance": [text(value) for value in shown["importance"]],
        "Interval": [
            "" if math.isnan(low) else f"{text(low)} to {text(high)}"
            for low, high in zip(shown["low"], shown["high"], strict=True)
        ],
        "Verdict": shown["verdict"].tolist(),
    }
    if record.weights.values is not None:
        heading = f"Weight ({record.weights.label})" if record.weights.label else "Weight"
        columns[heading] = list(map(column_format(shown["weight"]), shown["weight"]))
    return columns


def _aligned(name: str, cells: list[str]) -> list[str]:
    # A line break or a terminal's control code in a name would break the table.
    texts = [cell if cell.isprintable() else repr(cell)[1:-1] for cell in (name, *cells)]
    width = max(map(len, texts))
    return [text.ljust(width) if name in _LEFT_ALIGNED else text.rjust(width) for text in texts]


def _html_row(table: _Table, index: int) -> str:
    effect = table.effects[index]
    # Translucent, so that it suits a dark page too.
    color = f"rgba({'0,170,70' if effect > 0 else '230,60,40'},{0.35 * shade(effect):.2f})"
    cells = "".join(_cell("td", name, cells[index]) for name, cells in table.columns.items())
    return f'<tr style="background-color:{color}">{cells}</tr>'


def _cell(tag: str, column: str, text: str) -> str:
    style = ' style="text-align:left"' if column in _LEFT_ALIGNED else ""
    return f"<{tag}{style}>{escape(text)}</{tag}>"


def _without_formulas(html: str) -> str:
    """Keeps MathJax from reading the text between two dollar signs as a formula."""
    return html and f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
