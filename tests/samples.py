"""Small seeded data sets, and a one-line comparison with scikit-learn."""

import numpy as np
import pandas as pd
from sklearn.inspection import permutation_importance

import permview


def numbers(task="regression", n=120, width=4, seed=0):
    """Column 0 is strong, 1 weak, and the rest useless."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, width))
    signal = 2 * X[:, 0] + 0.7 * X[:, 1] + rng.normal(size=n)
    y = {
        "regression": signal,
        "positive": np.exp(signal / 4),
        "targets": np.column_stack([signal, 5 * X[:, 1] + rng.normal(size=n)]),
        "binary": (signal > 0.5).astype(int),
        "multiclass": np.digitize(signal, [-1, 1]),
        "multilabel": np.column_stack([signal > 0, X[:, 1] > 0]).astype(int),
    }
    return X, y[task]


def mixed(n=120, seed=0):
    """A frame with a number, a category, text, gaps and a flag, and labels that depend on them."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": rng.normal(size=n),
            "colour": pd.Categorical(rng.choice(["red", "green", "blue"], n)),
            "town": rng.choice(["Oslo", "Lima"], n),
            "gappy": np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
            "flag": rng.random(n) < 0.5,
        }
    )
    signal = X["size"] + 2 * (X.colour == "red") + (X.town == "Oslo") + X.gappy.isna()
    return X, (signal + rng.normal(size=n) / 2 > 1.3).astype(int)


def assert_like_sklearn(model, X, y, atol=1e-9, **options):
    options = {"scoring": None, "n_repeats": 3, "random_state": 1} | options
    ours = permview.importance(model, X, y, **options)
    options.pop("engine", None)
    theirs = permutation_importance(model, X, y, **options)
    assert np.abs(theirs.importances).max() > 0, "the case must have something to compare"
    np.testing.assert_allclose(ours.importances, theirs.importances, rtol=0, atol=atol)
    np.testing.assert_allclose(ours.importances_mean, theirs.importances_mean, rtol=0, atol=atol)
    np.testing.assert_allclose(ours.importances_std, theirs.importances_std, rtol=0, atol=atol)
    return ours


def assert_same(first, second):
    """The same repeats and intervals, whatever the schedule."""
    np.testing.assert_allclose(first.importances, second.importances, rtol=0, atol=1e-12)
    pd.testing.assert_frame_equal(
        first.to_frame().drop(columns="rank").sort_values(["metric", "feature"], ignore_index=True),
        second.to_frame()
        .drop(columns="rank")
        .sort_values(["metric", "feature"], ignore_index=True),
    )


def kinds(result):
    return [finding.kind for finding in result.findings]
