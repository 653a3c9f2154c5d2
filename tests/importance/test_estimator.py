"""`permview.PermutationImportance` against scikit-learn's loop and its estimator checks."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catboost import CatBoostRegressor
from scipy import stats
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, StratifiedKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from permview import PermutationImportance
from permview._adapters.models.clones import unfitted
from tests import naive

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(150, 4)), columns=list("abcd"))
y = 3 * X["a"] - 2 * X["c"] + rng.normal(size=150)
WEIGHTS = rng.random(150)


def loop(model, X, y, splits, weights=None, metric=r2_score):
    """The importances of the folds' models as one predictor."""
    fit = (lambda rows: {}) if weights is None else lambda rows: {"sample_weight": weights[rows]}
    predict = naive.out_of_fold(model, X, y, splits, fit=fit)
    return naive.importances(lambda X: metric(y, predict(X), sample_weight=weights), X, 2)


def measure(model, **options):
    return PermutationImportance(model, n_iter=2, random_state=0, **options)


def test_prefit_equals_scikit_learn_with_weights():
    model = Ridge().fit(X, y)
    ours = measure(model).fit(X, y, sample_weight=WEIGHTS)
    theirs = permutation_importance(model, X, y, n_repeats=2, random_state=0, sample_weight=WEIGHTS)
    np.testing.assert_allclose(ours.results_, theirs.importances.T)
    np.testing.assert_allclose(ours.feature_importances_, theirs.importances_mean.clip(min=0))
    np.testing.assert_allclose(ours.feature_importances_std_, theirs.importances_std)
    np.testing.assert_allclose(ours.scores_, [model.score(X, y, WEIGHTS)] * 2)
    assert ours.score(X, y) == model.score(X, y)
    assert not hasattr(ours, "predict_proba")


def test_folds_equal_a_loop_with_groups_and_weights():
    groups = np.arange(150) % 7
    ours = measure(Ridge(), cv=GroupKFold(3)).fit(X, y, groups, sample_weight=WEIGHTS)
    expected = loop(Ridge(), X, y, GroupKFold(3).split(X, y, groups), WEIGHTS)
    np.testing.assert_allclose(ours.result_.importances, expected)
    np.testing.assert_allclose(ours.results_[2:4], ours.result_.folds[1].importances.T)
    np.testing.assert_allclose(ours.predict(X), Ridge().fit(X, y, WEIGHTS).predict(X))


def test_a_classifier_gets_stratified_folds():
    labels = pd.Series(np.where(y > 1, "high", "low"))
    ours = measure(LogisticRegression(), cv=3).fit(X, labels)
    splits = StratifiedKFold(3, shuffle=True, random_state=0).split(X, labels)
    expected = loop(LogisticRegression(), X, labels, splits, metric=accuracy_score)
    np.testing.assert_allclose(ours.result_.importances, expected, atol=1e-12)
    assert is_classifier(ours)
    assert list(ours.classes_) == ["high", "low"]


def test_frames_keep_their_names_and_dtypes_and_fit_params_follow_their_rows():
    frame = X.assign(kind=np.where(X["a"] > 0, "up", "down")).drop(columns="a")
    encoder = OneHotEncoder(sparse_output=False)
    columns = make_column_transformer((encoder, ["kind"]), remainder="passthrough")
    model = make_pipeline(columns, Ridge())
    expected = loop(model, frame, y, KFold(2).split(frame))
    for data in (frame, pl.from_pandas(frame)):
        ours = measure(model, cv=KFold(2)).fit(data, y, ridge__sample_weight=np.ones(150))
        np.testing.assert_allclose(ours.result_.importances, expected)
        assert ours.result_.feature_names == list(frame)


def test_catboost_with_categories_although_it_cannot_be_cloned():
    frame = X.assign(a=np.where(X["a"] > 0, "up", "down"))
    quiet = {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
    model = CatBoostRegressor(5, cat_features=["a"], **quiet)
    assert measure(model, cv=2).fit(frame, y).feature_importances_.argmax() == 0
    assert not model.is_fitted()
    assert not unfitted(make_pipeline(model.fit(frame, y)))[-1].is_fitted()


def test_the_interval_is_nadeau_and_bengios_where_folds_disagree():
    steep = y + 4 * X["b"] * np.repeat([-1, 0, 1, 2, 3], 30)
    result = measure(Ridge(), cv=KFold(5)).fit(X, steep).result_
    means = [fold.importances_mean[1] for fold in result.folds]
    half = stats.t.ppf(0.975, 8) * np.sqrt((1 / 5 + 30 / 120) * np.var(means, ddof=1))
    row = result.to_frame().set_index("feature").loc["b"]
    assert row["interval"] == "folds"
    assert (row["low"], row["high"]) == pytest.approx(
        (np.mean(means) - half, np.mean(means) + half)
    )


def test_folds_that_agree_by_construction_still_get_a_width():
    split = next(KFold(2).split(X))
    frame = measure(Ridge(), cv=[split] * 3).fit(X, y).result_.to_frame()
    assert (frame["high"] - frame["low"] > 0.1 * frame["importance"].abs()).all()


def test_three_folds_are_enough_to_see_a_strong_feature():
    frame = measure(Ridge(), cv=3).fit(X, y).result_.to_frame()
    assert frame["feature"][frame["verdict"] == "helps"].tolist() == ["a", "c"]


def test_one_split_keeps_its_interval_over_rows():
    result = measure(Ridge(), cv=ShuffleSplit(1, test_size=0.5, random_state=0)).fit(X, y).result_
    assert set(result.to_frame()["interval"]) == {"rows"}


def test_a_finding_of_most_folds_is_kept():
    noise = np.random.default_rng(1).normal(size=150)
    result = measure(DecisionTreeRegressor(random_state=0), cv=3).fit(X, noise).result_
    assert result.findings[0].kind == "no_skill"
    assert measure(Ridge(), cv=5).fit(X, y).result_.findings == []


def test_it_selects_features_for_a_model_without_weights():
    measured = measure(KNeighborsRegressor(), cv=2)
    selectors = [
        SelectFromModel(measured, threshold=0.2),
        SelectFromModel(measure(FrozenEstimator(LinearRegression().fit(X, y))), threshold=0.2),
        RFE(measured, n_features_to_select=2),
    ]
    for selector in selectors:
        model = make_pipeline(selector, Ridge()).fit(X, y)
        assert list(model[0].get_feature_names_out()) == ["a", "c"]


def test_without_refit_there_is_nothing_to_predict_with():
    measured = measure(Ridge(), cv=2).fit(X, y).set_params(refit=False).fit(X, y)
    with pytest.raises(NotFittedError, match="refit=True"):
        measured.predict(X)


def test_the_pickle_names_nothing_private():
    measured = measure(LogisticRegression(), cv=2).fit(*make_classification(random_state=0))
    stored = pickle.dumps(measured)
    assert b"permview._" not in stored
    assert pickle.loads(stored).result_.to_frame().equals(measured.result_.to_frame())


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, {}, "not fitted"),
        ({"n_iter": 0}, {}, "n_iter must be"),
        ({}, {"groups": {"ab": ["a", "b"]}}, "To shuffle columns together"),
        ({}, {"epochs": 3}, "Leave out epochs"),
        ({"cv": 151}, {}, "the number of rows"),
        ({"cv": []}, {}, "no splits"),
    ],
)
def test_mistakes_are_explained(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        PermutationImportance(Ridge(), **options).fit(X, y, **arguments)


@parametrize_with_checks(
    [
        PermutationImportance(LogisticRegression(), n_iter=1, cv=2),
        PermutationImportance(Ridge(), n_iter=1, cv=None),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
