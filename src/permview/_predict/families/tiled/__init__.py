"""What the paths for kernel machines, k-NN, MLPs and CatBoost share.

A new row is a row with a donor's values, if that equals no row of X. Each path has a kernel that
works out the margins of the new rows of one tile, from what those of one recipient have in common.
`TiledEvaluator` does the rest.
"""

from typing import Any

import numpy as np
from scipy import sparse

from permview._adapters.data import Table
from permview._base.types import Floats
from permview._predict.base import Baseline, Unsupported, Workload
from permview._predict.recognise import numbers

MIN_NANOSECONDS = 50_000_000
"""The model does a smaller job well before numba has loaded."""
MAX_COPY_BYTES = 256 << 20
"""For a dense copy of a sparse matrix, or of a model's training rows."""


def check_size(baseline: Baseline, workload: Workload, row_nanoseconds: float) -> None:
    """Refuse a small job, given about how long the model takes for a row."""
    n_rows = baseline.table.n_rows * len(workload.features) * workload.n_repeats
    if n_rows * row_nanoseconds < MIN_NANOSECONDS:
        raise Unsupported("the job is too small to gain from compiled code")


def private(model: Any, name: str) -> Any:
    """An attribute that the library offers in no public way."""
    if not hasattr(model, name):
        raise Unsupported(f"this {type(model).__name__} keeps its parameters in an unknown form")
    return getattr(model, name)


def dense(matrix: Any) -> Floats:
    """Any matrix in the one form that the kernels take. It may not be a copy."""
    if sparse.issparse(matrix):
        _check_fits(*matrix.shape)
        matrix = matrix.toarray()
    return np.require(matrix, float, ["C", "W", "E"])


def table_values(table: Table) -> Floats:
    """All of X, to read only."""
    if table.values is not None and table.values.dtype.kind in "fiub":
        return dense(table.values)
    if table.names is None:
        _check_fits(table.n_rows, table.width)
    values = np.empty((table.n_rows, table.width))
    for position in range(table.width):
        values[:, position] = numbers(table.column(position))
    return values


def _check_fits(n_rows: int, width: int) -> None:
    if 8 * n_rows * width > MAX_COPY_BYTES:
        raise Unsupported("the matrix is too large for a dense copy")
