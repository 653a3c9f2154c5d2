"""scikit-learn's MLPs. A shuffle adds a few rows of weights to the first layer's sums."""

from permview._predict.base import Baseline, Evaluator, Unsupported, Workload
from permview._predict.families.tiled import check_size
from permview._predict.jit.loading import load
from permview._predict.recognise import check_columns, known_name, unwrap


def mlp_path(baseline: Baseline, workload: Workload) -> Evaluator | None:
    model = unwrap(baseline.model.estimator)
    if known_name(model, ["sklearn.MLPClassifier", "sklearn.MLPRegressor"]) is None:
        return None
    check_columns(model, baseline.table)
    if hasattr(model, "classes_"):
        if model.out_activation_ == "logistic" and model.n_outputs_ > 1:
            raise Unsupported("the model predicts several labels for a row")
        if len(model.classes_) < 2:
            raise Unsupported("the model knows only one class")
    if not workload.disjoint:
        raise Unsupported("with so many columns shuffled at once, the model is as fast")
    check_size(baseline, workload, sum(2 * own.shape[1] + own.size / 20 for own in model.coefs_))
    evaluator: Evaluator = load("families.mlp.evaluator").Mlp(baseline, workload, model)
    return evaluator
