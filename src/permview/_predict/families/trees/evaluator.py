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
from permview._predict.families.margins import CHUNK_BYTES, MarginEvaluator, Margins
from permview._predict.families.trees import calibrate
from permview._predict.families.trees.detours import Out, Shuffles, scratch_for
from permview._predict.families.trees.ensemble import Ensemble
from permview._predict.families.trees.layout import lay_out
from permview._predict.families.trees.leaf_cache import LeafCache, empty_leaf_cache
from permview._predict.families.trees.median import median, ranked
from permview._predict.families.trees.nodes import extremes, shuffled_ancestors
from permview._predict.families.trees.replay import replay
from permview._predict.families.trees.spans import spans_of
from permview._predict.families.trees.walk import walk
from permview._predict.jit.compiler import first_call
from permview._predict.jit.simd import VECTOR_SIZE
from permview._predict.recognise import unwrap
from permview._predict.rounding import Disagreed
from permview._predict.threads import blocks, on_threads, threads_for

CACHED_SHARE = 0.6
"""A pass that shuffles more of the channels than this walks down the trees afresh."""
_BITS = np.uint32(1) << np.arange(VECTOR_SIZE, dtype=np.uint32)[:, None]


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
        self._leaf_cache = empty_leaf_cache(
            self.trees, ensemble.nodes.leaf_counts, table.n_rows, size
        )
        rows = calibrate.sample(self.layout)
        untouched = [Request((), rows[None], rows[None])]
        sums = first_call(lambda: next(self.margins(untouched)).values[0], workload.announce)
        self._check(ensemble, rows, sums)

    def _terms_of(self, ensemble: Ensemble) -> tuple[Any, ...]:
        """What the kernel needs beside the trees."""
        return ()

    def _fill(self, *arguments: Any) -> None:
        walk(*arguments)

    def _check(self, ensemble: Ensemble, rows: Indices, sums: Floats) -> None:
        """Compare with the model, and learn the offset and the margin error from that."""
        calibrate.check_resolution(self, self.layout)
        offset, self.margin_error = calibrate.offset_and_error(
            ensemble, self.layout, self.baseline.table, rows, sums
        )
        self.trees = self.trees._replace(offset=offset)
        calibrate.check(self, ensemble, self.layout, rows, sums + offset)
        is_binary = self.link.classes is not None and self.trees.n_outputs == 1
        if is_binary and len(self.baseline.predictions) == 1 and self.is_sum:
            self._allow_pruning()

    def _allow_pruning(self) -> None:
        """Let the kernels skip what cannot change a label, if nothing else is asked for."""
        trees = self.trees
        boundary = (self.link.boundary - trees.offset[0]) / trees.unit
        tie_width = 2 * self.margin_error / trees.unit
        if "predict" in self.baseline.predictions and abs(boundary) + tie_width < 2**62:
            bounds = first_call(partial(extremes, trees), self.workload.announce)
            self.trees = trees._replace(
                bounds=bounds, boundary=int(boundary), tie_width=int(tie_width)
            )

    def margins(self, requests: Sequence[Request]) -> Iterator[Margins]:
        if not requests:
            return
        rows, places = self._rows(requests[0])
        n_repeats = len(requests[0].donors)
        size = n_repeats * len(rows) * 8 * self.trees.n_outputs
        most = max(1, 2 * CHUNK_BYTES // size)  # twice the usual, as each batch walks every tree
        runs, n_beside = list(_disjoint_runs(requests, most)), min(VECTOR_SIZE // n_repeats, most)
        if n_beside * len(runs) > 2 * len(requests) and 2 * len(runs) > len(requests) > 1:
            for first in range(0, len(requests), n_beside):
                yield from self._as_repeats(requests[first : first + n_beside], rows, places)
        else:
            for batch in runs:
                yield from self._as_features(batch, rows, places)

    def _as_features(
        self, batch: Sequence[Request], rows: Indices, places: Indices | None
    ) -> Iterator[Margins]:
        """Requests that share no column."""
        donors, n_repeats = _donors(batch, rows, places), len(batch[0].donors)
        features = [request.columns for request in batch]
        repeats = np.full(self.baseline.table.width, 2**VECTOR_SIZE - 1, dtype=np.uint32)
        passes = [
            self._walk(features, repeats, rows, donors[:, first : first + VECTOR_SIZE])
            for first in range(0, n_repeats, VECTOR_SIZE)
        ]
        for feature in range(len(batch)):
            parts = [out.margins[feature].swapaxes(0, 1) for out in passes]
            values = _pick(parts[0] if len(parts) == 1 else np.concatenate(parts), places)
            masks = [out.moved[feature] for out in passes]
            yield Margins(values, partial(_unpack, masks, n_repeats, places))

    def _as_repeats(
        self, batch: Sequence[Request], rows: Indices, places: Indices | None
    ) -> Iterator[Margins]:
        """Requests that overlap, as Shapley's do. They pass as repeats of one large feature."""
        donors, n_repeats = _donors(batch, rows, places), len(batch[0].donors)
        donors = np.broadcast_to(donors, (len(batch), n_repeats, len(rows)))
        repeats = np.zeros(self.baseline.table.width, dtype=np.uint32)
        firsts = range(0, len(batch) * n_repeats, n_repeats)
        for first, request in zip(firsts, batch, strict=True):
            repeats[list(request.columns)] |= np.uint32((2**n_repeats - 1) << first)
        union = tuple(np.flatnonzero(repeats).tolist())
        out = self._walk([union], repeats, rows, donors.reshape(1, -1, len(rows)))
        for first in firsts:
            values = _pick(out.margins[0, :, first : first + n_repeats].swapaxes(0, 1), places)
            yield Margins(values, partial(_unpack, [out.moved[0] >> first], n_repeats, places))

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

    def _walk(
        self, batch: Sequence[Columns], repeats: Array, rows: Indices, donors: Indices
    ) -> Out:
        """`repeats` is as in `Shuffles`, but for each column."""
        trees, codes, columns = self.trees, self.layout.codes, self.layout.columns
        owners = np.full(self.baseline.table.width, len(batch), dtype=np.uint32)
        for feature, own in enumerate(batch):
            owners[list(own)] = feature
        features, donors = owners[columns], np.require(donors, requirements=["C", "W"])
        leaf_cache = self._leaf_cache_for(features < len(batch), rows)
        shuffles = Shuffles(features, rows, donors, leaf_cache, repeats[columns])
        out = Out(
            np.empty((len(batch), len(rows), donors.shape[1], trees.n_outputs)),
            np.zeros((len(batch), len(rows)), dtype=np.uint32),
        )

        def block(start: int, stop: int) -> None:
            work = scratch_for(trees, codes.shape[1], out)
            self._fill(*self._terms, trees, codes, shuffles, out, work, start, stop)

        list(on_threads(block, blocks(len(rows), trees.block_size), self.n_threads))
        return out

    def _leaf_cache_for(self, is_shuffled: Array, rows: Indices) -> LeafCache:
        """An empty one, where finding the shuffled ancestors would cost more than it saves."""
        trees, leaf_cache = self.trees, self._leaf_cache
        has_many_rows = 2 * len(rows) * len(trees.roots) > len(trees.splits)
        if 0 < is_shuffled.mean() <= CACHED_SHARE and has_many_rows:
            return leaf_cache._replace(ancestors=shuffled_ancestors(trees, is_shuffled))
        return leaf_cache._replace(leaves=leaf_cache.leaves[:0])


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
        self.margin_error = ensemble.in_order.margin_error
        calibrate.check(self, ensemble, self.layout, rows, sums)
        self.margin_error = 0.0


class MedianEvaluator(TreeEvaluator):
    """The model settles the medians that come out as NaN."""

    is_sum = False

    def _terms_of(self, ensemble: Ensemble) -> tuple[Any, ...]:
        assert ensemble.weights is not None
        return (ranked(self.layout.values, ensemble.weights),)

    def _fill(self, *arguments: Any) -> None:
        median(*arguments)

    def _check(self, ensemble: Ensemble, rows: Indices, sums: Floats) -> None:
        calibrate.check(self, ensemble, self.layout, rows, sums)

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
