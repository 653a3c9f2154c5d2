"""The fast path for each family of model. `margins`, `additive` and `tiled` are shared."""

from collections.abc import Callable

from permview._predict.base import Baseline, Evaluator, Workload
from permview._predict.families.bayes import bayes_path
from permview._predict.families.linear import linear_path
from permview._predict.families.mlp import mlp_path
from permview._predict.families.neighbours import neighbours_path
from permview._predict.families.rbf import rbf_path
from permview._predict.families.symmetric import symmetric_path
from permview._predict.families.trees import tree_path

FastPath = Callable[[Baseline, Workload], Evaluator | None]
"""Gives None for a model of another family, or raises `Unsupported`."""

FAMILY_PATHS: list[FastPath] = [
    linear_path,
    bayes_path,
    tree_path,
    symmetric_path,
    mlp_path,
    rbf_path,
    neighbours_path,
]
