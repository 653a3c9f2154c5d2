"""The rule behind ``n_repeats="auto"``: spend repeats where they can change the picture.

The interval includes the shuffles' noise, so stopping early leaves it valid. The rule looks only
when all features have reached fixed numbers of repeats, so the size of slices cannot move a stop.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from permview._base.types import Array, Indices
from permview._importance.methods import Plan
from permview._stats.accumulators import Accumulator, Tallies, Tally

SMALL_PART = 0.4
"""Noise under this share of the standard error hardly widens the interval."""
UNSEEN = 0.02
"""Noise under this share of the longest bar does not show in the chart."""
_MANY_FEATURES = 20
_N_LEADERS, _MOST_FOR_RANK = 5, 6
_MOST_FOR_SHUFFLES = 30
"""If the interval covers only the shuffles, their noise never becomes a small part of it."""


def first_look(plan: Plan) -> int:
    """Each row's own change tells the noise after very few repeats. Otherwise only repeats do."""
    if plan.inputs.options.method or any(each.interval == "shuffles" for each in plan.accumulators):
        return 10
    if not all(each.row_wise for each in plan.accumulators):
        return 5
    return 2 if len(plan.inputs.features) > _MANY_FEATURES else 3


def need_more(tallies: Sequence[Tallies], due: Indices, plan: Plan) -> Indices:
    """Those of the `due` keys that should have their repeats doubled."""
    repeats, unsettled = len(tallies[due[0]][0].values), np.zeros(len(due), dtype=bool)
    if repeats >= plan.most_repeats:
        return due[:0]
    for accumulator, own in zip(plan.accumulators, zip(*tallies, strict=True), strict=True):
        if accumulator.interval != "shuffles" or repeats < _MOST_FOR_SHUFFLES:
            unsettled |= _unsettled(accumulator, own, due, plan)
    return due if plan.together and unsettled.any() else due[unsettled]


def _unsettled(
    accumulator: Accumulator, tallies: Sequence[Tally], due: Indices, plan: Plan
) -> Array:
    effects, n_features = (
        np.array([each.values.mean() for each in tallies]),
        len(plan.inputs.features),
    )
    se, df, _ = np.array([tallies[key].spread for key in due]).T
    noise, effect = np.array([_noise(accumulator, tallies[key]) for key in due]), effects[due]
    unsettled = noise > UNSEEN * np.abs(effects).max()
    if accumulator.interval != "shuffles":
        level = 1 - (1 - plan.inputs.options.confidence) / (2 * n_features)
        clear, of_rows = stdtrit(df, level), np.sqrt((se**2 - noise**2).clip(min=0))
        could_turn = (effect + 1.5 * noise > clear * of_rows) & (effect - 1.5 * noise < clear * se)
        unsettled = (unsettled | could_turn) & (noise > SMALL_PART * se)
    if n_features > _N_LEADERS and len(tallies[due[0]].values) < _MOST_FOR_RANK:
        edge = np.sort(effects[:n_features])[-_N_LEADERS - 1 :][:2].mean()  # of the top five
        unsettled |= (np.abs(effect - edge) < 1.5 * noise) & (due < n_features)
    return np.asarray(unsettled)


def _noise(accumulator: Accumulator, tally: Tally) -> float:
    """The standard error that comes from having made only so many shuffles."""
    n, variance = len(tally.values), float(tally.values.var(ddof=1)) / len(tally.values)
    rows = accumulator.contributions(tally.sums) if accumulator.row_wise else None
    if rows is None or not rows.twice > 0 or accumulator.interval == "shuffles":
        return float(np.sqrt(variance * (1 + 1 / n)))
    # The pairs' own variance bounds it, and about half of that differs between shuffles. That
    # guess counts as much as three more repeats.
    return float(np.sqrt(min((3 * rows.twice / 2 + (n - 1) * variance) / (n + 2), rows.twice)))
