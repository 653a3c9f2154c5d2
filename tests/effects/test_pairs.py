"""Surfaces against scikit-learn's brute force and a naive loop."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.base import clone
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LogisticRegression

import permview
from permview._predict.families import trees
from tests.effects.test_effects import FOREST, MIXED, THREE, TWO, X, Y, mixed_model

WEIGHTS = np.arange(120) % 3


@pytest.mark.parametrize(
    ("model", "y", "options"),
    [
        (FOREST, Y, {}),
        (FOREST, Y, {"sample_weight": WEIGHTS}),
        (LogisticRegression(), TWO, {}),
        (LGBMClassifier(n_estimators=5, verbose=-1), THREE, {}),
    ],
)
def test_a_surface_equals_brute_force(model, y, options, monkeypatch):
    monkeypatch.setattr(trees, "MIN_WALKS", 0)
    model, pairs = clone(model).fit(X, y), [(1, 0), (1, 2)]
    result = permview.effects(model, X, pairs=pairs, grid_resolution=5, **options)
    assert list(result.pairs) == pairs
    for pair, frame in pickle.loads(pickle.dumps(result)).pairs.items():
        grid = {at: frame[f"x{at}"].unique() for at in pair}
        theirs = partial_dependence(model, X, pair, custom_values=grid, method="brute", **options)
        np.testing.assert_allclose(frame.prediction, theirs.average.ravel(), atol=1e-7)
    alone = permview.effects(model, X, grid_resolution=5, **options)
    pd.testing.assert_frame_equal(result.to_frame(), alone.to_frame())


def test_each_type_of_column_equals_a_naive_loop():
    pairs = [("size", "member"), ("city", "grade"), ("day", "wait"), ("email", "size")]
    result = permview.effects(mixed_model, MIXED, features="member", pairs=pairs, grid_resolution=3)
    assert list(result.pairs) == pairs[:3]
    assert [each.features for each in result.findings if each.kind == "no_curve"] == [("email",)]
    for pair, frame in result.pairs.items():
        assert list(frame) == [*pair, "prediction"]
        for *values, prediction in frame.itertuples(index=False):
            columns = {
                name: pd.Series([value] * 120).astype(MIXED[name].dtype)
                for name, value in zip(pair, values, strict=True)
            }
            assert prediction == pytest.approx(mixed_model(MIXED.assign(**columns)).mean())
    assert "size × member" in repr(result)
    assert len(result.chart().to_dict()["vconcat"]) == 2


def test_a_surface_names_the_tied_columns_that_it_holds():
    rows = pd.DataFrame(X, columns=list("abc")).assign(total=X[:, 0] + X[:, 1])
    result = permview.effects(lambda X: X.total, rows, features="c", pairs=("a", "b"))
    assert [(each.kind, each.features) for each in result.findings] == [
        ("unrealistic_rows", ("a", "b"))
    ]
    assert '"total"' in result.findings[0].message


@pytest.mark.parametrize("kind", [pl.DataFrame, sparse.csr_array, np.ndarray.tolist])
def test_other_containers_give_the_same(kind):
    def model(rows):
        rows = np.asarray(rows.toarray() if sparse.issparse(rows) else rows)
        return rows[:, 0] * rows[:, 2] + rows[:, 1]

    one, other = (permview.effects(model, each, pairs=(0, 2)).pairs[0, 2] for each in (X, kind(X)))
    np.testing.assert_allclose(one, other)
    np.testing.assert_allclose(one.prediction, one.x0 * one.x2 + X[:, 1].mean())


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([(0, 1, 2)], "list of pairs"),
        ("x0", "list of pairs"),
        ([(0, "x0")], "same column"),
        ([(0, "z")], "no column 'z'"),
    ],
)
def test_refusals(pairs, message):
    with pytest.raises(ValueError, match=message):
        permview.effects(lambda X: X[:, 0], X, pairs=pairs)
