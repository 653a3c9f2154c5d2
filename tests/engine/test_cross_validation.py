"""``cv=``, beside scikit-learn's importances of the same folds' models."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, StratifiedKFold

import permview
from permview._api import _engine
from permview._core.run import Run
from tests.samples import assert_same, mixed, numbers

X, Y = numbers()
WHO = np.arange(120) // 3


class Counted(Ridge):
    """Notes the rows of each fit, by their first column."""

    fits = []  # noqa: RUF012
    fails_at = None

    def fit(self, X, y, sample_weight=None):
        if len(Counted.fits) == Counted.fails_at:
            raise OSError("out of cheese")
        Counted.fits.append(X[:, 0])
        return super().fit(X, y, sample_weight)


@pytest.fixture
def fits(monkeypatch):
    monkeypatch.setattr(Counted, "fits", [])
    return Counted.fits


@pytest.mark.parametrize("weights", [None, 1 + np.arange(120) % 3])
def test_each_fold_equals_scikit_learn(weights):
    X, y = numbers("binary")
    model, options = LogisticRegression(), {"scoring": "neg_log_loss", "n_repeats": 3}
    result = permview.importance(model, X, y, cv=4, sample_weight=weights, **options)
    assert not hasattr(model, "coef_")
    splits = StratifiedKFold(4, shuffle=True, random_state=0).split(X, y)
    for fold, (train, test) in zip(result.folds, splits, strict=True):
        own = (None, None) if weights is None else (weights[train], weights[test])
        fitted = clone(model).fit(X[train], y[train], sample_weight=own[0])
        theirs = permutation_importance(
            fitted, X[test], y[test], random_state=0, sample_weight=own[1], **options
        )
        np.testing.assert_allclose(fold.importances, theirs.importances, atol=1e-9)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_repeats": "exact", "per_row": True},
        {"kind": "ratio", "max_samples": 0.8, "features": [0, 2]},
        {"groups": {"pair": [0, 1]}, "method": permview.Shapley(), "n_repeats": 3},
        {"groups": np.array([0, 0, 1, 2]), "clusters": WHO},
        {
            "shuffle": permview.Within(np.arange(120) % 2),
            "scoring": ["r2", "neg_median_absolute_error"],
            "n_repeats": 2,
        },
        {"shuffle": permview.Blocks(4), "n_jobs": 2},
        {"shuffle": permview.Conditional()},
        {"scoring": "prediction"},
    ],
    ids=lambda options: ", ".join(options),
)
def test_the_result_is_the_mean_of_the_folds_however_it_is_run(options):
    result = permview.importance(Ridge(), X, Y, cv=3, **options)
    means = np.mean([fold.importances_mean for fold in result.folds], axis=0)
    np.testing.assert_allclose(result.importances_mean, means, atol=1e-12)
    top = result.to_frame().iloc[0]
    assert top.low < top.importance < top.high and top.verdict == "helps"
    *_, streamed = permview.stream(Ridge(), X, Y, cv=3, **options)
    assert_same(streamed, result)
    assert_same(pickle.loads(pickle.dumps(result)), result)


def test_bars_come_after_the_first_fit_and_each_fold_is_a_dot(fits):
    results = permview.stream(Counted(), X, Y, cv=4)
    first = next(results)
    assert len(fits) == 1 and first.status == "running" and first.importances_mean[0] > 0
    *_, last = results
    [bar] = last.chart().to_dict()["datasets"].popitem()[1][0]["bars"]
    assert bar["folds"] == [fold.importances_mean[0] for fold in last.folds]


def test_an_unseeded_model_gives_the_same_result_twice():
    X, y = numbers("binary")
    assert_same(*(permview.importance(RandomForestClassifier(3), X, y, cv=2) for _ in "ab"))


def test_a_cluster_stays_in_one_fold(fits):
    permview.importance(Counted(), X, Y, cv=4, clusters=WHO, n_repeats=1)
    assert len(fits) == 4
    for seen in fits:
        assert set(np.bincount(WHO, np.isin(X[:, 0], seen))) == {0, 3}


def test_per_row_has_every_row_in_its_place():
    frame = pd.DataFrame(X, index=np.arange(120)[::-1])
    result = permview.importance(Ridge(), frame, Y, cv=3, per_row=True)
    parts = pd.concat(fold.per_row for fold in result.folds)
    pd.testing.assert_frame_equal(result.per_row, parts.loc[frame.index])


def test_testing_the_same_rows_again_does_not_narrow_the_interval():
    once, often = (
        permview.importance(Ridge(), X, Y, cv=RepeatedKFold(n_repeats=n, random_state=0)).to_frame()
        for n in (1, 4)
    )
    assert 0.85 < (often.high - often.low)[0] / (once.high - once.low)[0] < 1.15


def test_one_hot_and_correlated_groups_together():
    X, y = mixed(300)
    table = pd.get_dummies(X[["size", "colour", "flag"]]).assign(girth=2 * X["size"] + 0.1 * X.flag)
    result = permview.importance(
        LogisticRegression(), table, y, cv=3, groups=["onehot", "correlated"]
    )
    assert result.groups == {
        "size + girth": ["size", "girth"],
        "colour": ["colour_blue", "colour_green", "colour_red"],
    }


def test_more_and_regrouping_fit_nothing_again(fits):
    run = Run(_engine(Counted(), X, Y, {"cv": 3, "n_repeats": 2}, live=True))
    run.start(background=False)
    run.more(3)
    grouped = Run(run.engine.variant(groups={"pair": [0, 1]}))
    grouped.start(background=False)
    assert len(fits) == 3 and grouped.result().names[0] == "pair"
    assert_same(
        permview.Result(run.result()), permview.importance(Counted(), X, Y, cv=3, n_repeats=5)
    )


def test_a_fit_that_fails_keeps_the_folds_before_it(fits, monkeypatch):
    monkeypatch.setattr(Counted, "fails_at", 2)
    run = Run(_engine(Counted(), X, Y, {"cv": 4}, live=True))
    run.start(background=False)
    assert run.error.__notes__ == ["This happened in fold 3 of 4."]
    assert len(run.snapshot.folds) == 2
    monkeypatch.setattr(Counted, "fails_at", None)
    run.resume()
    assert_same(permview.Result(run.result()), permview.importance(Counted(), X, Y, cv=4))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cv": 1}, "cv must be from 2 to 60"),
        ({"cv": 21, "clusters": WHO}, "two clusters"),
        ({"cv": "prefit"}, "cv must be a number of folds"),
        ({"cv": KFold(7), "clusters": WHO}, "same cluster"),
        ({"cv": GroupKFold()}, "groups"),
        ({"cv": []}, "no splits"),
        ({"cv": [(range(100), range(90, 120))]}, "also trains on"),
        ({"cv": [(range(100), range(100, 121))]}, "not a pair of row positions"),
        ({"cv": 3, "method": permview.Multipass()}, "another order"),
        ({"cv": 3, "method": permview.DropColumn(X, Y)}, "training rows of its own"),
        ({"cv": 3, "scoring": "rsquared"}, "no scorer"),
        ({"cv": 3, "features": ["x9"]}, "no column"),
        ({"cv": 3, "method": "shapley"}, "method must be"),
    ],
)
def test_bad_input_is_refused_before_any_fit(fits, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        permview.stream(Counted(), X, Y, **options)
    assert not fits


def test_a_function_cannot_be_cross_validated():
    with pytest.raises(TypeError, match="clone and fit"):
        permview.importance(lambda X: X[:, 0], X, Y, cv=3)
