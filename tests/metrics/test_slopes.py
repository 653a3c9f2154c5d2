"""The rows' parts in a score, from which the intervals of AUC, F1 and their kin are made."""

import numpy as np
import pytest
from sklearn.metrics import get_scorer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import permview
from permview._adapters.data.truth import Truth
from permview._base.draws import Draws
from permview._metrics.base import Targets
from permview._metrics.catalogue import VECTORISED
from tests.samples import numbers

CASES = {
    "regression": "neg_root_mean_squared_error",
    "binary": "roc_auc average_precision f1 precision recall jaccard matthews_corrcoef",
    "multiclass": """balanced_accuracy matthews_corrcoef f1_macro f1_weighted precision_micro
        precision_weighted jaccard_micro roc_auc_ovr roc_auc_ovr_weighted""",
}


@pytest.mark.parametrize(
    ("task", "name"), [(task, name) for task, names in CASES.items() for name in names.split()]
)
def test_slopes_equal_those_of_scikit_learns_score(task, name):
    X, y = numbers(task, n=40)
    family = KNeighborsRegressor if task == "regression" else KNeighborsClassifier
    model, weights = family().fit(X, y), np.random.default_rng(0).uniform(0.5, 2, len(y))
    offered = tuple(each for each in ("predict", "predict_proba") if hasattr(model, each))
    measure = VECTORISED[name](
        Targets(Truth(y, weights), getattr(model, "classes_", None), offered)
    )
    predictions = {method: getattr(model, method)(X)[None] for method in measure.methods}
    _, (ours,) = measure.slopes(predictions, Draws.unshuffled(len(y)))

    def score(weights):
        return get_scorer(name)(model, X, y, sample_weight=weights)

    steps = 1e-5 * np.eye(len(y))[:12]
    theirs = [(score(weights + step) - score(weights - step)) / 2e-5 for step in steps]
    assert np.any(theirs)
    np.testing.assert_allclose(ours[:12], theirs, atol=1e-8)


def test_the_interval_of_an_auc_hardly_depends_on_the_seed():
    X, y = numbers("binary", n=1000)
    options = {"scoring": "roc_auc", "features": [0], "n_repeats": 20}
    frames = [
        permview.importance(
            lambda rows: rows[:, :2].sum(axis=1), X, y, random_state=seed, **options
        ).to_frame()
        for seed in range(8)
    ]
    widths = [frame.high[0] - frame.low[0] for frame in frames]
    assert max(widths) < 1.2 * min(widths)
