"""Findings about single features."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from permview._adapters.data.columns import ordered_values
from permview._adapters.models.wrappers import take_apart
from permview._adapters.weights.own import read
from permview._base.finding import Finding, it, listed, with_tip
from permview._base.types import Array
from permview._importance.findings.evidence import Facts
from permview._inputs.leaks import find_leak

_NOTABLE = 0.25
"""The share of the largest effect from which a feature is worth a remark."""
_MOST_SUSPECTS = 12
"""So many of the largest bars are checked for a leak."""


def leak(facts: Facts) -> Iterator[Finding]:
    """Twins can hide each other's bars, so the members of a set that helps are suspects too."""
    evidence, order = facts.evidence, np.argsort(-facts.effects, kind="stable")
    large = (facts.effects > facts.longest / 20) | facts.in_helping_set
    suspects = [evidence.features[at] for at in order[large[order]]]
    columns = [at for each in suspects[:_MOST_SUSPECTS] for at in each.columns]
    for found in find_leak(
        evidence.table, evidence.labels, evidence.y, evidence.is_classification, columns
    ):
        named = {at for at in columns if evidence.labels[at] in found.features}
        yield replace(found, features=tuple(f.name for f in suspects if named & set(f.columns)))


def harms(facts: Facts) -> Iterator[Finding]:
    # A harm twenty times smaller than the best feature's help is not worth a refit.
    record, notable = facts.record, -facts.longest / 20
    harming = (facts.verdicts == "harms") & (facts.effects < notable)
    if facts.labelled and (sets := record.sets):
        for at in record.shown_sets():
            if sets.first.mean[at] - sets.neutral < notable:
                harming |= np.isin(record.names, sets.members[at])
    if names := facts.names(harming):
        if facts.lacks_skill:
            step = (
                "Where a model scores below a constant guess, even its best features can look "
                f"like that. Check for drift before dropping {it(names)}."
            )
        else:
            step = (
                f"What it learned does not hold on these rows. Refit without {it(names)}, or "
                "compare the training and test data for drift."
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
    if facts.evidence.shuffle._shared:
        return
    poor, shuffler = np.zeros_like(facts.measured), facts.evidence.shuffler.fork()
    for at in [at for at in np.argsort(-facts.effects) if facts.verdicts[at] == "helps"][:10]:
        poor[at] = shuffler.poor_fit(facts.evidence.features[at].columns)
    if names := facts.names(poor):
        fact = (
            f"The other columns tell more about {listed(names)} than the conditional shuffle "
            "could model, so the importance may be too high."
        )
        yield Finding(
            "conditional_fit", names, with_tip(fact, "Check with method=DropColumn(...).")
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
    slight = ~facts.estimates.changed | (facts.estimates.high - facts.record.neutral < promised / 3)
    unused = heavy & slight & facts.quiet & ~facts.in_helping_set & ~_are_beyond_splits(facts)
    unused[unused] = [not _is_sum_of_dummies(facts, at) for at in np.flatnonzero(unused).tolist()]
    if names := facts.names(unused):
        if own.label.startswith("coefficient"):
            reason = "A coefficient also reflects its column's unit, so rank by importance instead."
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


def _are_beyond_splits(facts: Facts) -> Array:
    """Of each feature: whether trees split on it, yet no shuffle changes a prediction."""
    own, evidence = facts.record.weights, facts.evidence
    ignored = facts.measured & ~facts.estimates.changed
    ignored[list(facts.stuck)] = False
    sees_all = not evidence.is_classification or facts.estimates.scorer == "d2_brier_score"
    is_plain = evidence.shuffle._uniform and not facts.refits and not facts.record.order
    if own.values is None or own.label not in ("gain", "impurity") or not (sees_all and is_plain):
        return np.zeros_like(ignored)
    return np.asarray(ignored & (own.values > 0.03 * own.values.sum()))


def beyond_splits(facts: Facts) -> Iterator[Finding]:
    if names := facts.names(_are_beyond_splits(facts)):
        yield Finding(
            "unused_weight",
            names,
            f"The model learned from {listed(names)}, but treats all test values alike, as trees "
            "do beyond the range that they were trained on. Replace a column that grows with "
            "time by its change.",
        )


def _is_sum_of_dummies(facts: Facts, at: int) -> bool:
    """Such a weight grows with the number of dummies, whatever they do."""
    table, (first, *others) = facts.evidence.table, facts.evidence.features[at].columns
    own = read(take_apart(facts.evidence.outputs.model.estimator)[1])
    values = ordered_values(table.column(first))
    is_encoded = own is not None and own.values.shape[1] != table.width
    return bool(others) or (is_encoded and (values is None or not (values % 1 > 0).any()))


def unsettled(facts: Facts) -> Iterator[Finding]:
    """Whether more shuffles would decide a sizeable effect, or only more rows could decide any."""
    if not facts.has_signal or facts.evidence.no_verdict:
        return
    record, estimates = facts.record, facts.estimates
    unclear = (facts.verdicts == "unclear") & (facts.effects >= _NOTABLE * facts.longest)
    unclear &= ~facts.in_helping_set
    noisy = np.zeros_like(unclear)
    if (
        record.method.has_repeats
        and not record.folds
        and facts.evidence.options.n_repeats != "auto"
    ):
        noise = estimates.std / np.sqrt(np.maximum(estimates.repeats - 1, 1))
        noisy = (estimates.repeats < 3) | (noise > estimates.se / 2)
    if names := facts.names(unclear & noisy):
        fact = f"There were too few shuffles to judge {listed(names)}."
        yield Finding("more_shuffles", names, with_tip(fact, "Raise n_repeats, or press More."))
    elif "helps" not in facts.verdicts and not facts.in_helping_set.any() and unclear.any():
        yield _more_rows(facts, facts.names(unclear))


def _more_rows(facts: Facts, names: tuple[str, ...]) -> Finding:
    record = facts.record
    size = f"{record.n_clusters:,} clusters" if record.n_clusters else f"{record.n_rows:,} rows"
    message = f"{listed(names)} may matter, but {size} are too few to show that any feature helps."
    if facts.finer:
        message = with_tip(message, f"scoring={facts.finer!r} sees smaller changes.")
    elif not (record.folds or facts.refits) and facts.evidence.outputs.model.offers("fit"):
        message = with_tip(message, "With cv=5 and the training rows too, every row is tested.")
    return Finding("more_rows", names, message)
