"""Findings about features that carry the same information."""

from collections.abc import Iterator

import numpy as np

from permview._adapters.data.association import between, similar_sets
from permview._base.finding import Finding, listed, with_tip
from permview._base.types import Array, Floats
from permview._importance.findings.evidence import Facts

_MAX_COLUMNS = 2_000


def twins(facts: Facts) -> Iterator[Finding]:
    """The set of such features that holds the most importance. A default run measures them."""
    if not facts.evidence.shuffle._uniform or _are_dealt_with(facts):
        return
    chosen = _candidates(facts)
    if len(chosen) < 2:
        return
    strength = between(facts.evidence.table, [facts.evidence.features[at].columns for at in chosen])
    sizes = _shares(facts)[chosen]
    used = _used(facts)[chosen]
    found = [list(members) for members in similar_sets(strength) if used[list(members)].any()]
    if found:
        members = max(found, key=lambda members: sizes[members].sum())
        pairs = strength[np.ix_(members, members)][np.triu_indices(len(members), 1)]
        names = tuple(facts.record.names[chosen[member]] for member in members)
        yield _describe(facts, names, pairs, len(found) - 1)


def _are_dealt_with(facts: Facts) -> bool:
    options = facts.evidence.options
    rules = options.groups if isinstance(options.groups, list | tuple | set) else [options.groups]
    is_default = options.n_repeats == "auto" and options.method is None
    return is_default or any(isinstance(each, str) and each == "correlated" for each in rules)


def _candidates(facts: Facts) -> list[int]:
    """The features with the largest effects, up to a budget of columns."""
    order = np.argsort(-np.abs(facts.effects), kind="stable")
    widths = np.array([len(facts.evidence.features[index].columns) for index in order])
    return [int(index) for index in order[np.cumsum(widths) <= _MAX_COLUMNS]]


def _shares(facts: Facts) -> Floats:
    """Of the effects and of the model's own weights, as twins hide each other in the first."""
    weights = facts.record.weights.values
    parts = [facts.effects.clip(min=0), *([] if weights is None else [np.abs(weights)])]
    return np.asarray(np.sum([part / (part.sum() or 1) for part in np.nan_to_num(parts)], axis=0))


def _used(facts: Facts) -> Array:
    """Twins can hide each other completely, so only a weight of zero shows that one is ignored."""
    weights = facts.record.weights.values
    if weights is None or facts.refits:
        return np.ones_like(facts.measured)
    return np.asarray(facts.estimates.changed | (weights != 0))


def _inflated(facts: Facts, names: tuple[str, ...]) -> bool:
    """Whether one of them costs many times all that the model gains over a constant guess."""
    constant = facts.evidence.constant_score
    if constant is None or facts.lacks_skill or facts.record.kind != "difference":
        return False
    top = facts.effects[np.isin(facts.record.names, names)].max()
    return bool(top > 10 * (facts.estimates.baseline - constant))


def _describe(facts: Facts, names: tuple[str, ...], pairs: Floats, n_others: int) -> Finding:
    if pairs.min() > 0.9999:
        kind, fact = "duplicate", "repeat the same information"
    else:
        average = " on average" if len(pairs) > 1 else ""
        kind, fact = "correlated", f"are {min(pairs.mean(), 0.99):.2f} correlated{average}"
    if facts.refits:
        effect, step = "a refitted model uses one in place of another", "Drop"
    elif _inflated(facts, names):
        effect, step = "shuffling one makes rows that never occur and inflates its bar", "Shuffle"
    else:
        effect, step = "they can hide or split each other's importance", "Shuffle"
    others = f" {n_others:,} more {'sets are' if n_others > 1 else 'set is'} like that."
    fact = f"{listed(names)} {fact}, so {effect}.{others if n_others else ''}"
    how = "groups='correlated'" if facts.evidence.options.groups is None else "add them to groups"
    return Finding(kind, names, with_tip(fact, f"{step} them together: {how}."))
