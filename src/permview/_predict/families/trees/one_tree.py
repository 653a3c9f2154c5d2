"""A single tree reads few columns of each row. Shuffling any other cannot move that row."""

from typing import Any

import numpy as np
from scipy import sparse

from permview._adapters.models.wrappers import class_name, is_patched, unwrap
from permview._predict.base import Baseline
from permview._predict.families.trees.forests import TREES

_MOST_STEPS = 20_000_000
"""Rows x depth. The paths of all rows are held at once."""


def columns_read(baseline: Baseline) -> Any:
    """Sparse rows x columns: those that the row's path tests. None for any other model."""
    model, table = unwrap(baseline.model.estimator), baseline.table
    if class_name(type(model)) not in TREES or is_patched(model):
        return None
    if table.n_rows * model.get_depth() > _MOST_STEPS:
        return None
    splits = np.flatnonzero(model.tree_.children_left >= 0)
    at, shape = (splits, model.tree_.feature[splits]), (model.tree_.node_count, table.width)
    tests = sparse.csr_array((np.ones(len(splits)), at), shape=shape)
    return sparse.csc_array(model.decision_path(table.take(np.arange(table.n_rows))) @ tests)
