"""Rows are batched only where no row's prediction depends on another row."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures

import permview
from tests.predict.kit import seeded, seeds
from tests.samples import assert_like_sklearn, kinds

STEPS = {
    "mean by id": lambda d: d.groupby("id").a.transform("mean"),
    "mean by shop": lambda d: d.groupby("shop").a.transform("mean"),
    "count by id": lambda d: d.a * d.groupby("id").a.transform("size"),
    "mean by index": lambda d: d.groupby(level=0).a.transform("mean"),
    "lag": lambda d: d.a.shift(1).fillna(0),
    "lag by shop": lambda d: d.groupby("shop").a.shift(1).fillna(0),
    "roll": lambda d: d.a.rolling(3, min_periods=1).mean(),
    "running sum": lambda d: d.a.cumsum() / 10,
    "rank": lambda d: d.a.rank(pct=True),
    "centre": lambda d: d.a - d.a.mean(),
    "scale to the range": lambda d: d.a / d.a.abs().max(),
    "clip at a quantile": lambda d: d.a.clip(upper=d.a.quantile(0.97)),
    "sort": lambda d: np.sort(d.a),
    "position": lambda d: d.a + np.arange(len(d)) / 100,
    "index": lambda d: d.a + d.index.to_numpy() / 100,
    "row by row": lambda d: d.a * d.b,
}
LAST = {
    "ridge": (Ridge(), None),
    "logistic": (LogisticRegression(), 0.5),
    "logistic, rare class": (LogisticRegression(C=100), 0.96),
    "forest, rare class": (RandomForestClassifier(5, random_state=0), 0.96),
}


def fitted(step, last, seed, n=200):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"], index=rng.permutation(n))
    X = X.assign(shop=rng.integers(8, size=n), id=np.arange(n))
    derive = FunctionTransformer(lambda d: np.column_stack([STEPS[step](d), d.b]))
    made = derive.fit_transform(X)
    y = 2 * made[:, 0] / made[:, 0].std() + made[:, 1] + rng.normal(size=n) / 3
    model, cut = LAST[last]
    y = y if cut is None else (y > np.quantile(y, cut)).astype(int)
    return make_pipeline(derive, model).fit(X, y), X, y


@pytest.mark.parametrize("step", STEPS)
@seeded(4)
@given(seed=seeds, last=st.sampled_from(list(LAST)), bare=st.booleans())
def test_auto_equals_plain_whatever_a_step_reads(step, seed, last, bare):
    model, X, y = fitted(step, last, seed)
    options = {"n_repeats": 3, "scoring": "r2" if last == "ridge" else "accuracy"}
    # A bare function hides the pipeline's steps and its probabilities.
    called = (lambda rows: model.predict(rows)) if bare else model
    auto, plain = (
        permview.importance(called, X, y, engine=e, **options) for e in ("auto", "plain")
    )
    np.testing.assert_allclose(auto.importances, plain.importances, atol=1e-9, err_msg=auto.engine)


def test_a_mean_by_unique_ids_shows_only_once_rows_are_batched():
    assert "batch_dependent" in kinds(assert_like_sklearn(*fitted("mean by id", "ridge", 0)))


@pytest.mark.parametrize("step", ["row by row", "index"])
def test_a_step_that_reads_one_row_is_still_batched(step):
    assert assert_like_sklearn(*fitted(step, "ridge", 0)).engine.startswith("batched")


def test_a_model_that_is_hungry_for_memory_gets_small_batches():
    X = np.random.default_rng(0).normal(size=(200, 50))
    model = make_pipeline(PolynomialFeatures(3), Ridge()).fit(X, X[:, 0])
    tracemalloc.start()
    try:
        permview.importance(model, X, X[:, 0], features=[0, 1, 2], n_repeats=10)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    one_table = len(X) * model[0].n_output_features_ * 8
    assert peak < 15 * one_table  # all 30 tables in one batch would need twice that


@pytest.mark.parametrize("as_step", [False, True])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("cut", [1.5, 2.2])
def test_a_rule_for_rows_that_only_a_shuffle_makes(seed, cut, as_step):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1500, 20))
    X[:, 1] = X[:, 0] + X[:, 1] / 10
    X[:3, :2] *= 4

    def model(rows):
        is_odd = (rows[:, 0] > cut) & (rows[:, 1] < -cut)
        return np.where(is_odd, 50 * rows[:, 2].mean(), rows[:, 0] + rows[:, 1])

    step = FunctionTransformer(lambda rows: model(rows)[:, None])
    called = make_pipeline(step, Ridge()).fit(X, 2 * X[:, 0]) if as_step else model
    result = permview.importance(called, X, 2 * X[:, 0], scoring="r2", n_repeats=2)
    assert "batch_dependent" in kinds(result)


def test_one_huge_prediction_hides_no_dependence_between_the_others():
    X = np.random.default_rng(0).normal(size=(200, 2))
    X[0, 0] = 1e30
    result = permview.importance(
        lambda rows: rows[:, 0] + rows[:, 1].mean(), X, X[:, 1], scoring="r2", n_repeats=2
    )
    assert "batch_dependent" in kinds(result)
