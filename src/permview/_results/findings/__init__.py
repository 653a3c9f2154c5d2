"""Plain-language diagnostics of a run that has ended. A new kind is a function in `_CHECKS`."""

from permview._base.finding import Finding
from permview._results.findings import effects, leaks, rows, scores, segments, twins
from permview._results.findings.evidence import Evidence, Facts
from permview._results.record import Record

__all__ = ["Evidence", "diagnose"]

_CHECKS = (
    rows.no_verdict,
    scores.positive_class,
    scores.imbalanced,
    scores.all_zero,
    scores.no_skill,
    leaks.leak,
    effects.not_shuffled,
    effects.conditional_fit,
    rows.dependent_rows,
    rows.few_clusters,
    rows.uneven_weights,
    segments.segments_differ,
    effects.harms,
    twins.twins,
    scores.perfect_baseline,
    effects.unused_weight,
    scores.rare_class,
    effects.few_rows,
    effects.unsettled,
)


def diagnose(record: Record, evidence: Evidence) -> tuple[Finding, ...]:
    """What a reader of this result should know, most pressing first."""
    facts = Facts(record, evidence)
    if not facts.measured.any():
        return ()
    checks = (segments.segments_differ,) if record.first.sense == "interaction" else _CHECKS
    return tuple(finding for check in checks for finding in check(facts))
