"""Plain-language diagnostics of a run that has ended. A new kind is a function in `_CHECKS`.

A finding is for what only the user can know or do. Each check gives at most one.
"""

from collections.abc import Iterator
from functools import partial

from permview._base.finding import Finding, checked, one_of_each_kind
from permview._importance.findings import effects, rows, scores, segments, twins
from permview._importance.findings.evidence import Evidence, Facts
from permview._importance.methods import Plan
from permview._importance.record import Record

__all__ = ["diagnose"]

_CHECKS = (
    effects.leak,
    rows.no_verdict,
    scores.positive_class,
    scores.imbalanced,
    scores.all_zero,
    scores.no_skill,
    rows.outlying_rows,
    effects.not_shuffled,
    effects.conditional_fit,
    rows.few_clusters,
    segments.segments_differ,
    effects.harms,
    twins.twins,
    scores.perfect_baseline,
    effects.beyond_splits,
    effects.unused_weight,
    effects.unsettled,
)


def diagnose(record: Record, plan: Plan, at: int) -> tuple[Finding, ...]:
    """What a reader of this result should know, most pressing first. `at` is its metric."""
    return one_of_each_kind(checked("findings", partial(_findings, record, plan, at)))


def _findings(record: Record, plan: Plan, at: int) -> Iterator[Finding]:
    facts = Facts(record, Evidence.of(plan, at))
    if not facts.measured.any():
        return
    for check in (segments.segments_differ,) if record.first.sense == "interaction" else _CHECKS:
        yield from checked(check.__name__, partial(check, facts))
