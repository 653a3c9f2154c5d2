"""Findings about the model and the test rows as a whole."""

from collections.abc import Iterator

from permview._findings.case import Case, listed
from permview._record import Finding

_RARE = 10


def positive_class(case: Case) -> Iterator[Finding]:
    """Where no label is 1, the choice is a guess, and the rarer class is usually the one meant."""
    label, counts = case.evidence.positive, case.classes
    if label in counts and label != 1 and counts[label] > min(counts.values()):
        rarer = min(counts, key=counts.__getitem__)
        yield Finding(
            "positive_class",
            (),
            f"{case.estimates.metric} takes {listed([label])} as the positive class, and that is "
            f"{counts[label] / sum(counts.values()):.0%} of the rows. To measure "
            f"{listed([rarer])} instead, pass target={rarer!r}.",
        )


def imbalanced(case: Case) -> Iterator[Finding]:
    if case.imbalanced and case.estimates.scorer == "accuracy":
        counts = case.classes
        common = max(counts, key=counts.__getitem__)
        ranking = "'roc_auc' or " if len(counts) == 2 else ""
        yield Finding(
            "imbalanced",
            (),
            f"{counts[common] / sum(counts.values()):.1%} of the rows are of class "
            f"{listed([common])}, so accuracy hardly sees the rest. Use "
            f"scoring={ranking}'balanced_accuracy'.",
        )


def all_zero(case: Case) -> Iterator[Finding]:
    if not case.measured.all() or case.estimates.changed.any():
        return
    if case.record.method in ("forward", "backward") or not _covers_every_column(case):
        step = "Measure the other columns too, or these as one group."
    elif case.finer:
        step = f"Try scoring={case.finer!r}, which sees small changes, or groups='correlated'."
    else:
        step = "Check that the predictions vary, then try groups='correlated'."
    yield Finding(
        "all_zero",
        (),
        f"No feature changes {case.estimates.metric}. Either the model ignores them, or copies "
        f"stand in for each other, or the metric is too coarse to notice. {step}",
    )


def no_skill(case: Case) -> Iterator[Finding]:
    if case.lacks_skill and (constant := case.evidence.constant_score) is not None:
        sign = -1 if case.estimates.sense == "loss" and case.estimates.metric[:4] != "neg_" else 1
        ranking = len(case.classes) == 2 and case.estimates.scorer != "roc_auc"
        such = ", such as scoring='roc_auc'" if ranking else ""
        yield Finding(
            "no_skill",
            (),
            f"The model does no better than a constant guess ({case.estimates.metric} "
            f"{sign * case.estimates.baseline:.3g} against {sign * constant:.3g}), so these "
            "importances say little about the data. Improve the model first, or choose a metric "
            f"that shows what it is good at{such}.",
        )


def leak(case: Case) -> Iterator[Finding]:
    if len(case.effects) < 3 or not case.measured.all() or not _covers_every_column(case):
        return
    if case.record.order or (case.skill or 0) < 0.9:  # in a stepwise run the first takes most
        return
    top = int(case.effects.argmax())
    if case.verdicts[top] != "helps" or len(case.record.members[top]) > 1:
        return
    share = case.largest / case.effects.clip(min=0).sum()
    if share >= 0.95:
        name = case.record.names[top]
        yield Finding(
            "leak",
            (name,),
            f"{listed([name])} carries {share:.0%} of the importance in a nearly perfect model, "
            "as a column that leaks the target would. Check that its value is known before the "
            "outcome is.",
        )


def perfect_baseline(case: Case) -> Iterator[Finding]:
    if case.skill is not None and case.skill >= 1 - 1e-9:
        yield Finding(
            "perfect_baseline",
            (),
            "The model scores perfectly here. If it was trained on these rows, noise that it "
            "memorised will look important. Make sure that they were held out.",
        )


def rare_class(case: Case) -> Iterator[Finding]:
    counts = case.classes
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


def _covers_every_column(case: Case) -> bool:
    columns = {column for feature in case.evidence.features for column in feature.columns}
    return len(columns) == case.evidence.table.width
