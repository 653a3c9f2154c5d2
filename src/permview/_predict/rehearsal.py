"""Runs a fast path on a few rows in another process, which fills the cache with its kernels."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from permview._adapters.data import rows_of
from permview._predict.base import Baseline, Evaluator, Request, Workload
from permview._predict.families import FastPath
from permview._predict.jit.loading import Rehearsal, rehearsed_by

_ROWS = 256


def rehearsed(fast_path: FastPath, baseline: Baseline, workload: Workload) -> Evaluator | None:
    """Try `fast_path`. If it lacks a kernel, all that it needs for this job are compiled."""
    name = f"{fast_path.__name__} {sorted(baseline.predictions)} {workload.ranked}"
    with rehearsed_by(Rehearsal(name, partial(_job, fast_path, baseline, workload))):
        return fast_path(baseline, workload)


def _job(fast_path: FastPath, baseline: Baseline, workload: Workload) -> Callable[[], None]:
    rows = np.arange(min(baseline.table.n_rows, _ROWS))
    predictions = {key: values[rows] for key, values in baseline.predictions.items()}
    small = Baseline(baseline.model, rows_of(baseline.table, rows), predictions)
    # With so many repeats, no path finds the job too small.
    return partial(_run, fast_path, small, replace(workload, n_repeats=10**9, announce=print))


def _run(fast_path: FastPath, baseline: Baseline, workload: Workload) -> None:
    if evaluator := fast_path(baseline, workload):
        donors = np.arange(baseline.table.n_rows)[None, ::-1]
        for features in (workload.features, workload.features[:1]):
            list(evaluator.predict([Request(columns, donors) for columns in features]))
