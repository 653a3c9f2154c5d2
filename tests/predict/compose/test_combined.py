"""Wrappers whose members each take their own path."""

import numpy as np
import pytest
from hypothesis import given
from lightgbm import LGBMClassifier
from sklearn import ensemble
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.naive_bayes import BernoulliNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier

import permview
from permview._predict.compose import combined
from permview._predict.families import tiled
from tests.predict.kit import assert_like_model, assert_like_plain, awkward, pick, seeded, seeds

FOREST = ensemble.RandomForestClassifier(4, random_state=0)
BOOSTER = ensemble.GradientBoostingClassifier(n_estimators=4, random_state=0)
LOGISTIC = LogisticRegression(max_iter=500)
LIGHTGBM = LGBMClassifier(n_estimators=5, min_child_samples=3, verbose=-1, n_jobs=1)
TREE = DecisionTreeRegressor(max_depth=4, random_state=0)
BOTH = [("forest", FOREST), ("logistic", make_pipeline(StandardScaler(), LOGISTIC))]
TREES = [("forest", FOREST), ("booster", BOOSTER)]
AMOUNTS = [("tree", TREE), ("ridge", Ridge())]

CLASSIFIERS = {
    "sigmoid": (CalibratedClassifierCV(FOREST, cv=2), "trees"),
    "isotonic": (CalibratedClassifierCV(LIGHTGBM, cv=2, method="isotonic"), "trees"),
    "isotonic linear": (CalibratedClassifierCV(LinearSVC(), cv=2, method="isotonic"), "linear"),
    "soft": (ensemble.VotingClassifier(TREES, voting="soft", weights=[1, 2]), "trees"),
    "hard": (ensemble.VotingClassifier([*BOTH, ("gone", "drop")]), "trees, linear"),
    "slow member": (
        ensemble.VotingClassifier([*TREES, ("bayes", BernoulliNB())], voting="soft"),
        "trees, batched",
    ),
    "stacked on a tree": (
        ensemble.StackingClassifier(TREES, DecisionTreeClassifier(random_state=0), cv=2),
        "trees",
    ),
    "one against the rest": (OneVsRestClassifier(BOOSTER), "trees"),
    "nested": (
        CalibratedClassifierCV(ensemble.VotingClassifier(TREES, voting="soft"), cv=2),
        "combined (trees)",
    ),
}
WITH_LINEAR_ALGEBRA = {
    "stacked": (ensemble.StackingClassifier(BOTH, cv=2), "trees, linear"),
    "passthrough": (
        ensemble.StackingClassifier(BOTH, LOGISTIC, cv=2, passthrough=True),
        "trees, linear",
    ),
    "bagged": (
        ensemble.BaggingClassifier(
            LOGISTIC, 3, max_features=4, bootstrap_features=True, random_state=0
        ),
        "linear",
    ),
}
"""The last digit of their scores depends on a row's place in the table, and so can its rank."""
REGRESSORS = {
    "log": (TransformedTargetRegressor(TREE, func=np.log, inverse_func=np.exp), "trees"),
    "quantile": (
        TransformedTargetRegressor(Ridge(), transformer=QuantileTransformer(n_quantiles=20)),
        "linear",
    ),
    "voting": (ensemble.VotingRegressor(AMOUNTS, weights=[3, 1]), "trees, linear"),
    "stacked": (ensemble.StackingRegressor(AMOUNTS, TREE, cv=2, passthrough=True), "trees, linear"),
    "bagged": (ensemble.BaggingRegressor(Ridge(), 3, max_features=0.5, n_jobs=1), "linear"),
}


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", CLASSIFIERS | WITH_LINEAR_ALGEBRA)
@seeded(2)
@given(seed=seeds)
def test_classifiers(name, classes, seed):
    X, y, X_test, _ = awkward(seed, classes)
    model, members = (CLASSIFIERS | WITH_LINEAR_ALGEBRA)[name]
    model = clone(model).fit(X, np.array(list("abc"))[y])
    methods = [["predict"], ["predict_proba", "decision_function"]][(seed + classes) % 2]
    methods = ["predict"] if name == "hard" else methods
    same_ranks = name in CLASSIFIERS and "linear" not in members
    assert_like_model(model, X_test[:30], seed, f"combined ({members})", methods, same_ranks)


@pytest.mark.parametrize("name", REGRESSORS)
@seeded(2)
@given(seed=seeds)
def test_regressors(name, seed):
    X, y, X_test, _ = awkward(seed)
    model, members = REGRESSORS[name]
    assert_like_model(clone(model).fit(X, y), X_test[:30], seed, f"combined ({members})")


@seeded(2)
@given(seed=seeds)
def test_a_score_that_lies_on_the_threshold(seed):
    X, y, X_test, _ = awkward(seed, 2)
    booster = clone(BOOSTER).fit(X, y)
    threshold = np.sort(booster.predict_proba(X_test)[:, 0])[40]
    fixed = FixedThresholdClassifier(FrozenEstimator(booster), threshold=threshold, pos_label=0)
    tuned = TunedThresholdClassifierCV(BOOSTER, cv=2, thresholds=5)
    for model in (fixed, tuned):
        assert_like_model(model.fit(X, y), X_test, seed, "combined (trees)", ["predict"])


def test_members_of_other_families(monkeypatch):
    monkeypatch.setattr(tiled, "MIN_NANOSECONDS", 0)
    X, y, X_test, y_test = awkward(0, 2)
    members = [("svc", CalibratedClassifierCV(SVC(), cv=2)), ("knn", KNeighborsClassifier())]
    model = ensemble.VotingClassifier(members, voting="soft").fit(X, y)
    scoring = ["roc_auc", "accuracy", "neg_log_loss"]
    assert_like_plain(
        model, X_test, y_test, "combined (combined (rbf), neighbours)", scoring=scoring
    )


def test_several_outputs():
    X, y, X_test, y_test = awkward(0)
    Y, Y_test = np.c_[y, X[:, 3]], np.c_[y_test, X_test[:, 3]]
    assert_like_plain(MultiOutputRegressor(TREE).fit(X, Y), X_test, Y_test, "combined")
    labels, truth = (Y > 0.9).astype(int), (Y_test > 0.9).astype(int)
    for model in (MultiOutputClassifier(BOOSTER), OneVsRestClassifier(BOOSTER)):
        model.fit(X, labels)
        assert_like_plain(model, X_test, truth, "combined", scoring="f1_macro")
        assert_like_plain(model, X_test, truth, "combined", scoring="roc_auc", target=1)


def test_a_member_in_single_precision_inside_a_search():
    X, y, X_test, y_test = awkward(0, 2)
    stack = ensemble.StackingClassifier([("xgb", XGBClassifier(n_estimators=5)), *BOTH], cv=2)
    model = GridSearchCV(make_pipeline(StandardScaler(), stack), {}, cv=2).fit(X, y)
    name = "combined (trees, linear) after one transform"
    assert_like_plain(model, X_test, y_test, name, scoring="roc_auc")
    assert_like_plain(model, X_test, y_test, name, 1e-6, scoring="neg_log_loss")


@pytest.mark.parametrize("name", ["log", "voting", "stacked"])
def test_exact_mode_and_shapley(name):
    X, y, X_test, y_test = awkward(1)
    model = clone(REGRESSORS[name][0]).fit(X, y)
    assert_like_plain(model, X_test[:20], y_test[:20], "combined", n_repeats="exact")
    assert_like_plain(model, X_test[:20], y_test[:20], "combined", method=permview.Shapley())


@pytest.mark.parametrize("name", WITH_LINEAR_ALGEBRA)
def test_a_constant_column_changes_nothing(name):
    X, y, X_test, y_test = awkward(0, 2)
    model = clone(WITH_LINEAR_ALGEBRA[name][0]).fit(X, y)
    result = assert_like_plain(model, X_test, y_test, "combined", scoring="neg_log_loss")
    assert not result.importances[5].any()


def test_large_requests_are_taken_in_parts(monkeypatch):
    monkeypatch.setattr(combined, "CHUNK_BYTES", 2000)
    X, y, X_test, y_test = awkward(0)
    model = clone(REGRESSORS["voting"][0]).fit(X, y)
    assert_like_plain(model, X_test, y_test, "combined", n_repeats=5, max_samples=40)


def test_a_target_transform_that_reads_other_rows_gets_whole_tables():
    X, y, X_test, _ = awkward(0)
    model = TransformedTargetRegressor(
        TREE, func=np.log, inverse_func=lambda z: z - z.mean(), check_inverse=False
    )
    assert pick(model.fit(X, y), X_test).evaluator.name == "plain"


def test_slow_members_and_subclasses_are_left_to_the_model():
    class Mine(ensemble.VotingClassifier):
        pass

    X, y, X_test, _ = awkward(0, 2)
    slow = CalibratedClassifierCV(BernoulliNB(), cv=2).fit(X, y)
    assert pick(slow, X_test).reason == "batched: this model has no faster path"
    assert "may not predict as" in pick(Mine(TREES, voting="soft").fit(X, y), X_test).reason
