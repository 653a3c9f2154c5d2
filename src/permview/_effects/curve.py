"""From the rows' own curves to the one that is kept."""

from dataclasses import replace

import numpy as np

from permview._base.types import Floats
from permview._effects.averages import Averages
from permview._effects.record import Curve, Grid

_BAND = 0.1, 0.9


def summarised(
    name: str, grid: Grid, found: Averages, moved: Floats | None, n_rows: int, is_share: bool
) -> Curve:
    """`moved` has the band rows' own curves with the tied columns moved, if there are any."""
    mean, own = found
    shares = grid.shares if grid.shares.any() else np.ones(len(mean))
    limits = (0, 1) if is_share else (-np.inf, np.inf)

    def curve(mean: Floats, own: Floats) -> Curve:
        known = mean[: max(len(grid.places), 1), 0]
        error = np.std(own[known.argmax(), :, 0] - own[known.argmin(), :, 0]) / np.sqrt(n_rows)
        # Without their own levels, the rows' curves differ only where the feature interacts.
        own = np.sort(own + (np.average(mean, 0, shares) - np.average(own, 0, shares)), axis=1)
        middles = (round(share * (own.shape[1] - 1)) for share in _BAND)
        # Each edge is the mean of three rows, so that it is not one row's own curve.
        low, high = (own[:, max(at - 1, 0) : at + 2].mean(axis=1).clip(*limits) for at in middles)
        return Curve(name, grid, mean, low, high, error=float(error))

    if moved is None:
        return curve(mean, own)
    # If the band's rows are a sample, this lifts their mean to the level of all rows.
    offset = np.average(mean - own.mean(axis=1), 0, shares)
    together = curve((moved.mean(axis=1) + offset).clip(*limits), moved)
    return replace(curve(mean, own), together=together)
