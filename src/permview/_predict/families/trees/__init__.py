"""Trees and their ensembles, by a compiled walk that all features and repeats share."""

from permview._predict.base import Baseline, Evaluator, Unsupported, Workload
from permview._predict.families.trees import adaboost, boosters, forests, xgb
from permview._predict.jit.loading import load
from permview._predict.recognise import check_columns, known_name, unwrap

MIN_WALKS = 5_000_000
"""Rows x trees x features x repeats. The model does fewer in the time that numba takes to load."""
CLASSES_PER_TREE = 32
"""From here on, writing out the scores is most of the work, for the model and the kernel alike."""

_READERS = forests.READERS | adaboost.READERS | boosters.READERS | xgb.READERS


def tree_path(baseline: Baseline, workload: Workload) -> Evaluator | None:
    model, table = unwrap(baseline.model.estimator), baseline.table
    if (name := known_name(model, _READERS)) is None:
        return None
    check_columns(model, table)
    ensemble = _READERS[name](model, table)
    n_trees = len(ensemble.nodes.sizes)
    walks = table.n_rows * n_trees * len(workload.features) * workload.n_repeats
    if walks < MIN_WALKS:
        raise Unsupported("the job is too small to gain from compiled trees")
    is_exact = workload.n_repeats >= table.n_rows
    if ensemble.nodes.values.shape[1] >= CLASSES_PER_TREE * n_trees and not is_exact:
        raise Unsupported("with so many classes for each tree, the model itself is as fast")
    evaluator: Evaluator = load("families.trees.evaluator").evaluator_for(
        baseline, ensemble, workload
    )
    return evaluator
