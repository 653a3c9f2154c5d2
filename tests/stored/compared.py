"""The runs in ``compared-2.pickle``, which release 4c4ce5f made with the weaker model."""

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import permview

RNG = np.random.RandomState(0)  # NumPy never changes this generator's numbers
X = RNG.normal(size=(600, 2))
Y = X @ [1, 1] + RNG.normal(size=600)
MSE = {"scoring": "neg_mean_squared_error"}
CASES = {
    "rows": (120, MSE),
    "many rows": (600, {"scoring": "r2"}),
    "clusters": (120, MSE | {"clusters": np.arange(120) // 3}),
    "blocks": (120, MSE | {"shuffle": permview.Blocks(5)}),
    "median": (300, {"scoring": "neg_median_absolute_error"}),
    "labels": (200, {"scoring": "neg_log_loss"}),
    "folds": (120, {"scoring": "r2", "cv": 3}),
    "folds of clusters": (120, MSE | {"cv": 3, "clusters": np.arange(120) // 3}),
    "folds of labels": (200, {"scoring": "neg_log_loss", "cv": 3}),
    "folds of a median": (300, {"scoring": "neg_median_absolute_error", "cv": 3}),
}


def run(case, width):
    """With a model that uses the first `width` columns."""
    n, options = CASES[case]
    y = np.where(Y[:n] > 0, "yes", "no") if "labels" in case else Y[:n]
    last = LogisticRegression() if "labels" in case else Ridge()
    model = make_pipeline(FunctionTransformer(lambda X: X[:, :width]), last).fit(X[:n], y)
    return permview.importance(model, X[:n], y, n_repeats=1, **options)
