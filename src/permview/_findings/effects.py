"""Findings about single features."""

from collections.abc import Iterator

import numpy as np

from permview._findings.case import Case, it, listed
from permview._record import Finding

_NOTABLE = 0.25
"""The share of the largest effect from which a feature is worth a remark."""


def harms(case: Case) -> Iterator[Finding]:
    # A harm a hundred times smaller than the best feature's help is not worth a refit.
    if names := case.names((case.verdicts == "harms") & (case.effects < -case.largest / 100)):
        if case.lacks_skill:
            step = (
                "Where a model scores below a constant guess, even its best features can look "
                f"like that. Check with another metric, and for drift, before dropping {it(names)}."
            )
        else:
            step = (
                "What it learned does not hold on these rows. Compare the training and test data "
                f"for drift, or refit without {it(names)}."
            )
        yield Finding(
            "harms",
            names,
            f"The model scores better without the real values of {listed(names)}, by more than "
            f"chance. {step}",
        )


def unused_weight(case: Case) -> Iterator[Finding]:
    own = case.record.weights
    if own.values is None or case.refits or case.record.order or "helps" not in case.verdicts:
        return
    sizes = np.abs(own.values)
    heavy = (sizes > 0.1 * sizes.sum()) & (sizes > sizes.max() / 3)
    # The whole interval must lie far below what the weight promises.
    promised = case.largest * sizes / (sizes.max() or 1)
    slight = (case.verdicts == "unclear") & (case.estimates.high - case.neutral < promised / 3)
    if names := case.names(heavy & (slight | (case.verdicts == "no effect"))):
        if own.label.startswith("coefficient"):
            reason = (
                "A coefficient also reflects its column's unit, and the dummies of a category add "
                "up. Rank the features by importance instead."
            )
        else:
            reason = (
                "Training also gives weight to noise, above all in columns with many distinct "
                f"values. Refit without {it(names)} and compare the scores."
            )
        yield Finding(
            "unused_weight",
            names,
            f"The model's own weights rate {listed(names)} highly, but shuffling {it(names)} "
            f"costs little or nothing. {reason}",
        )


def few_rows(case: Case) -> Iterator[Finding]:
    if not case.estimates.row_wise or not _has_signal(case):
        return
    # Where nothing is clear, most small effects are a row or two that flipped.
    floor = case.largest * (_NOTABLE if "helps" in case.verdicts else 1)
    if names := case.names((case.estimates.df < 5) & (case.effects >= floor)):
        yield Finding(
            "few_rows",
            names,
            f"A few rows drive the importance of {listed(names)}, so the true value may lie "
            "outside the interval. Check them for outliers: per_row=True finds them, with a "
            "metric that is a mean over rows.",
        )


def unsettled(case: Case) -> Iterator[Finding]:
    """Whether more shuffles or more rows would decide a sizeable effect that is still unclear."""
    if not _has_signal(case):
        return
    unclear = (case.verdicts == "unclear") & (case.effects >= _NOTABLE * case.largest)
    noisy = np.zeros_like(unclear)
    if not case.refits and case.record.method != "exact" and not case.record.folds:
        noise = case.std / np.sqrt(np.maximum(case.repeats - 1, 1))
        noisy = (case.repeats < 3) | (noise > case.estimates.se / 2)
    if names := case.names(unclear & noisy):
        yield Finding(
            "more_shuffles",
            names,
            f"There were too few shuffles to judge {listed(names)}. Raise n_repeats, or press "
            "More in the widget.",
        )
    if names := case.names(unclear & ~noisy):
        squares = case.estimates.scorer == "r2" or "squared_error" in case.estimates.scorer
        steadier = "neg_mean_absolute_error" if squares else case.finer
        other = f", or try scoring={steadier!r}" if steadier else ""
        yield Finding(
            "more_rows",
            names,
            f"{listed(names)} may matter, but {case.record.n_rows:,} rows are too few to tell, "
            f"and more rounds would not change that. Test on more rows{other}.",
        )


def _has_signal(case: Case) -> bool:
    """In a model without skill, the largest effect is itself noise."""
    return case.labelled and case.largest > 0 and not case.lacks_skill
