"""AdaBoost, bagged trees, imbalanced-learn's ensembles, and scores that often tie."""

import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from sklearn import ensemble
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import permview
from permview._predict.base import Request
from permview._predict.batched import Batched
from tests.predict.kit import assert_like_model, awkward, pick, seeded, seeds

FEW = {"n_estimators": 7, "random_state": 0}
SUBSETS = FEW | {"max_features": 4, "bootstrap_features": True}
SHALLOW = DecisionTreeClassifier(max_depth=2)


class Changed(DecisionTreeClassifier):
    pass


CLASSIFIERS = {
    "stumps": ensemble.AdaBoostClassifier(n_estimators=20, random_state=0),
    "boosted trees": ensemble.AdaBoostClassifier(SHALLOW, **FEW, learning_rate=0.3),
    "stopped early": ensemble.AdaBoostClassifier(DecisionTreeClassifier(), **FEW),
    "bagged": ensemble.BaggingClassifier(**SUBSETS),
    "bagged shallow": ensemble.BaggingClassifier(SHALLOW, **SUBSETS, max_samples=9),
}
REGRESSORS = {
    "median": ensemble.AdaBoostRegressor(**FEW),
    "median of deep trees": ensemble.AdaBoostRegressor(DecisionTreeRegressor(), **FEW),
    "bagged": ensemble.BaggingRegressor(**SUBSETS),
}


@pytest.mark.parametrize("name", CLASSIFIERS)
@seeded(4)
@given(seed=seeds, classes=st.sampled_from([2, 4]))
def test_classifiers_equal_the_model(name, seed, classes):
    X, y, X_test, _ = awkward(seed, classes, missing="bagged" in name)
    model = clone(CLASSIFIERS[name]).fit(X, np.array(list("dcab"))[y])
    assert_like_model(model, X_test, seed, "trees")
    assert_like_model(model, X_test, seed + 1, "trees", ["predict"])


@pytest.mark.parametrize("name", REGRESSORS)
@seeded(4)
@given(seed=seeds)
def test_regressors_equal_the_model(name, seed):
    X, y, X_test, _ = awkward(seed, missing=name == "bagged")
    assert_like_model(clone(REGRESSORS[name]).fit(X, y), X_test, seed, "trees")


def test_the_model_settles_a_median_whose_weights_come_to_just_a_half():
    X, y, X_test, _ = awkward(0)
    model = ensemble.AdaBoostRegressor(n_estimators=6, random_state=0).fit(X, y)
    model.estimator_weights_ = np.array([0.1, 0.2, 0.3, 0.3, 0.2, 0.1])
    assert_like_model(model, X_test, 0, "trees")


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "name", ["BalancedRandomForestClassifier", "BalancedBaggingClassifier", "RUSBoostClassifier"]
)
def test_imbalanced_learn(name, classes):
    X, y, X_test, _ = awkward(0, classes)
    model = getattr(pytest.importorskip("imblearn.ensemble"), name)(**FEW).fit(X, y + 5)
    assert_like_model(model, X_test, 0, "trees")


@pytest.mark.parametrize("classes", [2, 10])
@pytest.mark.parametrize(
    "model",
    [
        CLASSIFIERS["stumps"],
        ensemble.RandomForestClassifier(**FEW, max_depth=2),
        xgboost.XGBClassifier(**FEW, n_jobs=1),
    ],
    ids=type,
)
def test_tied_scores_are_the_models_own_bit_for_bit_without_asking_it(model, classes, monkeypatch):
    X, y, X_test, _ = awkward(0, classes)
    model, donors = clone(model).fit(X, y), np.arange(80)[::-1]
    evaluator = pick(model, X_test).evaluator
    monkeypatch.setattr(Batched, "_call", lambda _, batch: batch and pytest.fail("it was asked"))
    [answers] = evaluator.predict([Request((0,), donors[None])])
    X_test[:, 0] = X_test[donors, 0]
    for method, [ours] in answers.items():
        np.testing.assert_array_equal(ours, getattr(model, method)(X_test))


@pytest.mark.parametrize("n_repeats", [3, "exact"])
@pytest.mark.parametrize(
    ("model", "classes", "scoring"),
    [
        (CLASSIFIERS["stumps"], 2, "neg_log_loss"),
        (CLASSIFIERS["boosted trees"], 3, "neg_log_loss"),
        (CLASSIFIERS["bagged shallow"], 3, "neg_log_loss"),
        (REGRESSORS["median"], 0, "r2"),
    ],
)
def test_importances_equal_the_batched_ones(model, classes, scoring, n_repeats):
    X, y, *test = awkward(0, classes)
    model, options = clone(model).fit(X, y), {"scoring": scoring, "n_repeats": n_repeats}
    fast, slow = (
        permview.importance(model, *test, engine=engine, **options)
        for engine in ("auto", "batched")
    )
    assert fast.engine.startswith("trees")
    np.testing.assert_allclose(fast.importances, slow.importances, atol=1e-12)
    assert fast.to_frame().set_index("feature").verdict["x5"] == "no effect"


def test_other_members_are_not_taken_for_trees():
    X, y, X_test, _ = awkward(0, classes=2)
    for model in (ensemble.AdaBoostRegressor(Ridge()), ensemble.AdaBoostClassifier(Changed())):
        assert not pick(model.fit(X, y), X_test).reason.startswith("trees")
