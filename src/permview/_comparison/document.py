"""What a comparison says: the scores, then each result's own document under its label."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from permview._base.provenance import merged
from permview._comparison import words
from permview._comparison.chart import lanes
from permview._comparison.steps import Changes
from permview._importance.chart import chart
from permview._importance.chart.view import shared_metrics
from permview._importance.document import document as own_document
from permview._importance.record import Record
from permview._importance.words import metric_name
from permview._view.document import Column, Document, Table, unfinished


def document(records: Mapping[str, Record], full: bool) -> Document:
    metrics = shared_metrics(records.values())
    parts = [(label, own_document(record, full)) for label, record in records.items()]
    singles = [{label: own.only(name) for label, own in records.items()} for name in metrics]
    score_tables = [table for each in singles for table in _score_tables(each)]
    tables = [
        replace(table, caption=f"{label}: {table.caption}")
        for label, part in parts
        for table in part.tables
    ]
    short = Document(
        "Comparison",
        notes=words.verdicts(singles[0]),
        tables=[*score_tables, *tables] if full or len(records) > 2 else tables,
        findings=[finding.message for finding in words.findings(records)],
    )
    if not full:
        return short
    statuses = [(label, unfinished(record.status)) for label, record in records.items()]
    return replace(
        short,
        notes=[*short.notes, *(f"{label}: {status}" for label, status in statuses if status)],
        charts=[partial(chart, lanes(records, metric)) for metric in metrics],
        measured=[f"{label}: {line}" for label, part in parts for line in part.measured if line],
        reading=[line for _, part in parts for line in part.reading],
        provenance=merged({label: each.provenance for label, each in records.items()}),
    )


def _score_tables(records: Mapping[str, Record]) -> list[Table]:
    """The scores under one metric, unless they are beside the point."""
    if not words.asks_about_scores(records):
        return []
    changes, first = Changes(records), next(iter(records.values())).first
    columns = [Column("Result", list(records)), Column("Score", changes.scores, numeric=True)]
    for name, scores in changes.against.items():
        columns += [
            Column(name, list(map(changes.difference, scores)), numeric=True),
            Column("Interval", list(map(changes.interval, scores)), numeric=True),
            Column("Verdict", list(map(changes.verdict, scores))),
        ]
    better = "Lower" if first.sense == "loss" else "Higher"
    return [Table(columns, f"Scores: {metric_name(first)}. {better} is better.", changes.caveats())]
