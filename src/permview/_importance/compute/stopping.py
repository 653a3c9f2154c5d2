"""The rule behind ``n_repeats="auto"``: spend repeats where they can change the picture.

The interval includes the shuffles' noise, so stopping early leaves it valid. The rule looks only
when all features have reached fixed numbers of repeats, so the size of slices cannot move a stop.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from permview._base.types import Floats, Indices
from permview._importance.methods import Plan
from permview._stats.accumulators import Accumulator, Tallies, Tally

SMALL_PART = 0.4
"""Noise under this share of the standard error hardly widens the interval."""
UNSEEN = 0.02
"""Noise under this share of the longest bar does not show in the chart."""
_FIRST_WITH_ROWS, _MANY_FEATURES = 3, 20
_LEAST_FOR_SETS, _FREE_ROWS = 18, 12_000
_N_LEADERS, _MOST_FOR_RANK = 5, 6
_MOST_FOR_SHUFFLES = 30
"""If the interval covers only the shuffles, their noise never becomes a small part of it."""


def first_look(plan: Plan) -> int:
    """Each row's own change tells the noise after very few repeats. Otherwise only repeats do."""
    is_linked = plan.together or plan.step_sizes  # one feature's noise then moves the others' bars
    if is_linked or any(each.interval == "shuffles" for each in plan.accumulators):
        return 10
    if not all(each.row_wise for each in plan.accumulators):
        return 5
    return _FIRST_WITH_ROWS - (len(plan.inputs.features) > _MANY_FEATURES)


def need_more(tallies: Sequence[Tallies], due: Indices, plan: Plan) -> Indices:
    """Those of the `due` keys that should have their repeats doubled."""
    repeats, urgency = len(tallies[due[0]][0].values), np.zeros(len(due))
    if repeats >= plan.most_repeats:
        return due[:0]
    for accumulator, own in zip(plan.accumulators, zip(*tallies, strict=True), strict=True):
        if accumulator.interval != "shuffles" or repeats < _MOST_FOR_SHUFFLES:
            urgency = np.maximum(urgency, _urgency(accumulator, own, due, plan))
    if plan.together:
        return due if urgency.any() else due[:0]
    order = np.argsort(-urgency, kind="stable")[: np.count_nonzero(urgency)]
    if first_look(plan) <= _FIRST_WITH_ROWS:
        order = order[: max(_tables_left(tallies, due, plan), 0) // repeats]
    return np.sort(due[order])


def _tables_left(tallies: Sequence[Tallies], due: Indices, plan: Plan) -> int:
    """The budget keeps a run near the five tables a feature that scikit-learn predicts.

    Small tables get more, as many of them go into one call of the model.
    """
    n = len(plan.inputs.features)
    if due[0] < n:
        budget, spent = int(1.5 * first_look(plan) * n), tallies[:n]
    else:
        budget, spent = max(n, _LEAST_FOR_SETS), tallies[n:]
    budget = max(budget, _FREE_ROWS // plan.inputs.shuffler.n_scored)
    return budget - sum(len(each[0].values) for each in spent)


def _urgency(
    accumulator: Accumulator, tallies: Sequence[Tally], due: Indices, plan: Plan
) -> Floats:
    """0 if more repeats would change nothing. A verdict counts most, then a place, then a bar."""
    effects, n_features = np.array([t.values.mean() for t in tallies]), len(plan.inputs.features)
    se, df, _ = np.array([tallies[key].spread for key in due]).T
    noise, effect = np.array([_noise(accumulator, tallies[key]) for key in due]), effects[due]
    longest, could_turn = np.abs(effects).max(), np.zeros(len(due), dtype=bool)
    shows = noise > UNSEEN * longest
    if accumulator.interval != "shuffles":
        level = 1 - (1 - plan.inputs.options.confidence) / (2 * n_features)
        clear, of_rows = stdtrit(df, level), np.sqrt((se**2 - noise**2).clip(min=0))
        could_turn = (effect + 1.5 * noise > clear * of_rows) & (effect - 1.5 * noise < clear * se)
        shows, could_turn = (each & (noise > SMALL_PART * se) for each in (shows, could_turn))
    contested = np.zeros(len(due))
    if n_features > _N_LEADERS and len(tallies[due[0]].values) < _MOST_FOR_RANK:
        edge = np.sort(effects[:n_features])[-_N_LEADERS - 1 :][:2].mean()  # of the top five
        gap = np.abs(effect - edge) / np.where(noise > 0, 1.5 * noise, np.nan)
        contested = np.where((gap < 1) & (due < n_features), 2 - gap, 0)
    return np.asarray(
        np.max([3 * could_turn, contested, shows * noise / (noise.max() or 1)], axis=0)
    )


def _noise(accumulator: Accumulator, tally: Tally) -> float:
    """The standard error that comes from having made only so many shuffles."""
    n, variance = len(tally.values), float(tally.values.var(ddof=1)) / len(tally.values)
    rows = accumulator.contributions(tally.sums) if accumulator.row_wise else None
    if rows is None or not rows.twice > 0 or accumulator.interval == "shuffles":
        return float(np.sqrt(variance * (1 + 1 / n)))
    # The pairs' own variance bounds it, and about half of that differs between shuffles. That
    # guess counts as much as three more repeats.
    return float(np.sqrt(min((3 * rows.twice / 2 + (n - 1) * variance) / (n + 2), rows.twice)))
