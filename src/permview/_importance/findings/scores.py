"""Findings about the model and the test rows as a whole."""

from collections.abc import Iterator

from permview._base.finding import Finding, listed, with_tip
from permview._importance.findings.effects import leak
from permview._importance.findings.evidence import Facts

_SURPRISING_ROWS = 100
"""On fewer distinct rows, a good model may well make no mistake."""


def positive_class(facts: Facts) -> Iterator[Finding]:
    """Where no label is 1, the choice is a guess, and the rarer class is usually the one meant."""
    label, counts = facts.evidence.metric.positive, facts.classes
    if label in counts and label != 1 and counts[label] > min(counts.values()):
        rarer = min(counts, key=counts.__getitem__)
        fact = (
            f"{facts.metric_label} takes {listed([label])} as the positive class, and that is "
            f"{counts[label] / sum(counts.values()):.0%} of the rows."
        )
        tip = f"To measure {listed([rarer])} instead, pass target={rarer!r}."
        yield Finding("positive_class", (), with_tip(fact, tip))


def imbalanced(facts: Facts) -> Iterator[Finding]:
    if facts.imbalanced and facts.evidence.scorers == {"accuracy"}:
        counts = facts.classes
        common = max(counts, key=counts.__getitem__)
        fact = (
            f"{counts[common] / sum(counts.values()):.1%} of the rows are of class "
            f"{listed([common])}, so accuracy hardly sees the rest."
        )
        tip = f"Use scoring={facts.finer or 'balanced_accuracy'!r}."
        yield Finding("imbalanced", (), with_tip(fact, tip))


def all_zero(facts: Facts) -> Iterator[Finding]:
    if not facts.measured.all() or facts.estimates.changed.any() or facts.stuck:
        return
    if facts.in_helping_set.any():
        return
    fact = (
        f"No feature changes {facts.metric_label}. Either the model ignores them, or copies "
        "stand in for each other, or the metric is too coarse to notice."
    )
    if (facts.refits and facts.record.order) or not facts.covers_every_column:
        message = f"{fact} Measure the other columns too, or these as one group."
    elif facts.finer:
        message = with_tip(fact, f"scoring={facts.finer!r} sees small changes.")
    else:
        message = f"{fact} Check that the predictions vary."
    yield Finding("all_zero", (), message)


def no_skill(facts: Facts) -> Iterator[Finding]:
    if facts.lacks_skill and (constant := facts.evidence.constant_score) is not None:
        sign = -1 if facts.estimates.sense == "loss" else 1
        own, guess = (round(sign * each, 12) + 0.0 for each in (facts.estimates.baseline, constant))
        yield Finding(
            "no_skill",
            (),
            f"The model does no better than a constant guess ({facts.metric_label} "
            f"{own:.3g} against {guess:.3g}), so these importances say little about the data. "
            "Improve the model first.",
        )


def perfect_baseline(facts: Facts) -> Iterator[Finding]:
    """A forest gets its training rows all right, though its probabilities are not perfect."""
    is_perfect = facts.record.own_score == ("accuracy", 1) or (facts.skill or 0) >= 1 - 1e-9
    if not is_perfect or facts.record.folds or any(leak(facts)):
        return
    if facts.n_distinct_rows >= _SURPRISING_ROWS:
        yield Finding(
            "perfect_baseline",
            (),
            "The model makes no mistake here. If it was trained on these rows, noise that it "
            "memorised will look important. Make sure that they were held out.",
        )
