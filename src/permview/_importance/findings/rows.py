"""Findings about the test rows: whether the intervals can be trusted on them."""

import math
from collections.abc import Iterator

import numpy as np

from permview._base.finding import Finding, listed, with_tip
from permview._importance.findings.evidence import Facts
from permview._metrics.probabilities import class_codes

_LOG_LOSSES = ("neg_log_loss", "d2_log_loss_score")
_NO_CHANCE = 1e-12


def no_verdict(facts: Facts) -> Iterator[Finding]:
    if facts.evidence.no_verdict and facts.estimates.changed.any() and not _is_truth_table(facts):
        yield Finding(
            "no_verdict",
            (),
            "No verdict is given, as the intervals leave out the choice of test rows. That is "
            f"because {facts.evidence.no_verdict}.",
        )


def _is_truth_table(facts: Facts) -> bool:
    """Exact mode on every combination of values, once each, leaves nothing to chance."""
    table = facts.evidence.table
    if not facts.record.method.exact:
        return False
    n_combinations = math.prod(int(table.codes((at,)).max()) + 1 for at in range(table.width))
    return facts.n_distinct_rows == table.n_rows == n_combinations and table.width > 1


def few_clusters(facts: Facts) -> Iterator[Finding]:
    if (own := facts.evidence.own_share) > 0.15:
        yield Finding(
            "few_clusters",
            (),
            f"About {own:.0%} of the shuffled values come from the row's own cluster, so a feature "
            "that is steady within clusters looks that much too small. Use more clusters.",
        )


def outlying_rows(facts: Facts) -> Iterator[Finding]:
    """Whether the largest bars rest on a few rows. Only a loss without a bound allows that."""
    names = _driven_by_few(facts)
    if facts.estimates.scorer in _LOG_LOSSES:
        yield from _zero_probability(facts, names)
    elif names and not facts.evidence.is_classification:
        unit = "clusters" if facts.record.n_clusters else "rows"
        fact = (
            f"A few {unit} drive the importance of {listed(names)}, so the true value may lie "
            "outside the interval. Check them for errors in the data."
        )
        options = facts.evidence.options
        can_list = facts.evidence.metric.is_row_mean and not options.max_samples
        tip = "Result.per_row shows them." if options.per_row else "per_row=True finds them."
        yield Finding("few_rows", names, with_tip(fact, tip) if can_list else fact)


def _driven_by_few(facts: Facts) -> tuple[str, ...]:
    if not facts.estimates.row_wise or not facts.has_signal:
        return ()
    # Among a few dozen rows, every effect rests on a few. Clusters of unequal size count unequally.
    few = 2 if facts.record.n_clusters else min(5, facts.record.n_rows / 40)
    return facts.names((facts.estimates.df < few) & (facts.effects >= facts.longest / 2))


def _zero_probability(facts: Facts, driven: tuple[str, ...]) -> Iterator[Finding]:
    outputs = facts.evidence.outputs
    if not facts.classes:
        return
    is_zero, codes = outputs.get("predict_proba") < _NO_CHANCE, class_codes(outputs.targets)
    wrong = is_zero[np.arange(len(codes)), codes]
    if (weights := outputs.targets.truth.weights) is not None:
        wrong &= weights > 0
    if n_wrong := int(wrong.sum()):
        seen = f"The model gives the true class a probability of 0 in {n_wrong:,} of the rows."
    elif driven and is_zero.any():
        seen = f"The model gives probabilities of 0, and a few rows drive {listed(driven)}."
    else:
        return
    fact = (
        f"{seen} In log loss, one such row that is wrong counts as much as dozens of ordinary "
        "mistakes, so these rows can decide the ranking."
    )
    tip = "scoring='d2_brier_score' has a limit for each row."
    is_new = not facts.evidence.scorers & {"d2_brier_score", "neg_brier_score"}
    yield Finding("zero_probability", driven, with_tip(fact, tip) if is_new else fact)
