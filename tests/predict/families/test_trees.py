import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.base import clone
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV

import permview
from permview._base.cancel import Abandoned, stopping_when
from permview._predict.base import Request
from permview._predict.families.trees import leaf_cache
from tests.predict.kit import (
    assert_like_model,
    awkward,
    mixed,
    pick,
    seeded,
    seeds,
    shuffled_copies,
)

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

FEW = {"n_estimators": 6, "random_state": 0}
LIGHT = FEW | {"min_child_samples": 3, "verbose": -1, "n_jobs": 1}
HIST = {"max_iter": 6, "min_samples_leaf": 3}
XGB = FEW | {"n_jobs": 1}

CLASSIFIERS = {
    "tree": tree.DecisionTreeClassifier(max_depth=4, random_state=0),
    "whole votes": ensemble.RandomForestClassifier(**FEW),
    "split votes": ensemble.RandomForestClassifier(**FEW, min_samples_leaf=3),
    "extra trees": ensemble.ExtraTreesClassifier(**FEW, max_depth=5, class_weight="balanced"),
    "boosting": ensemble.GradientBoostingClassifier(**FEW),
    "histogram": ensemble.HistGradientBoostingClassifier(**HIST),
    "lightgbm": lightgbm.LGBMClassifier(**LIGHT),
    "xgboost": xgboost.XGBClassifier(**XGB),
    "xgboost forest": xgboost.XGBRFClassifier(**XGB),
}
REGRESSORS = {
    "tree": tree.ExtraTreeRegressor(random_state=0),
    "forest": ensemble.RandomForestRegressor(**FEW),
    "boosting": ensemble.GradientBoostingRegressor(**FEW, loss="huber"),
    "histogram": ensemble.HistGradientBoostingRegressor(**HIST),
    "histogram gamma": ensemble.HistGradientBoostingRegressor(**HIST, loss="gamma"),
    "lightgbm": lightgbm.LGBMRegressor(**LIGHT),
    "lightgbm dart": lightgbm.LGBMRegressor(**LIGHT, boosting_type="dart", objective="poisson"),
    "xgboost": xgboost.XGBRegressor(**XGB, gamma=0.5, tree_method="exact"),
    "xgboost missing": xgboost.XGBRegressor(**XGB, missing=1.0, objective="count:poisson"),
}


@pytest.mark.parametrize("name", CLASSIFIERS)
@seeded(6)
@given(seed=seeds, classes=st.sampled_from([2, 3]), missing=st.booleans())
def test_classifiers_equal_the_model(name, seed, classes, missing):
    X, y, X_test, _ = awkward(seed, classes, missing and name != "boosting")
    model = clone(CLASSIFIERS[name]).fit(X, y)
    assert_like_model(model, X_test, seed, "trees")
    assert_like_model(model, X_test, seed + 1, "trees", ["predict"])  # this one prunes


@pytest.mark.parametrize("name", REGRESSORS)
@seeded(5)
@given(seed=seeds, missing=st.booleans())
def test_regressors_equal_the_model(name, seed, missing):
    X, y, X_test, _ = awkward(seed, missing=missing and name not in ("boosting", "xgboost missing"))
    assert_like_model(clone(REGRESSORS[name]).fit(X, y), X_test, seed, "trees")


def with_categories(X, levels):
    city = X.city.map({name: 3 * code for code, name in enumerate("abcdef")})
    city = city.where(X["count"] != 4)
    return X.assign(city=pd.Categorical(city, levels), kind=(X.kind == "x").astype("category"))


@pytest.mark.parametrize(
    "model",
    [
        ensemble.HistGradientBoostingClassifier(**HIST),
        lightgbm.LGBMClassifier(**LIGHT, min_data_per_group=2, cat_smooth=1),
        xgboost.XGBClassifier(**XGB, enable_categorical=True),
    ],
    ids=type,
)
@seeded(5)
@given(seed=seeds, reorder=st.booleans())
def test_splits_by_category(model, seed, reorder):
    X, y, X_test, _ = mixed(seed, 600)
    levels = [0, 3, 6, 9, 12, 15]
    X, X_test = with_categories(X, levels), with_categories(X_test[:80], levels[:: 1 - 2 * reorder])
    model = clone(model).fit(X.drop(columns="kind"), y)
    assert pick(model, X_test.drop(columns="kind")).evaluator.layout.categorical.any()
    assert_like_model(model, X_test.drop(columns="kind"), seed, "trees")


@pytest.mark.parametrize("names", [list("abcdef"), ["Oslo", "Roma", "Köln", "東京", "Bern", "a b"]])
@pytest.mark.parametrize("name", ["lightgbm", "xgboost"])
def test_named_categories(name, names):
    X, y, *_ = mixed(0, 600)
    X = X.astype({"city": "category", "kind": "category"})
    X["city"] = X.city.cat.rename_categories(names)
    extra = {"enable_categorical": True} if name == "xgboost" else {"min_data_per_group": 2}
    model = clone(CLASSIFIERS[name]).set_params(**extra).fit(X, y)
    garbled = "XGBoost saved" in pick(model, X[:80]).reason and "Köln" in names
    assert_like_model(model, X[:80], 0, "batched" if garbled else "trees")


def rarely_telling(levels):
    """The first of `levels` is the commonest. It matters only in rows that no check samples."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"c": rng.choice(levels, 512, p=[0.7, 0.15, 0.15]), "rare": 0.0})
    X.loc[101::8, "rare"] = 1.0
    return X, X.rare * (30 + 20 * (X.c == levels[0]))


def test_a_category_that_the_booster_never_saw_counts_as_missing():
    X, y = rarely_telling([0, 1, 2])
    model = ensemble.HistGradientBoostingRegressor(**HIST, categorical_features=["c"]).fit(X, y)
    X.loc[::10, "c"] = 7
    assert_like_model(model, X, 0, "trees")


@pytest.mark.parametrize("odd", [0.5, 2**32])
def test_categories_that_treelite_would_merge_are_left_to_the_booster(odd):
    X, y = rarely_telling([odd, 0, 1])
    model = ensemble.HistGradientBoostingRegressor(**HIST, categorical_features=["c"]).fit(X, y)
    assert_like_model(model, X.assign(c=X.c.replace(odd, 0)), 0, "batched")


def test_categories_named_by_digits_are_not_taken_for_codes():
    X, y = rarely_telling(["2", "1", "0"])
    X = pl.from_pandas(X).cast({"c": pl.Enum(["2", "1", "0"])})
    model = xgboost.XGBRegressor(**XGB, enable_categorical=True).fit(X, y)
    assert "holds text" in permview.importance(model, X, y, n_repeats=2).engine


def test_several_quantiles_are_left_to_xgboost_which_may_sort_them():
    X, y, X_test, _ = awkward(0)
    model = xgboost.XGBRegressor(**XGB, objective="reg:quantileerror", quantile_alpha=[0.1, 0.9])
    assert_like_model(model.fit(X, y), X_test, 0, "batched")


@pytest.mark.parametrize("name", ["whole votes", "lightgbm", "xgboost"])
def test_sparse_tables(name):
    X, y, X_test, _ = awkward(0, classes=2)
    model = clone(CLASSIFIERS[name]).fit(sparse.csr_matrix(X), y)
    assert_like_model(model, sparse.csr_matrix(X_test), 0, "trees")


def test_a_column_with_more_thresholds_than_16_bits_can_count():
    X = np.arange(70_000.0)[:, None]
    model, donors = tree.DecisionTreeRegressor().fit(X, X[:, 0]), np.arange(len(X))[None, ::-1]
    evaluator = pick(model, X).evaluator
    assert evaluator.name == "trees"
    np.testing.assert_array_equal(
        next(evaluator.predict([Request((0,), donors)]))["predict"], donors
    )


@pytest.mark.parametrize("most_bytes", [0, 1 << 20])
def test_later_passes_climb_from_the_leaves_that_were_kept(most_bytes, monkeypatch):
    monkeypatch.setattr(leaf_cache, "MOST_BYTES", most_bytes)  # with 0, only some rows fit
    X, y, X_test, _ = awkward(0, missing=True, n=1600)
    model = ensemble.ExtraTreesRegressor(8, random_state=0).fit(X, y)  # leaves take two bytes
    evaluator, donors = pick(model, X_test).evaluator, np.arange(800)[None, ::-1]
    for request in [Request(columns, donors) for columns in [(0,), (0,), (1, 3), (4,)]]:
        [[ours]] = (answers["predict"] for answers in evaluator.predict([request]))
        np.testing.assert_allclose(ours, model.predict(shuffled_copies(X_test, request)), 1e-12)
    assert evaluator._leaf_cache.known.sum() == (800 if most_bytes else 600)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (CLASSIFIERS["whole votes"], "trees"),
        (CLASSIFIERS["split votes"], "trees"),
        (CLASSIFIERS["tree"], "batched"),
    ],
)
def test_many_classes(model, name):
    X, y, X_test, _ = awkward(0, classes=32, n=200)
    assert_like_model(clone(model).fit(X, y), X_test, 0, name)


@pytest.mark.filterwarnings("ignore:The argument 'eval_set'")
def test_early_stopping():
    X, y, X_test, y_test = awkward(0)
    stopped = xgboost.XGBRegressor(n_estimators=99, early_stopping_rounds=5, n_jobs=1)
    stopped.fit(X, y, eval_set=[(X_test, y_test)], verbose=False)
    assert stopped.best_iteration + 1 < stopped.get_booster().num_boosted_rounds()
    light = lightgbm.LGBMRegressor(**LIGHT | {"n_estimators": 99, "early_stopping_round": 5})
    light.fit(X, y, eval_set=[(X_test, y_test)])
    assert light.best_iteration_ < 99
    boosted = ensemble.GradientBoostingRegressor(n_iter_no_change=2, random_state=0).fit(X, y)
    for model in (stopped, light, boosted):
        assert_like_model(model, X_test, 0, "trees")


def test_searches_several_targets_and_other_links():
    X, y, X_test, _ = awkward(0)
    for model in (
        GridSearchCV(REGRESSORS["forest"], {"max_depth": [2, 4]}, cv=2).fit(X, y),
        clone(REGRESSORS["forest"]).fit(X, np.c_[y, X[:, 0]]),
        xgboost.XGBRegressor(**XGB).fit(X, np.c_[y, X[:, 0]]),
        ensemble.GradientBoostingClassifier(**FEW, loss="exponential").fit(X, y > 1),
        xgboost.XGBClassifier(**XGB, objective="multi:softmax").fit(X, np.digitize(y, [0.8, 1.2])),
    ):
        assert_like_model(model, X_test, 0, "trees")


class Clipped(ensemble.RandomForestRegressor):
    def predict(self, X):
        return super().predict(X).clip(max=2)


@pytest.mark.parametrize(
    ("model", "why"),
    [
        (Clipped(**FEW), "this Clipped may not predict as"),
        (xgboost.XGBRegressor(**XGB, booster="dart", rate_drop=0.5), "dart"),
        (xgboost.XGBRegressor(**XGB, objective="reg:logistic"), "link"),
        (lightgbm.LGBMRegressor(**LIGHT, linear_tree=True), "linear_tree"),
        (lightgbm.LGBMRegressor(**LIGHT, zero_as_missing=True), "zero_as_missing"),
        (lightgbm.LGBMRegressor(**LIGHT, reg_sqrt=True), "link"),
        (lightgbm.LGBMRegressor(**LIGHT, boosting_type="rf", colsample_bytree=0.5), "averages"),
        (ensemble.GradientBoostingRegressor(**FEW, init=LinearRegression()), "another model"),
    ],
)
def test_what_is_not_understood_falls_back_and_says_why(model, why):
    X, y, X_test, y_test = awkward(0)
    model.fit(X, y / y.max())
    result = permview.importance(model, X_test, y_test, n_repeats=2)
    assert result.engine.startswith("batched") and why in result.engine
    expected = permutation_importance(model, X_test, y_test, n_repeats=2, random_state=0)
    np.testing.assert_allclose(result.importances, expected.importances, atol=1e-6)


@pytest.mark.parametrize("name", ["split votes", "lightgbm"])
@seeded(3)
@given(seed=seeds)
def test_importances_equal_scikit_learns(name, seed):
    X, y, X_test, y_test = awkward(seed, classes=2, missing=True)
    model, weights = clone(CLASSIFIERS[name]).fit(X, y), np.random.default_rng(seed).random(80)
    options = {"n_repeats": 3, "random_state": seed, "sample_weight": weights}
    for scoring in ("accuracy", "roc_auc", "neg_log_loss"):
        result = permview.importance(model, X_test, y_test, scoring=scoring, **options)
        expected = permutation_importance(model, X_test, y_test, scoring=scoring, **options)
        assert result.engine.startswith("trees")
        np.testing.assert_allclose(result.importances, expected.importances, atol=1e-12)
        assert result.to_frame().set_index("feature").verdict["x5"] == "no effect"


@pytest.mark.parametrize(
    "options",
    [
        {"method": permview.Multipass()},
        {"method": permview.Shapley()},
        {"max_samples": 30, "groups": {"pair": [0, 3]}},
        {"shuffle": permview.Conditional()},
    ],
)
def test_other_methods_get_the_same_numbers_from_trees(options):
    X, y, X_test, y_test = awkward(0)
    model = clone(REGRESSORS["forest"]).fit(X, y)
    fast, slow = (
        permview.importance(model, X_test, y_test, n_repeats=4, engine=engine, **options)
        for engine in ("auto", "batched")
    )
    assert fast.engine.startswith("trees")
    np.testing.assert_allclose(fast.importances, slow.importances, atol=1e-12)


@pytest.fixture(scope="module")
def long_job():
    X, y, X_test, y_test = awkward(0, n=9000)
    return clone(REGRESSORS["histogram"]).fit(X, y), X_test, y_test


@pytest.mark.parametrize("n_repeats", [3, "exact"])
def test_threads_give_identical_numbers(long_job, n_repeats):
    one, two = (permview.importance(*long_job, n_repeats=n_repeats, n_jobs=n) for n in (1, 2))
    assert two.engine.startswith("trees")
    pd.testing.assert_frame_equal(one.to_frame(), two.to_frame(), check_exact=True)


def test_a_walk_can_be_abandoned_between_blocks(long_job):
    model, X, _ = long_job
    evaluator, looks = pick(model, X).evaluator, iter([False, True])
    with stopping_when(lambda: next(looks)), pytest.raises(Abandoned):
        next(evaluator.predict([Request((0,), np.arange(len(X))[None, ::-1])]))


@pytest.mark.parametrize("n_repeats", [1, 3, 16])
@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize("depth", [None, 3])
def test_requests_that_overlap_share_a_walk(n_repeats, sampled, depth):
    X, y, X_test, _ = awkward(0, classes=3, missing=True)
    model = ensemble.RandomForestClassifier(5, max_depth=depth, random_state=0).fit(X, y)
    rng, n = np.random.default_rng(0), len(X_test)
    rows = np.array([rng.permutation(n)[:30] for _ in range(n_repeats)]) if sampled else None
    shape = (n_repeats, 30 if sampled else n)
    sets = [tuple(range(end)) for end in range(7)] + [(0, at) for at in range(1, 6)] * 6
    requests = [Request(columns, rng.integers(n, size=shape), rows) for columns in sets]
    answers = pick(model, X_test, ["predict_proba"]).evaluator.predict(requests)
    for request, ours in zip(requests, answers, strict=True):
        theirs = model.predict_proba(shuffled_copies(X_test, request)).reshape(*shape, 3)
        np.testing.assert_array_equal(ours["predict_proba"], theirs)
