"""Rows that depend on each other are found unasked, and tables that only look so are left alone."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.signal import lfilter
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold

import permview
from permview._inputs.folds import Folds
from permview._inputs.options import Options

MSE = "neg_mean_squared_error"
N = 600
WHO = np.random.default_rng(1).permutation(np.arange(N) // 10)
SHUFFLED = np.random.default_rng(2).permutation(N)
DAYS = pd.date_range("2020-01-01", periods=N)


def model(X):
    return np.asarray(X["a"]) + 0.5 * np.asarray(X["b"])


def table(values):
    X = pd.DataFrame(values[:, :2], columns=["a", "b"])
    return X, model(X) + values[:, 2]


def noise(n=N):
    return np.random.default_rng(0).normal(size=(n, 3))


def series(memory=0.9):
    return table(lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise(), axis=0))


def panel():
    return table(noise()[WHO] + 0.3 * noise()[::-1])


def measured(X, y, estimator=model, **options):
    options = {"scoring": MSE, "n_repeats": 5, "features": ["a", "b"]} | options
    return permview.importance(estimator, X, y, **options)._record.first


def folds_of(X, y, cv=5, estimator=None, **options):
    return Folds(estimator or LinearRegression(), X, y, Options(cv=cv, **options), live=False)


SHOWN = {
    "index": lambda X: X.set_axis(WHO),
    "level": lambda X: X.set_axis(pd.MultiIndex.from_arrays([np.arange(N), WHO])),
    "id": lambda X: X.assign(shop_id=WHO),
    "text": lambda X: X.assign(Patient=[f"p{each}" for each in WHO]),
    "polars": lambda X: pl.DataFrame(X.assign(userId=WHO).to_dict("list")),
    "measurements": lambda X: X.assign(height=noise()[WHO, 0], weight=noise()[WHO, 1]),
}


@pytest.mark.parametrize("how", SHOWN)
@pytest.mark.parametrize("scoring", [MSE, permview.Metric(lambda y, p: -np.mean((y - p) ** 4))])
def test_groups_that_x_shows_count_as_if_they_were_passed(how, scoring):
    X, y = panel()
    found, told = (
        measured(SHOWN[how](X), y, scoring=scoring, clusters=each) for each in (None, WHO)
    )
    assert "same" in found.assumed and not told.assumed
    np.testing.assert_array_equal([found.low, found.high], [told.low, told.high])


@pytest.mark.parametrize(
    "shown",
    [
        lambda X, y: (X, y),
        lambda X, y: (X.set_axis(DAYS).iloc[SHUFFLED], y[SHUFFLED]),
        lambda X, y: (X.assign(sold=DAYS).iloc[SHUFFLED], y[SHUFFLED]),
        lambda X, y: (X.assign(date=DAYS.astype(str)).iloc[SHUFFLED], y[SHUFFLED]),
    ],
)
def test_a_series_has_the_error_of_its_memory_and_the_same_importances(shown):
    X, y = shown(*series())
    found, alone = measured(X, y, n_repeats=20), measured(X, y, n_repeats=20, clusters=False)
    assert "runs" in found.assumed and not alone.assumed
    np.testing.assert_array_equal(found.importances, alone.importances)
    expected = np.sqrt((1 + 0.9**2) / (1 - 0.9**2))  # of products of two such series
    np.testing.assert_allclose(found.se / alone.se, expected, rtol=0.4)


def test_a_series_is_found_in_the_errors_if_a_strong_feature_hides_it():
    X, y = series()
    X["loud"] = 30 * noise()[::-1, 0]
    assert measured(X, y + X.loud, lambda X: model(X) + X.loud.to_numpy()).assumed


def sorted_by(X, y, key):
    order = np.argsort(key, kind="stable")
    return X.iloc[order], y[order]


HARMLESS = {
    "sorted by y": lambda X, y: sorted_by(X, y, y),
    "sorted by class": lambda X, y: sorted_by(X, y.round(), y.round() * 3 % 11),
    "sorted by a feature": lambda X, y: sorted_by(X, y, X.a),
    "sorted by a category": lambda X, y: sorted_by(X.assign(high=X.a > 0), y, X.a > 0),
    "concatenated": lambda X, y: (X.set_axis(np.arange(N) % 100), y),
    "an id of nothing": lambda X, y: (X.assign(shop_id=WHO), y),
    "a date of nothing": lambda X, y: (X.set_axis(DAYS), y),
    "often both zero": lambda X, y: (
        X.assign(c=(X.a > 0) * (WHO % 15), d=(X.a > 0) * (WHO * 7 % 13)),
        y,
    ),
    "derived": lambda X, y: (X.assign(c=X.a.round(1), d=X.a.round(1) ** 2), y),
}


@pytest.mark.parametrize("case", HARMLESS)
def test_independent_rows_stay_so(case):
    X, y = HARMLESS[case](*table(noise()))
    found, alone = measured(X, y), measured(X, y, clusters=False)
    assert not found.assumed and not folds_of(X, y).assumed
    np.testing.assert_array_equal([found.low, found.high], [alone.low, alone.high])


def test_a_row_that_is_tested_twice_is_no_series():
    cv = RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)
    assert not measured(*table(noise()), LinearRegression(), cv=cv).assumed


def test_two_positive_rows_side_by_side_are_no_series():
    X, _ = table(noise())
    assert not folds_of(X, np.isin(np.arange(N), [7, 8, 200, 400]) * 1.0).assumed


@pytest.mark.parametrize("cv", [5, GroupKFold(3)])
def test_folds_keep_groups_whole(cv):
    X, y = panel()
    folds = folds_of(X.set_axis(WHO), y, cv)
    assert not any(np.isin(WHO[test], WHO[train]).any() for train, test in folds.splits)
    assert "together" in folds.assumed


def test_folds_of_a_series_are_stretches_of_time():
    X, y = series()
    folds = folds_of(X.set_axis(DAYS).iloc[SHUFFLED], y[SHUFFLED])
    assert [np.ptp(SHUFFLED[test]) + 1 for _, test in folds.splits] == [N // 5] * 5
    assert np.ptp(folds_of(X, y, clusters=False).splits[0].test) > N / 2


@pytest.mark.parametrize("cv", [KFold(3), list(KFold(3).split(WHO)), 100])
def test_folds_are_never_refused_for_groups_that_were_found(cv):
    X, y = panel()
    folds = folds_of(X.set_axis(WHO), y, cv)
    assert folds.assumed and "together" not in folds.assumed


def test_every_fold_trains_on_a_class_that_comes_in_one_stretch():
    X, y = series()
    y = np.where(np.arange(N) < 30, 2, y > 0)
    assert all(2 in y[train] for train, _ in folds_of(X, y, 5, LogisticRegression()).splits)


def test_a_short_stretch_of_a_series_is_a_segment_with_a_verdict():
    X, y = series()
    result = permview.importance(model, X, y, by=np.arange(N) // 150, n_repeats=5)
    firsts = [record.first for _, record in result._record.segments]
    assert all(each.assumed and np.isfinite(each.p_value).all() for each in firsts)


@pytest.mark.parametrize("cv", [None, KFold(3)])
def test_scores_are_paired_by_the_groups_that_were_found(cv):
    X, y = panel()
    X, widths = X.set_axis(WHO), []
    for clusters in (None, False):
        options = {"n_repeats": 1, "clusters": clusters, "cv": cv}
        fitted = [(LinearRegression().fit(own, y), own) for own in (X, X[["a"]])]
        comparison = permview.compare(*(permview.importance(*f, y, **options) for f in fitted))
        comparison.close()
        row = comparison.scores().iloc[1]
        assert row.paired
        widths.append(row.high - row.low)
    assert widths[0] > 2 * widths[1]  # ten rows that are nearly copies would make it 3
