"""The obvious way to compute everything. The product must equal it."""

import numpy as np
import pandas as pd
from sklearn.base import clone


def donors(n_rows, n_repeats, seed=0):
    """scikit-learn's shuffles."""
    rng = np.random.RandomState(np.random.RandomState(seed).randint(2**31))
    order, rows, repeats = np.arange(n_rows), np.arange(n_rows), []
    for _ in range(n_repeats):
        rng.shuffle(order)
        rows = rows[order]
        repeats.append(rows)
    return repeats


def shuffled(X, columns, rows):
    """A copy of X whose `columns` come from `rows`."""
    mixed = X.copy()
    for column in columns:
        if isinstance(X, pd.DataFrame):
            mixed.isetitem(column, X.iloc[rows, column].set_axis(X.index))
        else:
            mixed[:, column] = X[rows, column]
    return mixed


def importances(score, X, n_repeats, seed=0, features=None):
    """Features x repeats of the drop in ``score(X)``. Each feature is a list of positions."""
    features = features or [[column] for column in range(X.shape[1])]
    repeats, baseline = donors(len(X), n_repeats, seed), score(X.copy())
    return np.array(
        [[baseline - score(shuffled(X, columns, rows)) for rows in repeats] for columns in features]
    )


def out_of_fold(model, X, y, splits, method="predict", fit=lambda rows: {}):
    """A function of a table like X. Each row is predicted by the clone that did not see it."""

    def at(table, rows):
        return table.iloc[rows] if hasattr(table, "iloc") else table[rows]

    splits = list(splits)
    models = [clone(model).fit(at(X, train), at(y, train), **fit(train)) for train, _ in splits]
    order = np.argsort(np.concatenate([test for _, test in splits]))

    def predict(table):
        parts = zip(models, splits, strict=True)
        return np.concatenate([getattr(m, method)(at(table, test)) for m, (_, test) in parts])[
            order
        ]

    return predict
