"""Whether a column seems to give the target away.

Importances only point to the suspect. It is then judged by how well it predicts y on its own,
which depends on neither the metric nor the groups.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from permview._adapters.data.columns import as_codes, ordered_values
from permview._adapters.data.features import Feature
from permview._base.finding import Finding, it, listed
from permview._base.types import Array, Indices
from permview._importance.findings.evidence import Facts

_DOMINANCE = 5
"""How many times the next bar a leak's bar is, at least."""
_MOST_ROWS = 2_000
_MOST_COLUMNS = 30


class _Limits(NamedTuple):
    """On a column's own strength, where 1 is perfect."""

    near_copy: float
    strong: float
    informative: float


_AUC, _R2 = _Limits(0.995, 0.88, 0.6), _Limits(0.96, 0.8, 0.1)


def leak(facts: Facts) -> Iterator[Finding]:
    evidence, y = facts.evidence, facts.evidence.y
    if y is None or y.ndim > 1 or y.dtype.names or not facts.labelled or len(y) < 40:
        return
    if not (evidence.is_classification or y.dtype.kind in "fiu"):
        return
    # In a stepwise run the first feature takes most, whatever it is.
    if facts.record.order or not facts.measured.all() or not facts.covers_every_column:
        return
    order = np.argsort(-facts.effects)
    tops = [n for n in (1, 2, 3) if n < len(order) and _stand_out(facts, order[:n], order[n])]
    if not tops:
        return
    top = [evidence.features[at] for at in order[: tops[0]]]
    rows = np.random.default_rng(0).permutation(len(y))[:_MOST_ROWS]
    limits, targets = _AUC if evidence.is_classification else _R2, _targets(y[rows], facts)

    def measured(features: list[Feature]) -> dict[int, float]:
        columns = [column for each in features for column in each.columns][:_MOST_COLUMNS]
        cells = (evidence.table.column(column).iloc[rows] for column in columns)
        score = _auc if evidence.is_classification else _r2
        return {at: _strength(own, targets, score) for at, own in zip(columns, cells, strict=True)}

    of_top = measured(top)
    if max(of_top.values()) < limits.strong:
        return
    strengths = of_top | measured([evidence.features[at] for at in order[len(top) :]])
    best = max(strengths, key=strengths.__getitem__)
    equals = [at for at, own in strengths.items() if 1 - own <= 2 * (1 - strengths[best]) + 0.004]
    others = [own for at, own in strengths.items() if at not in equals]
    suspects = [each for each in top if set(each.columns) & set(equals)]
    if len(others) < 2 or len(suspects) < len(top) or best not in of_top:
        return
    # A leak that is no copy of y still crowds out columns that say something themselves.
    strength = strengths[best]
    crowds_out = (
        len(equals) == 1 and strength >= limits.strong and max(others) >= limits.informative
    )
    if strength >= limits.near_copy or crowds_out:
        names = [evidence.labels[at] for at in equals if any(at in each.columns for each in top)]
        yield Finding(
            "leak",
            tuple(each.name for each in suspects),
            f"{listed(names)} alone {'predicts' if len(names) == 1 else 'predict'} the target "
            f"({'AUC' if evidence.is_classification else 'R²'} {strength:.2f}), and the model uses "
            f"little else, as with a column that leaks it. Check that you know {it(names)} before "
            "the outcome.",
        )


def _stand_out(facts: Facts, top: Indices, following: int) -> bool:
    effects = facts.effects
    return bool(effects[top].min() > 0 and effects[top].sum() >= _DOMINANCE * effects[following])


def _targets(y: Array, facts: Facts) -> list[Array]:
    """Each of the commonest classes against the rest, or the ranks of an amount."""
    if not facts.evidence.is_classification:
        return [pd.Series(y).rank().to_numpy()]
    codes = pd.factorize(y)[0]
    commonest = np.argsort(-np.bincount(codes))[: 10 if codes.max() > 1 else 1]
    return [(codes == code) * 1.0 for code in commonest]


def _strength(
    column: pd.Series, targets: list[Array], score: Callable[[Array, Array], float]
) -> float:
    """How well the column alone predicts y: the mean AUC of the classes, or the R² of ranks."""
    numbers = ordered_values(column, times=True)
    if numbers is None:
        cells = as_codes(column)
    else:
        ranks = pd.Series(numbers).rank(pct=True).fillna(2).to_numpy()
        cells = pd.factorize(np.ceil(ranks * np.sqrt(len(ranks)) / 1.5))[0]
    scores = []
    for target in targets:
        guesses = [_out_of_fold(cells, target), *([] if numbers is None else [ranks, -ranks])]
        scores.append(max(score(guess, target) for guess in guesses))
    return float(np.mean(scores))


def _out_of_fold(cells: Indices, target: Array) -> Array:
    """Each row gets the mean target of its cell in the other half of the rows."""
    half, guesses = np.arange(len(cells)) % 2 == 0, np.empty(len(cells))
    for fitted in (half, ~half):
        size, mean = cells.max() + 1, target.mean()
        counts = np.bincount(cells[fitted], minlength=size)
        means = (np.bincount(cells[fitted], target[fitted], size) + mean / 10) / (counts + 0.1)
        guesses[~fitted] = means[cells[~fitted]]
    return guesses


def _auc(guess: Array, target: Array) -> float:
    n, n_positive = len(target), target.sum()
    wins = pd.Series(guess).rank().to_numpy() @ target - n_positive * (n_positive + 1) / 2
    return float(wins / (n_positive * (n - n_positive) or np.inf))


def _r2(guess: Array, target: Array) -> float:
    if not (np.ptp(guess) and np.ptp(target)):
        return 0.0
    return float(max(np.corrcoef(guess, target)[0, 1], 0) ** 2)
