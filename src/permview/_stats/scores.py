"""The uncertainty of a baseline score, in a form that lets two models be compared row by row."""

from contextlib import suppress
from hashlib import sha256

import numpy as np
import pandas as pd

from permview._base.draws import Draws
from permview._base.types import Array, Floats
from permview._metrics.base import BoundMetric
from permview._metrics.outputs.responses import Outputs
from permview._stats.contributions import Contributions
from permview._stats.grouping import Grouping, random_sets

_MOST_PARTS = 500
"""A result keeps no more than this, so that it stays small whatever the table."""


def score_parts(metric: BoundMetric, outputs: Outputs, grouping: Grouping) -> Contributions:
    """What each row, cluster or block adds to the error of the metric's baseline."""
    k = grouping.n_blocks
    if metric.splits == "subsets":
        return Contributions(_by_block(metric, outputs, grouping), n=k)
    draws = Draws.unshuffled(len(metric.y))
    losses = metric.losses({name: outputs.get(name)[None] for name in metric.methods}, draws)
    scale = metric.scale(draws)
    [c] = (
        metric.weighted(losses.whole / scale.whole * scale.rows - losses.rows, draws) / scale.whole
    )
    if grouping.ordered:
        return Contributions(np.bincount(grouping.blocks, c) * np.sqrt(k / (k - 1)), n=k)
    c = grouping.by_unit(c)
    if len(c) > _MOST_PARTS:
        c = np.bincount(random_sets(len(c), _MOST_PARTS), c)
    return Contributions(c, shares=np.array([1 / len(c)]), n=len(c))


def fingerprint(*arrays: Array | None) -> str:
    """The same for the same values, whichever container or type of number held them."""
    digest = sha256()
    for values in arrays:
        values = np.empty(0) if values is None else np.asarray(values)
        if values.dtype.kind in "OUS":
            values = pd.factorize(values.ravel(), sort=True)[0]
        digest.update((values if values.dtype.names else values.astype(float)).tobytes() + b"|")
    return digest.hexdigest()[:32]


def _by_block(metric: BoundMetric, outputs: Outputs, grouping: Grouping) -> Floats:
    """From each block alone where that is sound, as it is cheaper. Otherwise the jackknife."""
    k, alone = grouping.n_blocks, metric.holds_on_blocks and grouping.n_units >= 300
    c = np.zeros(k)
    for block in range(k):
        inside = grouping.blocks == block
        with suppress(ValueError):  # the rows lack a class
            gap = metric.score_rows(outputs, np.flatnonzero(inside == alone)) - metric.baseline
            c[block] = gap * (
                inside.mean() * np.sqrt(k / (k - 1)) if alone else -np.sqrt(1 - 1 / k)
            )
    return np.nan_to_num(c)
