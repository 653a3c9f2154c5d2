"""Awkward tables, and the comparison of an evaluator with the model on shuffled copies."""

import numpy as np
import pandas as pd
from hypothesis import Phase, settings
from hypothesis import strategies as st
from scipy import sparse

import permview
from permview._adapters.data import as_table
from permview._adapters.models import as_model
from permview._predict.base import Baseline, Request, Workload
from permview._predict.choose import choose
from tests import naive

METHODS = ("predict", "predict_proba", "decision_function")
seeds = st.integers(0, 2**31 - 1)


def seeded(examples):
    """Without shrinking: a smaller seed is no simpler a case."""
    phases = [Phase.generate]
    return settings(max_examples=examples, derandomize=True, deadline=None, phases=phases)


def awkward(seed, classes=0, missing=False, n=160):
    """Half to fit on and half to test on. Test values repeat, and lie on the thresholds."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 6))
    X[:, 1] = rng.integers(-2, 3, n)
    X[n // 2 :, 1] += rng.choice([0, 0.5, 0.5 + 1e-9], n // 2)
    X[:, 2] = rng.integers(2, size=n)
    X[:, 3] = X[:, 3].round(1)
    X[:, 5] = 7
    y = X[:, 0] + X[:, 1] * X[:, 2] + X[:, 3] + rng.normal(size=n)
    if missing:
        X[:, :2][rng.random((n, 2)) < 0.15] = np.nan
        X[n // 2 :: 7, 3] = np.nan  # never missing at fit
    y = y.argsort().argsort() * classes // n if classes else np.exp(y / 4)
    return X[: n // 2], y[: n // 2], X[n // 2 :], y[n // 2 :]


def mixed(seed, n=240):
    """Text, categories and gaps, with binary labels."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
            "city": rng.choice(list("abcdef"), n, p=[0.3, 0.3, 0.2, 0.1, 0.05, 0.05]),
            "count": rng.integers(5, size=n),
            "kind": rng.choice(["x", "y"], n),
            "noise": rng.normal(size=n),
        }
    )
    score = X["size"].fillna(1) + 2 * X.city.isin(["a", "d"]) - X["count"] % 2 + rng.normal(size=n)
    y = np.asarray(score > 0.5, dtype=int)
    return X[: n // 2], y[: n // 2], X[n // 2 :], y[n // 2 :]


def pick(model, X, methods=METHODS, n_threads=1):
    """The evaluator that a run would use."""
    table, wrapped = as_table(X), as_model(model)
    baseline = wrapped.predict(X.copy(), [each for each in methods if hasattr(model, each)])
    features = [(column,) for column in range(table.width)]
    workload = Workload(features, 10, True, 0.0, n_threads, lambda _: None)
    return choose(Baseline(wrapped, table, baseline), workload, "auto", ())


def requests_for(seed, n, width):
    """Single columns and overlapping groups; donors shared or not; all rows or samples."""
    rng = np.random.default_rng(seed)
    n_repeats, rows = rng.choice([1, 3, 32, 35]), None
    if rng.random() < 0.3:
        rows = np.array([rng.permutation(n)[: n // 3] for _ in range(n_repeats)])
    shape = (n_repeats, n) if rows is None else rows.shape
    shared = rng.integers(n, size=shape) if rng.random() < 0.5 else None
    groups = [tuple(rng.permutation(width)[:size].tolist()) for size in (2, 2, 0, width)]
    return [
        Request(columns, rng.integers(n, size=shape) if shared is None else shared, rows)
        for columns in [*((column,) for column in range(width)), *groups]
    ]


def shuffled_copies(X, request):
    """All of a request's repeats, one above the other."""
    rows = np.arange(X.shape[0]) if request.rows is None else request.rows
    rows, donors = np.broadcast_to(rows, request.donors.shape).ravel(), request.donors.ravel()
    if sparse.issparse(X):
        return sparse.csr_matrix(shuffled_copies(X.toarray(), request))
    # With the recipients on top of X, `naive.shuffled` can take their donors from below.
    order = np.concatenate([rows, np.arange(len(X))])
    both = X.iloc[order] if isinstance(X, pd.DataFrame) else X[order]
    source = np.concatenate([donors, np.arange(len(X))]) + len(rows)
    return naive.shuffled(both, request.columns, source)[: len(rows)]


def assert_like_model(model, X, seed, name, methods=METHODS, same_ranks=True):
    """Labels are equal, scores are equal to rounding, and they put the rows in the same order."""
    evaluator, reason, *_ = pick(model, X, methods)
    assert evaluator.name == name, reason
    requests = requests_for(seed, *X.shape)
    for request, answers in zip(requests, evaluator.predict(requests), strict=True):
        copies = shuffled_copies(X, request)
        for method, ours in answers.items():
            theirs = getattr(model, method)(copies).reshape(ours.shape)
            assert ours.dtype == theirs.dtype
            if hasattr(model, "classes_") and method == "predict":
                np.testing.assert_array_equal(ours, theirs)
                continue
            tolerance = 1e-11 if ours.dtype == float else 1e-5
            np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)
            if hasattr(model, "classes_") and same_ranks:
                order = np.argsort(theirs, axis=1)
                steps = (
                    np.diff(np.take_along_axis(each, order, 1), axis=1) for each in (ours, theirs)
                )
                np.testing.assert_array_equal(*map(np.sign, steps))


def assert_like_plain(model, X, y, name, tolerance=1e-12, **options):
    options = {"n_repeats": 3} | options
    fast, plain = (
        permview.importance(model, X, y, engine=engine, **options) for engine in ("auto", "plain")
    )
    assert fast.engine.startswith(name), fast.engine
    np.testing.assert_allclose(fast.importances_mean, plain.importances_mean, atol=tolerance)
    return fast
