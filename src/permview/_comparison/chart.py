"""Compared results as the lanes of one bar chart."""

from collections.abc import Mapping
from dataclasses import replace

from permview._comparison.steps import Changes
from permview._comparison.words import asks_about_scores, verdicts
from permview._importance import words
from permview._importance.chart import Lanes
from permview._importance.chart.lanes import shared_sets
from permview._importance.record import Record
from permview._view.numbers import count

_STEPS = "A score's line is the interval of its change from the step before."


def lanes(records: Mapping[str, Record], metric: str) -> Lanes:
    singles = {label: record.only(metric) for label, record in records.items()}
    summaries = {label: words.summary(record) for label, record in singles.items()}
    found = Lanes(
        list(singles.items()),
        "result",
        _summary(singles, summaries),
        shared_sets(list(singles.values())[::-1]),
        verdicts=verdicts(singles),
    )
    if len(singles) > 2 and asks_about_scores(singles):
        changes, name = Changes(singles), words.metric_name(singles[next(iter(singles))].first)
        notes = [_STEPS, *changes.caveats()]
        return replace(found, legend_title=f"{name} by step", steps=changes.steps(), notes=notes)
    actions = {label: record.method.action for label, record in singles.items()}
    if len(set(actions.values())) > 1:
        return replace(found, legend_title="Methods", details=actions)
    return replace(found, legend_title="Results", details=summaries) if len(singles) > 2 else found


def _summary(records: Mapping[str, Record], summaries: Mapping[str, str]) -> str:
    if len(set(summaries.values())) == 1:
        return next(iter(summaries.values()))
    if len(records) == 2:
        return "; ".join(f"{label}: {summary}" for label, summary in summaries.items())
    sizes = {record.n_rows for record in records.values()}
    rows = f" on {count(min(sizes), 'row')}" if len(sizes) == 1 else ""
    return f"{len(records)} results{rows}"
