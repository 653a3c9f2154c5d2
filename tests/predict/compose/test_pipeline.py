import numpy as np
import polars as pl
import pytest
from hypothesis import given
from sklearn import preprocessing as pre
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.random_projection import SparseRandomProjection

import permview
from tests.predict.kit import assert_like_model, awkward, mixed, pick, seeded, seeds

LAST = {
    "trees": RandomForestClassifier(6, random_state=0),
    "linear": LogisticRegression(max_iter=500),
    "batched": BernoulliNB(),
}
TEXT = ["city", "kind"]
STEPS = {
    "dropped columns": make_column_transformer(
        (pre.OneHotEncoder(drop="if_binary", handle_unknown="ignore"), TEXT),
        (make_pipeline(SimpleImputer(add_indicator=True), pre.StandardScaler()), [0]),
    ),
    "sparse": make_column_transformer(
        (pre.OneHotEncoder(min_frequency=15, handle_unknown="infrequent_if_exist"), TEXT),
        (SimpleImputer(), slice("size", "size")),
        remainder="passthrough",
        sparse_threshold=1,
    ),
    "columns used twice": make_pipeline(
        make_column_transformer(
            (pre.TargetEncoder(), make_column_selector(dtype_exclude="number")),
            (pre.SplineTransformer(n_knots=3), ["count", "noise"]),
            (pre.FunctionTransformer(np.abs), [False, False, False, False, True]),
            ("drop", ["size"]),
        ).set_output(transform="pandas"),
        "passthrough",
        make_union(pre.MinMaxScaler(), SelectKBest(k=3)),
    ),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("last", LAST)
@pytest.mark.parametrize("steps", STEPS)
@seeded(2)
@given(seed=seeds)
def test_column_wise_steps_run_once(steps, last, seed):
    X, y, X_test, _ = mixed(seed)
    model = clone(make_pipeline(STEPS[steps], LAST[last])).fit(X, y)
    name = f"{last} after one transform"
    assert_like_model(model, X_test[:40], seed, name, ["predict_proba"], last == "trees")


def test_polars_gives_the_same_numbers():
    X, y, X_test, y_test = mixed(0)
    encoder = pre.OneHotEncoder(sparse_output=False)
    steps = make_column_transformer((encoder, TEXT), ("passthrough", ["count"]))
    model = make_pipeline(steps, LAST["trees"]).fit(pl.from_pandas(X), y)
    fast, slow = (
        permview.importance(model, pl.from_pandas(X_test), y_test, n_repeats=2, engine=engine)
        for engine in ("auto", "plain")
    )
    assert fast.engine.startswith("trees after one transform")
    np.testing.assert_allclose(fast.importances, slow.importances, atol=1e-12)


@pytest.mark.parametrize(
    "step",
    [
        pre.Normalizer(),
        pre.PolynomialFeatures(),
        pre.FunctionTransformer(lambda X: X[:, ::-1]),
    ],
    ids=type,
)
def test_steps_that_mix_columns_make_a_black_box(step):
    X, y, X_test, _ = awkward(0, classes=2)
    model = make_pipeline(step, clone(LAST["linear"])).fit(X, y)
    assert type(step).__name__ in pick(model, X_test).reason
    assert_like_model(model, X_test, 0, "batched", same_ranks=False)


AFFINE = {
    "whitened": [pre.StandardScaler(), PCA(3, whiten=True)],
    "after a bend": [pre.QuantileTransformer(n_quantiles=9), TruncatedSVD(4), SelectKBest(k=2)],
    "scaled": [PCA(4), pre.StandardScaler(with_std=False), pre.RobustScaler(), pre.MinMaxScaler()],
    "projected": [SparseRandomProjection(4, random_state=0), pre.MaxAbsScaler()],
}


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("steps", AFFINE)
@seeded(2)
@given(seed=seeds)
def test_affine_steps_fold_into_a_linear_model(steps, classes, seed):
    X, y, X_test, _ = awkward(seed, classes)
    model = clone(make_pipeline(*AFFINE[steps], LAST["linear"] if classes else Ridge())).fit(X, y)
    name = "linear" + " after one transform" * (steps in ("whitened", "after a bend"))
    assert_like_model(model, X_test[:40], seed, name, same_ranks=False)


def test_a_clipping_scaler_is_not_affine():
    X, y, X_test, _ = awkward(0)
    model = make_pipeline(PCA(3), pre.MinMaxScaler(clip=True), Ridge()).fit(X, y)
    assert_like_model(model, X_test, 0, "batched")


def add_ratio(X):
    return X.assign(ratio=X["noise"] / (X["count"] + 1), city=X["city"].str.upper())


def add_rare_flag(X):
    """Few shuffles make such a row, so a trial on some rows cannot be trusted."""
    return X.assign(noise=X["noise"].mask((X["size"] > 1.5) & (X["city"] == "e"), 9))


@pytest.mark.parametrize("function", [add_ratio, add_rare_flag])
@seeded(2)
@given(seed=seeds)
def test_the_users_own_step_runs_on_shuffled_rows(function, seed):
    X, y, X_test, _ = mixed(seed)
    encoder = pre.OneHotEncoder(handle_unknown="ignore")
    encode = make_column_transformer((encoder, TEXT), remainder="passthrough")
    model = make_pipeline(pre.FunctionTransformer(function), encode, clone(LAST["trees"]))
    name = "trees after the real steps"
    assert_like_model(model.fit(X, y), X_test[:60], seed, name, ["predict_proba"])


@seeded(2)
@given(seed=seeds)
def test_a_branch_that_mixes_columns(seed):
    X, y, X_test, _ = awkward(seed, classes=2)
    branches = make_column_transformer((pre.Normalizer(), [0, 1]), remainder="passthrough")
    model = make_pipeline(pre.StandardScaler(), branches, clone(LAST["trees"])).fit(X, y)
    assert_like_model(model, X_test, seed, "trees after the changed branches")


def test_a_booster_predicts_the_mixtures_itself():
    X, y, X_test, _ = awkward(0, classes=2)
    product = pre.FunctionTransformer(lambda X: np.c_[X, X[:, 1] * X[:, 2]])
    model = make_pipeline(product, GradientBoostingClassifier(n_estimators=5)).fit(X, y)
    assert_like_model(model, X_test, 0, "trees after the real steps")


def test_an_own_step_that_reads_other_rows_gets_whole_tables():
    X, y, X_test, _ = awkward(0, classes=2)
    centre = pre.FunctionTransformer(lambda X: np.c_[X, X[:, 0] - X[:, 0].mean()])
    model = make_pipeline(pre.StandardScaler(), centre, clone(LAST["trees"])).fit(X, y)
    assert pick(model, X_test).evaluator.name == "plain"


def test_columns_picked_by_name_may_move_when_a_dropped_one_is_renamed():
    X, y, X_test, _ = mixed(0)
    steps = make_column_transformer((pre.StandardScaler(), ["count"]))
    model = make_pipeline(steps, clone(LAST["linear"])).fit(X[["count", "noise"]], y)
    moved = X_test[["size", "count"]]
    assert "another order" in pick(model, moved).reason
    assert_like_model(model, moved, 0, "batched", same_ranks=False)
