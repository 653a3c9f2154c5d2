"""``cv=``, beside a plain loop over out-of-fold predictions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    RepeatedKFold,
    StratifiedKFold,
    cross_val_predict,
    cross_validate,
)

import permview
from permview._importance.api import _job
from permview._run.run import Run
from tests import naive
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
def test_the_folds_models_are_one_predictor(weights):
    X, y = numbers("binary")
    model, options = LogisticRegression(), {"scoring": "neg_log_loss", "n_repeats": 3}
    result = permview.importance(model, X, y, cv=4, sample_weight=weights, **options)
    assert not hasattr(model, "coef_")
    splits = list(StratifiedKFold(4, shuffle=True, random_state=0).split(X, y))
    w = np.ones(120) if weights is None else weights
    predict = naive.out_of_fold(
        model, X, y, splits, "predict_proba", lambda at: {"sample_weight": w[at]}
    )
    for own, rows in zip(
        [result, *result.folds], [np.arange(120), *(t for _, t in splits)], strict=True
    ):

        def score(X, rows=rows):
            return -metrics.log_loss(y[rows], predict(X)[rows], sample_weight=w[rows])

        np.testing.assert_allclose(own.importances, naive.importances(score, X, 3), atol=1e-9)
        assert own.baseline == pytest.approx(score(X))


@pytest.mark.parametrize("cv", [KFold(40), LeaveOneOut()])
@pytest.mark.parametrize(
    ("scoring", "function"),
    [("r2", metrics.r2_score), ("explained_variance", metrics.explained_variance_score)],
)
def test_tiny_folds_are_scored_together_and_keep_no_rows_value(cv, scoring, function):
    X, y = numbers(n=40, width=2)
    result = permview.importance(Ridge(), X, y, cv=cv, scoring=scoring, n_repeats=2)
    predict = naive.out_of_fold(Ridge(), X, y, cv.split(X))
    want = naive.importances(lambda X: function(y, predict(X)), X, 2)
    np.testing.assert_allclose(result.importances, want, atol=1e-9)
    assert all(np.isnan([fold.baseline, *fold.importances.ravel()]).all() for fold in result.folds)


@pytest.mark.parametrize(
    "scoring",
    [
        "roc_auc",
        permview.Metric(lambda y, p: metrics.roc_auc_score(y, p), response="predict_proba"),
        lambda model, X, y: metrics.roc_auc_score(y, model.predict_proba(X + 0)[:, 1]),
    ],
    ids=["by name", "a user's", "reads X"],
)
def test_a_rank_metric_never_compares_rows_of_two_models(scoring):
    X, y = numbers("binary", width=2)
    splits = list(KFold(3).split(X))
    result = permview.importance(
        LogisticRegression(), X, y, cv=splits, scoring=scoring, n_repeats=2
    )
    predict = naive.out_of_fold(LogisticRegression(), X, y, splits, "decision_function")
    by_fold = [
        naive.importances(lambda X, at=at: metrics.roc_auc_score(y[at], predict(X)[at]), X, 2)
        for _, at in splits
    ]
    np.testing.assert_allclose([fold.importances for fold in result.folds], by_fold, atol=1e-9)
    np.testing.assert_allclose(result.importances, np.mean(by_fold, axis=0), atol=1e-9)
    assert result.to_frame().verdict[0] == "helps"
    with pytest.raises(ValueError, match="within each fold"):
        permview.importance(LogisticRegression(), X[:20], y[:20], cv=20, scoring=scoring)


def test_a_class_that_one_fold_never_saw_gets_a_probability_of_zero():
    X, y = numbers("multiclass")
    y[0], folds = 3, KFold(3)
    result = permview.importance(LogisticRegression(), X, y, cv=folds, scoring="neg_log_loss")
    chances = cross_val_predict(LogisticRegression(), X, y, cv=folds, method="predict_proba")
    assert result.baseline == pytest.approx(-metrics.log_loss(y, chances))


def test_exact_mode_on_trees_is_the_mean_over_all_donors():
    X, y = numbers(n=90, width=3)
    model, folds = RandomForestRegressor(5, max_depth=3, random_state=0), KFold(3)
    result = permview.importance(model, X, y, cv=folds, n_repeats="exact")
    plain = permview.importance(model, X, y, cv=folds, n_repeats="exact", engine="batched")
    assert_same(result, plain)
    predict = naive.out_of_fold(model, X, y, folds.split(X))
    scores = [metrics.r2_score(y, predict(naive.shuffled(X, [0], [at] * 90))) for at in range(90)]
    assert result.importances_mean[0] == pytest.approx(result.baseline - np.mean(scores))


def test_a_splitter_gets_the_clusters_own_labels_and_may_leave_one_out():
    site = np.array(list("hgfedcba")).repeat(15)
    result = permview.importance(Ridge(), X, Y, cv=LeaveOneGroupOut(), clusters=site, per_row=True)
    assert result.folds[0].per_row.shape == (15, 4)
    theirs = cross_validate(Ridge(), X, Y, cv=LeaveOneGroupOut(), groups=site)["test_score"]
    np.testing.assert_allclose([fold.baseline for fold in result.folds], theirs)
    assert result.to_frame().verdict[0] == "helps"


def test_a_panel_can_be_split_forward_in_time():
    year = np.arange(120) % 3
    splits = [(np.flatnonzero(year < at), np.flatnonzero(year == at)) for at in (1, 2)]
    result = permview.importance(Ridge(), X, Y, cv=splits, clusters=WHO, per_row=True)
    assert set(result.to_frame().interval) == {"clusters"}
    assert result.per_row.x0.isna().tolist() == (year == 0).tolist()


def test_a_small_segment_is_scored_on_all_its_rows():
    inside, folds = np.arange(120) % 5 == 0, KFold(10)
    result = permview.importance(Ridge(), X, Y, cv=folds, by=inside, n_repeats=2)
    predict = naive.out_of_fold(Ridge(), X, Y, folds.split(X))
    want = naive.importances(lambda X: metrics.r2_score(Y[inside], predict(X)[inside]), X, 2)
    np.testing.assert_allclose(result.segments[True].importances, want, atol=1e-9)


def test_labels_held_as_objects():
    labels = pd.Series(Y > 0)
    assert_same(
        *(
            permview.importance(LogisticRegression(), X, y, cv=2)
            for y in (labels, labels.astype(object))
        )
    )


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
    sizes = [fold._record.n_rows for fold in result.folds]
    means = np.average([fold.importances_mean for fold in result.folds], axis=0, weights=sizes)
    np.testing.assert_allclose(result.importances_mean, means, atol=1e-12)
    top = result.to_frame().iloc[0]
    assert top.low < top.importance < top.high and top.verdict == "helps"
    *_, streamed = permview.stream(Ridge(), X, Y, cv=3, **options)
    assert_same(streamed, result)
    assert_same(pickle.loads(pickle.dumps(result)), result)


def test_each_fold_is_a_dot():
    *_, last = permview.stream(Ridge(), X, Y, cv=4)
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
        permview.importance(
            Ridge(), X, Y, cv=RepeatedKFold(n_repeats=n, random_state=0), n_repeats=20
        ).to_frame()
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
    run = Run(_job(Counted(), X, Y, {"cv": 3, "n_repeats": 2}, live=True))
    run.start(background=False)
    run.extend(lambda: run.job.more(3))
    grouped = Run(run.job.variant(groups={"pair": [0, 1]}))
    grouped.start(background=False)
    assert len(fits) == 3 and grouped.result().names[0] == "pair"
    assert_same(
        permview.Result(run.result()), permview.importance(Counted(), X, Y, cv=3, n_repeats=5)
    )


def test_a_fit_that_fails_is_tried_again_on_resume(fits, monkeypatch):
    monkeypatch.setattr(Counted, "fails_at", 2)
    run = Run(_job(Counted(), X, Y, {"cv": 4}, live=True))
    run.start(background=False)
    assert run.error.__notes__ == ["This happened in fold 3 of 4."]
    monkeypatch.setattr(Counted, "fails_at", None)
    run.resume()
    assert len(fits) == 4
    assert_same(permview.Result(run.result()), permview.importance(Counted(), X, Y, cv=4))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cv": 1}, "cv must be from 2 to 120"),
        ({"cv": 41, "clusters": WHO}, "the number of clusters"),
        ({"cv": "prefit"}, "cv must be a number of folds"),
        ({"cv": KFold(7), "clusters": WHO}, "same cluster"),
        ({"cv": GroupKFold()}, "as clusters="),
        ({"cv": 5, "n_repeats": 100_000, "groups": {str(at): [0] for at in range(50)}}, "5 folds"),
        ({"cv": []}, "no splits"),
        ({"cv": [(range(100), range(90, 120))]}, "also trains on"),
        ({"cv": [(range(100), range(100, 121))]}, "not a pair of row positions"),
        ({"cv": 3, "method": permview.Multipass()}, "choose its order"),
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
