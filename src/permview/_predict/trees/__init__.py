"""Trees and their ensembles, by a compiled walk that all features and repeats share."""

from permview._predict.base import Baseline, Evaluator, Unsupported, Workload
from permview._predict.loading import load
from permview._predict.recognise import check_columns, known_name, unwrap
from permview._predict.trees import boosters, forests, xgb

MIN_WALKS = 5_000_000
"""Rows x trees x features x repeats. The model does fewer in the time that numba takes to load."""

_READERS = forests.READERS | boosters.READERS | xgb.READERS


def tree_path(baseline: Baseline, workload: Workload) -> Evaluator | None:
    model, table = unwrap(baseline.model.estimator), baseline.table
    if (name := known_name(model, _READERS)) is None:
        return None
    check_columns(model, table)
    ensemble = _READERS[name](model, table)
    walks = table.n_rows * len(ensemble.nodes.sizes) * len(workload.features) * workload.n_repeats
    if walks < MIN_WALKS:
        raise Unsupported("the job is too small to gain from compiled trees")
    evaluator: Evaluator = load("trees.evaluator").TreeEvaluator(baseline, ensemble, workload)
    return evaluator
