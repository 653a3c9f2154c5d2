"""Findings about single features."""

from collections.abc import Iterator

import numpy as np

from permview._base.finding import Finding, it, listed
from permview._importance.findings.evidence import Facts

_NOTABLE = 0.25
"""The share of the largest effect from which a feature is worth a remark."""


def harms(facts: Facts) -> Iterator[Finding]:
    # A harm a hundred times smaller than the best feature's help is not worth a refit.
    if names := facts.names((facts.verdicts == "harms") & (facts.effects < -facts.largest / 100)):
        if facts.lacks_skill:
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


def not_shuffled(facts: Facts) -> Iterator[Finding]:
    for cause in dict.fromkeys(facts.stuck.values()):
        names = tuple(facts.record.names[at] for at, own in facts.stuck.items() if own == cause)
        each = "" if len(names) == 1 else "for each, "
        yield Finding(
            "not_shuffled",
            names,
            f"The shuffle hardly changes {listed(names)}, so this run cannot tell whether the "
            f"model needs {it(names)}: {each}{cause}.",
        )


def conditional_fit(facts: Facts) -> Iterator[Finding]:
    if (shuffler := facts.evidence.shuffler) is None or facts.evidence.shuffle._shared:
        return
    poor, shuffler = np.zeros_like(facts.measured), shuffler.fork()
    for at in [at for at in np.argsort(-facts.effects) if facts.verdicts[at] == "helps"][:10]:
        poor[at] = shuffler.poor_fit(facts.evidence.features[at].columns)
    if names := facts.names(poor):
        yield Finding(
            "conditional_fit",
            names,
            f"The other columns tell more about {listed(names)} than Conditional() could model, "
            f"so the importance may be too high. Check with method=DropColumn(...).",
        )


def unused_weight(facts: Facts) -> Iterator[Finding]:
    own = facts.record.weights
    # Any other shuffle asks another question than the weights answer.
    if not facts.evidence.shuffle._uniform:
        return
    if own.values is None or facts.refits or facts.record.order or "helps" not in facts.verdicts:
        return
    sizes = np.abs(own.values)
    heavy = (sizes > 0.1 * sizes.sum()) & (sizes > sizes.max() / 3)
    heavy[list(facts.stuck)] = False
    # The whole interval must lie far below what the weight promises.
    promised = facts.largest * sizes / (sizes.max() or 1)
    slight = (facts.verdicts == "unclear") & (
        facts.estimates.high - facts.record.neutral < promised / 3
    )
    if names := facts.names(heavy & (slight | (facts.verdicts == "no effect"))):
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


def few_rows(facts: Facts) -> Iterator[Finding]:
    if not facts.estimates.row_wise or not _has_signal(facts):
        return
    unit = "clusters" if facts.record.n_clusters else "rows"
    # Where nothing is clear, most small effects are a row or two that flipped.
    few = 2 if facts.record.n_clusters else 5  # clusters of unequal size always count unequally
    floor = facts.largest * (_NOTABLE if "helps" in facts.verdicts else 1)
    if names := facts.names((facts.estimates.df < few) & (facts.effects >= floor)):
        yield Finding(
            "few_rows",
            names,
            f"A few {unit} drive the importance of {listed(names)}, so the true value may lie "
            "outside the interval. Check them for outliers: per_row=True finds them, with a "
            "metric that is a mean over rows.",
        )


def unsettled(facts: Facts) -> Iterator[Finding]:
    """Whether more shuffles or more rows would decide a sizeable effect that is still unclear."""
    if not _has_signal(facts) or facts.evidence.no_verdict:
        return
    unclear = (facts.verdicts == "unclear") & (facts.effects >= _NOTABLE * facts.largest)
    noisy = np.zeros_like(unclear)
    if facts.record.method.has_repeats and not facts.record.folds:
        noise = facts.estimates.std / np.sqrt(np.maximum(facts.estimates.repeats - 1, 1))
        noisy = (facts.estimates.repeats < 3) | (noise > facts.estimates.se / 2)
    if names := facts.names(unclear & noisy):
        yield Finding(
            "more_shuffles",
            names,
            f"There were too few shuffles to judge {listed(names)}. Raise n_repeats, or press "
            "More in the widget.",
        )
    if names := facts.names(unclear & ~noisy):
        unit = "cluster" if facts.record.n_clusters else "row"
        squares = facts.estimates.scorer == "r2" or "squared_error" in facts.estimates.scorer
        steadier = "neg_mean_absolute_error" if squares else facts.finer
        other = f", or try scoring={steadier!r}" if steadier else ""
        yield Finding(
            "more_rows",
            names,
            f"{listed(names)} may matter, but {facts.record.n_clusters or facts.record.n_rows:,} "
            f"{unit}s are too few to tell, and more repeats would not change that. Test on more "
            f"{unit}s{other}.",
        )


def _has_signal(facts: Facts) -> bool:
    """In a model without skill, the largest effect is itself noise."""
    return facts.labelled and facts.largest > 0 and not facts.lacks_skill
