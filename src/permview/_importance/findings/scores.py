"""Findings about the model and the test rows as a whole."""

from collections.abc import Iterator

from permview._base.finding import Finding, listed
from permview._importance.findings.evidence import Facts

_RARE = 10


def positive_class(facts: Facts) -> Iterator[Finding]:
    """Where no label is 1, the choice is a guess, and the rarer class is usually the one meant."""
    label, counts = facts.evidence.positive, facts.classes
    if label in counts and label != 1 and counts[label] > min(counts.values()):
        rarer = min(counts, key=counts.__getitem__)
        yield Finding(
            "positive_class",
            (),
            f"{facts.estimates.metric} takes {listed([label])} as the positive class, and that is "
            f"{counts[label] / sum(counts.values()):.0%} of the rows. To measure "
            f"{listed([rarer])} instead, pass target={rarer!r}.",
        )


def imbalanced(facts: Facts) -> Iterator[Finding]:
    if facts.imbalanced and facts.estimates.scorer == "accuracy":
        counts = facts.classes
        common = max(counts, key=counts.__getitem__)
        ranking = "'roc_auc' or " if len(counts) == 2 else ""
        yield Finding(
            "imbalanced",
            (),
            f"{counts[common] / sum(counts.values()):.1%} of the rows are of class "
            f"{listed([common])}, so accuracy hardly sees the rest. Use "
            f"scoring={ranking}'balanced_accuracy'.",
        )


def all_zero(facts: Facts) -> Iterator[Finding]:
    if not facts.measured.all() or facts.estimates.changed.any() or facts.stuck:
        return
    if (facts.refits and facts.record.order) or not facts.covers_every_column:
        step = "Measure the other columns too, or these as one group."
    elif facts.finer:
        step = f"Try scoring={facts.finer!r}, which sees small changes, or groups='correlated'."
    else:
        step = "Check that the predictions vary, then try groups='correlated'."
    yield Finding(
        "all_zero",
        (),
        f"No feature changes {facts.estimates.metric}. Either the model ignores them, or copies "
        f"stand in for each other, or the metric is too coarse to notice. {step}",
    )


def no_skill(facts: Facts) -> Iterator[Finding]:
    if facts.lacks_skill and (constant := facts.evidence.constant_score) is not None:
        sign = -1 if facts.estimates.sense == "loss" and facts.estimates.metric[:4] != "neg_" else 1
        ranking = len(facts.classes) == 2 and facts.estimates.scorer != "roc_auc"
        such = ", such as scoring='roc_auc'" if ranking else ""
        yield Finding(
            "no_skill",
            (),
            f"The model does no better than a constant guess ({facts.estimates.metric} "
            f"{sign * facts.estimates.baseline:.3g} against {sign * constant:.3g}), so these "
            "importances say little about the data. Improve the model first, or choose a metric "
            f"that shows what it is good at{such}.",
        )


def perfect_baseline(facts: Facts) -> Iterator[Finding]:
    if facts.skill is not None and facts.skill >= 1 - 1e-9:
        yield Finding(
            "perfect_baseline",
            (),
            "The model scores perfectly here. If it was trained on these rows, noise that it "
            "memorised will look important. Make sure that they were held out.",
        )


def rare_class(facts: Facts) -> Iterator[Finding]:
    counts = facts.classes
    rare = [label for label in counts if counts[label] < _RARE]
    if len(rare) == 1:
        rows = (
            f"Class {listed(rare)} has only {counts[rare[0]]} of the {sum(counts.values()):,} rows"
        )
    elif rare:
        rows = f"Classes {listed(rare)} have fewer than {_RARE} rows each"
    else:
        return
    yield Finding(
        "rare_class", (), f"{rows}, so the intervals may be too narrow. Test on more such rows."
    )
