"""Plain-language diagnostics of a run that has ended. A new kind is a function in `_CHECKS`."""

from collections.abc import Callable, Iterator

from permview._base.finding import Finding
from permview._importance.findings import effects, leaks, rows, scores, segments, twins
from permview._importance.findings.evidence import Evidence, Facts
from permview._importance.methods import Plan
from permview._importance.record import Record

__all__ = ["diagnose"]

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


def diagnose(record: Record, plan: Plan, at: int) -> tuple[Finding, ...]:
    """What a reader of this result should know, most pressing first. `at` is its metric."""
    facts = Facts(record, Evidence.of(plan, at))
    if not facts.measured.any():
        return ()
    checks = (segments.segments_differ,) if record.first.sense == "interaction" else _CHECKS
    return tuple(finding for check in checks for finding in _findings(check, facts))


def _findings(check: Callable[[Facts], Iterator[Finding]], facts: Facts) -> Iterator[Finding]:
    """A check that fails must not cost the result."""
    try:
        yield from check(facts)
    except Exception as error:
        yield Finding(
            "check_failed",
            (),
            f"The check for {check.__name__!r} did not run ({type(error).__name__}), so this "
            "result may have that problem without saying so. The numbers are not affected.",
        )
