"""Feeds the kernel of exact mode, and turns its runs of margins into runs of predictions."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from permview._base.types import Array, Columns, Floats, Indices
from permview._predict.base import Request, Spans
from permview._predict.families.margins import CHUNK_BYTES, Margins
from permview._predict.families.trees.layout import Layout, Trees
from permview._predict.families.trees.sweep import Axes, Found, sweep
from permview._predict.jit.compiler import first_call
from permview._predict.threads import blocks, on_threads

if TYPE_CHECKING:
    from permview._predict.families.trees.evaluator import TreeEvaluator


def spans_of(evaluator: "TreeEvaluator", features: Sequence[Columns]) -> Iterator[Spans]:
    """The levels of a feature are its codes, so 0 is for missing values."""
    trees, codes, workload = evaluator.trees, evaluator.layout.codes, evaluator.workload
    axes, channels = _axes(evaluator.layout, features)
    block = partial(_sweep, trees, codes, axes)
    first_call(partial(block, 0, 0), workload.announce)
    size = min(trees.block_size, CHUNK_BYTES // (axes.starts[-1] * (12 + 8 * trees.n_outputs)) + 1)
    donors = [_donor_of_level(codes[:, channel]) for channel in channels]
    for found in on_threads(block, blocks(len(codes), size), evaluator.n_threads):
        yield from _predict(evaluator, features, donors, found)
    gaps = [feature for feature, each in enumerate(donors) if each[0] >= 0]
    rows = np.arange(len(codes))
    requests = [Request(features[at], np.full((1, len(rows)), donors[at][0])) for at in gaps]
    for feature, predictions in zip(gaps, evaluator.predict(requests), strict=True):
        yield Spans(feature, rows, np.zeros_like(rows), np.ones_like(rows), predictions)


def _axes(layout: Layout, features: Sequence[Columns]) -> tuple[Axes, list[int]]:
    """Also gives the first channel of each feature."""
    owners, channels = np.full(len(layout.columns), len(features), dtype=np.uint32), []
    for feature, columns in enumerate(features):
        own = layout.channels(columns)
        owners[own] = feature
        channels.append(int(own[0]))
    sizes = np.append(layout.codes.max(axis=0)[channels], 0).astype(np.int64)
    return Axes(owners, sizes, np.cumsum(sizes + 1) - sizes - 1), channels


def _donor_of_level(levels: Array) -> Indices:
    """A row that has each level, or -1."""
    donors = np.full(levels.max() + 1, -1)
    donors[levels] = np.arange(len(levels))
    return donors


def _sweep(
    trees: Trees, codes: Array, axes: Axes, start: int, stop: int
) -> list[tuple[Array, Floats]]:
    """The spans and margins of each feature's runs."""
    firsts = axes.starts * (stop - start)
    spans, margins = np.empty((firsts[-1], 3), np.int32), np.empty((firsts[-1], trees.n_outputs))
    found = Found(spans, margins, firsts.copy())
    sweep(trees, codes, axes, found, start, stop)
    return [(spans[a:b], margins[a:b]) for a, b in zip(firsts[:-1], found.ends[:-1], strict=True)]


def _predict(
    evaluator: "TreeEvaluator",
    features: Sequence[Columns],
    donors: list[Indices],
    found: list[tuple[Array, Floats]],
) -> Iterator[Spans]:
    """The model itself labels the runs that are near a tie, each from any of its levels."""
    runs, waiting = [], []
    for feature, (spans, margins) in enumerate(found):
        if len(spans):
            rows, low, high = spans.T.astype(np.intp)
            request = Request(features[feature], donors[feature][low][None], rows[None])
            predictions = evaluator.answers(Margins(margins[None]), rows[None])
            ties = evaluator.undecided(margins[None])
            runs.append((feature, rows, low, high))
            waiting.append((request, predictions, ties))
    for run, predictions in zip(runs, evaluator.settle(waiting), strict=True):
        yield Spans(*run, predictions)
