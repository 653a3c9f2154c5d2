"""Feeds requests to the tree kernels, in passes that fit their masks and the byte budget."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from permview._base.types import Array, Columns, Floats, Indices
from permview._predict.base import Baseline, Request, Spans, Workload
from permview._predict.jit import first_call
from permview._predict.margins import CHUNK_BYTES, MarginEvaluator, Margins
from permview._predict.recognise import unwrap
from permview._predict.rounding import Disagreed
from permview._predict.threads import threads_for
from permview._predict.trees import verify
from permview._predict.trees.blocks import block_size, in_blocks
from permview._predict.trees.detours import Out, Shuffles, scratch_for
from permview._predict.trees.ensemble import Ensemble
from permview._predict.trees.lanes import LANES
from permview._predict.trees.layout import lay_out
from permview._predict.trees.median import median, ranked
from permview._predict.trees.nodes import extremes, turns_above
from permview._predict.trees.replay import replay
from permview._predict.trees.spans import spans_of
from permview._predict.trees.trails import Trails, blank_trails
from permview._predict.trees.walk import walk

TRAIL_SHARE = 0.6
"""A pass that shuffles more of the channels than this walks down the trees afresh."""
_BITS = np.uint32(1) << np.arange(LANES, dtype=np.uint32)[:, None]


class TreeEvaluator(MarginEvaluator):
    name = "trees"
    is_checked = True  # a value has the same code as recipient and as donor
    is_sum = True
    """Whether margins are exact sums of leaves, which pruning and sweeping rely on."""

    def __init__(self, baseline: Baseline, ensemble: Ensemble, workload: Workload) -> None:
        super().__init__(baseline, ensemble.link, 0.0, workload.ranked)
        table, self.workload, self.one_pass = baseline.table, workload, workload.disjoint
        self.layout = lay_out(ensemble, table)
        self.trees = self.layout.trees
        self.n_threads = threads_for(unwrap(baseline.model.estimator), workload)
        self._terms = self._terms_of(ensemble)
        size = table.n_rows * table.row_bytes
        self._trails = blank_trails(self.trees, ensemble.nodes.leaf_counts, table.n_rows, size)
        rows = verify.sample(self.layout)
        untouched = [Request((), rows[None], rows[None])]
        sums = first_call(lambda: next(self.margins(untouched)).values[0], workload.announce)
        self._check(ensemble, rows, sums)

    def _terms_of(self, ensemble: Ensemble) -> tuple[Any, ...]:
        """What the kernel needs beside the trees."""
        return ()

    def _fill(self, *arguments: Any) -> None:
        walk(*arguments)

    def _check(self, ensemble: Ensemble, rows: Indices, sums: Floats) -> None:
        """Compare with the model, and learn the offset and the slack from that."""
        verify.check_resolution(self, self.layout)
        offset, self.slack = verify.calibrate(
            ensemble, self.layout, self.baseline.table, rows, sums
        )
        self.trees = self.trees._replace(offset=offset)
        verify.check(self, self.layout, rows, sums + offset)
        is_binary = self.link.classes is not None and self.trees.n_outputs == 1
        if is_binary and len(self.baseline.predictions) == 1 and self.is_sum:
            self._allow_pruning()

    def _allow_pruning(self) -> None:
        """Let the kernels skip what cannot change a label, if nothing else is asked for."""
        trees = self.trees
        boundary = (self.link.boundary - trees.offset[0]) / trees.unit
        doubt = 2 * self.slack / trees.unit
        if "predict" in self.baseline.predictions and abs(boundary) + doubt < 2**62:
            bounds = first_call(partial(extremes, trees), self.workload.announce)
            self.trees = trees._replace(bounds=bounds, boundary=int(boundary), doubt=int(doubt))

    def margins(self, requests: Sequence[Request]) -> Iterator[Margins]:
        if not requests:
            return
        rows, places = self._rows(requests[0])
        n_repeats = len(requests[0].donors)
        size = n_repeats * len(rows) * 8 * self.trees.n_outputs
        most = max(1, 2 * CHUNK_BYTES // size)  # twice the usual, as each batch walks every tree
        for batch in _disjoint_runs(requests, most):
            donors = _donors(batch, rows, places)
            passes = [
                self._walk(batch, rows, np.ascontiguousarray(donors[:, first : first + LANES]))
                for first in range(0, n_repeats, LANES)
            ]
            for feature in range(len(batch)):
                parts = [out.margins[feature].swapaxes(0, 1) for out in passes]
                values = _pick(parts[0] if len(parts) == 1 else np.concatenate(parts), places)
                masks = [out.moved[feature] for out in passes]
                yield Margins(values, partial(_unpack, masks, n_repeats, places))

    def exact(self, margins: Margins) -> Array | None:
        return ~margins.moved() if margins.moved else None

    def levels(self, columns: Columns) -> Indices:
        channels = self.layout.channels(columns)
        joint = np.zeros(self.baseline.table.n_rows, dtype=np.intp)
        if self.can_sweep(columns):
            return np.asarray(joint + self.layout.codes[:, channels[0]])
        for channel in channels:
            joint = pd.factorize(joint * (len(joint) + 2) + self.layout.codes[:, channel])[0]
        return joint

    def can_sweep(self, columns: Columns) -> bool:
        """Whether the trees test just one of `columns`, as a number."""
        own = self.layout.channels(columns)
        is_single = len(set(self.layout.columns[own])) == 1
        return is_single and self.is_sum and not self.layout.categorical[own].any()

    def sweep(self, features: Sequence[Columns]) -> Iterator[Spans]:
        return spans_of(self, features)

    def _rows(self, request: Request) -> tuple[Indices, Indices | None]:
        """The rows that any repeat scores, and where each repeat's are among them."""
        if request.rows is None:
            return np.arange(self.baseline.table.n_rows), None
        rows, places = np.unique(request.rows, return_inverse=True)
        return rows, places.reshape(request.rows.shape)

    def _walk(self, batch: Sequence[Request], rows: Indices, donors: Indices) -> Out:
        trees, codes = self.trees, self.layout.codes
        owners = np.full(self.baseline.table.width, len(batch), dtype=np.uint32)
        for feature, request in enumerate(batch):
            owners[list(request.columns)] = feature
        features = owners[self.layout.columns]
        shuffles = Shuffles(features, rows, donors, self._trails_for(features < len(batch), rows))
        out = Out(
            np.empty((len(batch), len(rows), donors.shape[1], trees.n_outputs)),
            np.zeros((len(batch), len(rows)), dtype=np.uint32),
        )

        def block(start: int, stop: int) -> None:
            work = scratch_for(trees, codes.shape[1], out)
            self._fill(*self._terms, trees, codes, shuffles, out, work, start, stop)

        for _ in in_blocks(block, len(rows), block_size(trees), self.n_threads):
            pass
        return out

    def _trails_for(self, is_shuffled: Array, rows: Indices) -> Trails:
        """Empty ones, where finding the turns would cost more than it saves."""
        trees, trails = self.trees, self._trails
        if 0 < is_shuffled.mean() <= TRAIL_SHARE and 2 * len(rows) * len(trees.roots) > len(
            trees.splits
        ):
            return trails._replace(turns=turns_above(trees, is_shuffled))
        return trails._replace(leaves=trails.leaves[:0])


class ReplayEvaluator(TreeEvaluator):
    """Rounds as the model does, so no tie is left for the model to settle."""

    is_sum = False

    def _terms_of(self, ensemble: Ensemble) -> tuple[Any, ...]:
        order = ensemble.in_order
        assert order
        start = np.full(self.trees.n_outputs, order.start, order.values.dtype)
        return self.layout.values.astype(start.dtype), start, float(order.divisor)

    def _fill(self, *arguments: Any) -> None:
        replay(*arguments)

    def _check(self, ensemble: Ensemble, rows: Indices, sums: Floats) -> None:
        assert ensemble.in_order
        self.slack = ensemble.in_order.slack
        verify.check(self, self.layout, rows, sums)
        self.slack = 0.0


class MedianEvaluator(TreeEvaluator):
    """The model settles the medians that come out as NaN."""

    is_sum = False

    def _terms_of(self, ensemble: Ensemble) -> tuple[Any, ...]:
        assert ensemble.weights is not None
        return (ranked(self.layout.values, ensemble.weights),)

    def _fill(self, *arguments: Any) -> None:
        median(*arguments)

    def _check(self, ensemble: Ensemble, rows: Indices, sums: Floats) -> None:
        verify.check(self, self.layout, rows, sums)

    def undecided(self, margins: Floats) -> Array:
        return np.isnan(margins[..., 0])


def evaluator_for(baseline: Baseline, ensemble: Ensemble, workload: Workload) -> TreeEvaluator:
    if ensemble.weights is not None:
        return MedianEvaluator(baseline, ensemble, workload)
    order, nodes = ensemble.in_order, ensemble.nodes
    if order and workload.ranked and set(baseline.predictions) != {"predict"}:
        nodes = nodes._replace(values=order.values.astype(float, copy=False))
        with suppress(Disagreed):  # another version of the library may round otherwise
            return ReplayEvaluator(
                baseline, replace(ensemble, nodes=nodes, link=order.link), workload
            )
    return TreeEvaluator(baseline, ensemble, workload)


def _disjoint_runs(requests: Sequence[Request], most: int) -> Iterator[list[Request]]:
    """Consecutive requests that share no column, at `most` so many together."""
    run: list[Request] = []
    taken: set[int] = set()
    for request in requests:
        if len(run) == most or not taken.isdisjoint(request.columns):
            yield run
            run, taken = [], set()
        run.append(request)
        taken.update(request.columns)
    yield run


def _donors(batch: Sequence[Request], rows: Indices, places: Indices | None) -> Indices:
    """Sets x repeats x `rows`. A row that a repeat does not score is its own donor."""
    shared = all(request.donors is batch[0].donors for request in batch)
    given = np.stack([each.donors for each in (batch[:1] if shared else batch)], dtype=np.intp)
    if places is None:
        return given
    donors = np.tile(rows, (*given.shape[:2], 1))
    donors[:, np.arange(len(places))[:, None], places] = given
    return donors


def _pick(values: Array, places: Indices | None) -> Array:
    return values if places is None else values[np.arange(len(places))[:, None], places]


def _unpack(masks: list[Array], n_repeats: int, places: Indices | None) -> Array:
    flags = np.concatenate([mask & _BITS[:n_repeats] != 0 for mask in masks])
    return _pick(flags[:n_repeats], places)
