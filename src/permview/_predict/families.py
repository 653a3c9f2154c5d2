"""The fast path for each family of model. Wrappers and pipelines are built from these."""

from collections.abc import Callable

from permview._predict.base import Baseline, Evaluator, Workload
from permview._predict.linear import linear_path
from permview._predict.mlp import mlp_path
from permview._predict.neighbours import neighbours_path
from permview._predict.rbf import rbf_path
from permview._predict.symmetric import symmetric_path
from permview._predict.trees import tree_path

FastPath = Callable[[Baseline, Workload], Evaluator | None]
"""Gives None for a model of another family, or raises `Unsupported`."""

FAMILY_PATHS: list[FastPath] = [
    linear_path,
    tree_path,
    symmetric_path,
    mlp_path,
    rbf_path,
    neighbours_path,
]
