"""What a comparison says: the scores, then each result's own document under its label."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import pandas as pd

from permview._comparison.chart import lanes
from permview._comparison.scores import Score, scores
from permview._importance.chart import chart
from permview._importance.chart.view import shared_metrics
from permview._importance.document import document as own_document
from permview._importance.record import Record
from permview._view.document import Column, Document, Table
from permview._view.numbers import column_format


def document(records: Mapping[str, Record], full: bool) -> Document:
    metrics = shared_metrics(records.values())
    parts = [(label, own_document(record, full)) for label, record in records.items()]
    short = Document(
        "Comparison",
        notes=lanes(records, metrics[0]).verdicts,
        tables=[
            replace(table, caption=f"{label}: {table.caption}")
            for label, part in parts
            for table in part.tables
        ],
        findings=[f"{label}: {line}" for label, part in parts for line in part.findings],
    )
    if not full:
        return short
    return replace(
        short,
        charts=[partial(chart, lanes(records, metric)) for metric in metrics],
        tables=[_scores(records), *short.tables],
        measured=[f"{label}: {line}" for label, part in parts for line in part.measured if line],
        reading=[line for _, part in parts for line in part.reading],
    )


def _scores(records: Mapping[str, Record]) -> Table:
    columns = []
    for name, values in pd.DataFrame(scores(records), columns=Score._fields).items():
        numeric = values.dtype.kind == "f"
        text = column_format(values) if numeric else str
        columns.append(Column(name, list(map(text, values)), numeric))
    return Table(columns, "Scores. A positive difference is better.")
