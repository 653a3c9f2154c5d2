"""Fits the sums of leaves to the model's own margins, and checks that they then agree."""

from collections.abc import Iterator

import numpy as np

from permview._adapters.data import Table
from permview._base.types import Floats, Indices
from permview._predict.base import Request, Unsupported
from permview._predict.batched import Batched
from permview._predict.families.margins import MarginEvaluator
from permview._predict.families.trees.ensemble import Ensemble
from permview._predict.families.trees.layout import Layout
from permview._predict.rounding import Disagreed, check_margins, typical_size

N_ROWS, FEW_ROWS = 128, 4


def sample(layout: Layout) -> Indices:
    """Rows from all over the table, with each channel's extremes and one of each category."""
    n = len(layout.codes)
    channels = np.flatnonzero(layout.categorical)
    firsts = [np.unique(layout.codes[:, channel], return_index=True)[1] for channel in channels]
    extremes = [pick(layout.codes[:, :N_ROWS], axis=0) for pick in (np.argmin, np.argmax)]
    return np.unique(np.concatenate([np.arange(0, n, -(-n // N_ROWS)), *extremes, *firsts]))


def check_resolution(evaluator: MarginEvaluator, layout: Layout) -> None:
    """Leaves are held as multiples of one unit, which a huge leaf makes too coarse for the rest."""
    link, trees = evaluator.link, layout.trees
    step, typical = trees.unit * np.sqrt(len(trees.roots)), 1.0
    if link.classes is None and link.inverse is not np.exp:
        step = link.apply("predict", np.array([[step]]))[0]
        typical = typical_size(evaluator.baseline.predictions["predict"][:]) or np.inf
    if step > 1e-10 * typical:
        raise Unsupported("some leaves are so large that a shortcut would lose the others' digits")


def offset_and_error(
    ensemble: Ensemble, layout: Layout, table: Table, rows: Indices, sums: Floats
) -> tuple[Floats, float]:
    """Libraries keep the offset in private, so it is taken from the model's own margins."""
    gaps = np.zeros(sums.shape)
    if ensemble.margins:
        gaps = ensemble.margins(table.take(rows)).reshape(sums.shape) - sums
    offset = np.median(gaps, axis=0)
    margin_error = _margin_error(ensemble, layout, sums, offset)
    if not (np.abs(gaps - offset) <= margin_error).all():
        raise Disagreed("trees")
    return offset, margin_error


def _margin_error(ensemble: Ensemble, layout: Layout, sums: Floats, offset: Floats) -> float:
    """How far the model's rounding can take a margin from the exact one."""
    trees, nodes = layout.trees, ensemble.nodes
    if ensemble.margins is None and not (trees.leaves & 0xFFFFF).any():
        # Such sums, as of a forest's whole votes, fit a float with no rounding.
        exact = np.array_equal(trees.leaves * trees.unit, layout.values)
        if exact:
            return 0.0
    # A probability is rounded however small its margin is.
    base = np.abs(offset).max() + (ensemble.link.classes is not None)
    n_terms = np.bincount(nodes.outputs).max() + 1
    # Seven standard deviations of so many roundings, were each sum as large as any seen.
    drift = 2 * np.sqrt(n_terms) * np.finfo(ensemble.precision).eps * (np.abs(sums).max() + base)
    return float(max(drift, 1e-13 * (layout.reach + base)))


def check(
    evaluator: MarginEvaluator, ensemble: Ensemble, layout: Layout, rows: Indices, margins: Floats
) -> None:
    """Compare the `margins` of `rows` with the baseline, and try categories that no split names."""
    baseline, nodes = evaluator.baseline, ensemble.nodes
    check_margins(evaluator, margins, {key: v[rows] for key, v in baseline.predictions.items()})
    if ensemble.knows_categories:
        return
    # Such a category goes right, or else where a missing one does. Often that is the same.
    some = rows[None, : N_ROWS if nodes.missing_left[list(nodes.categories)].any() else FEW_ROWS]
    probes = [Request((at,), np.full_like(some, row), some) for at, row in _unnamed(layout)]
    answers = Batched(baseline, noise=None).predict(probes)
    for ours, theirs in zip(evaluator.margins(probes), answers, strict=True):
        check_margins(evaluator, ours.values[0], {key: v[0] for key, v in theirs.items()})


def _unnamed(layout: Layout) -> Iterator[tuple[int, int]]:
    """A column and a row for categories that no split names. The model may not know them."""
    trees = layout.trees
    for channel in np.flatnonzero(layout.categorical):
        levels, firsts = np.unique(layout.codes[:, channel], return_index=True)
        cuts = trees.splits["cut"][trees.splits["channel"] == channel]
        for row in firsts[trees.sides[~cuts[:, None] + levels].all(axis=0)][:64]:
            yield int(layout.columns[channel]), row
