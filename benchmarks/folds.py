"""How often the 95% interval of a cross-validated `PermutationImportance` covers the truth.

The truth is a feature's importance on new rows, averaged over models that are trained on as many
rows as a fold is. It is computed with scikit-learn alone.

    python benchmarks/folds.py [runs]
"""

import sys

import numpy as np
from scipy import stats
from sklearn.base import clone, is_classifier
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit
from sklearn.tree import DecisionTreeRegressor

from permview import PermutationImportance

RUNS = int(sys.argv[1]) if sys.argv[1:] else 300
ROWS = 200
SLOPES = [2, 0.5, 0]  # a strong, a weak and a useless feature
MSE = "neg_mean_squared_error"
TREE = DecisionTreeRegressor(min_samples_leaf=5, random_state=0)
CASES = [
    ("ridge, 3 folds", Ridge(), MSE, KFold(3)),
    ("ridge, 5 folds", Ridge(), MSE, KFold(5)),
    ("ridge, 3 x 5 folds", Ridge(), MSE, RepeatedKFold(n_repeats=3, random_state=0)),
    ("logistic, 5 folds", LogisticRegression(), "accuracy", KFold(5)),
    ("tree, 5 folds", TREE, MSE, KFold(5)),
    ("tree, 10 random splits", TREE, MSE, ShuffleSplit(10, test_size=0.2, random_state=0)),
]


def draw(model, n_rows, rng):
    X = rng.normal(size=(n_rows, len(SLOPES)))
    y = X @ SLOPES + rng.normal(size=n_rows)
    return X, y > 0 if is_classifier(model) else y


def truth(model, scoring, n_rows, rng):
    def once():
        fitted = clone(model).fit(*draw(model, n_rows, rng))
        test = draw(model, 5_000, rng)
        found = permutation_importance(fitted, *test, scoring=scoring, n_repeats=1, random_state=0)
        return found.importances_mean

    return np.mean([once() for _ in range(RUNS)], axis=0)


def covered(model, scoring, cv, true, rng):
    """For each feature: does our interval cover, and does a plain t interval over folds?"""
    measured = PermutationImportance(model, scoring, random_state=0, cv=cv, refit=False)
    result = measured.fit(*draw(model, ROWS, rng)).result_
    frame = result.to_frame().set_index("feature").loc[result.feature_names]
    low, high = frame[["low", "high"]].fillna(0).to_numpy().T  # "no effect" counts as [0, 0]
    means = np.array([fold.importances_mean for fold in result.folds])
    half = stats.t.ppf(0.975, len(means) - 1) * stats.sem(means)
    return (low <= true) & (true <= high), abs(means.mean(axis=0) - true) <= half


if __name__ == "__main__":
    print(f"{RUNS} runs of {ROWS} rows; coverage of the strong, weak and useless feature\n")
    print("| Case | permview | t interval over folds |\n|---|---|---|")
    for name, model, scoring, cv in CASES:
        rng = np.random.default_rng(1)
        true = truth(model, scoring, len(next(cv.split(np.zeros(ROWS)))[0]), rng)
        shares = np.mean([covered(model, scoring, cv, true, rng) for _ in range(RUNS)], axis=0)
        cells = (", ".join(f"{share:.0%}" for share in each) for each in shares)
        print("|", " | ".join([name, *cells]), "|", flush=True)
