"""Several metrics at once, the user's own, and models without a score."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import permview
from permview import Metric
from tests import naive
from tests.samples import assert_like_sklearn, numbers

X, Y = numbers("binary")
MODEL = LogisticRegression().fit(X, Y)


def test_several_metrics_come_from_the_same_predictions():
    rows = []

    def model(table):
        rows.append(len(table))
        return MODEL.predict_proba(table)

    names = ["roc_auc", "neg_log_loss", "accuracy", "f1"]
    together = permview.importance(model, X, Y, scoring=names, n_repeats=3)
    for_all, rows[:] = sum(rows), []
    permview.importance(model, X, Y, scoring=names[0], n_repeats=3)
    assert for_all == sum(rows)
    theirs = permutation_importance(MODEL, X, Y, scoring=names, n_repeats=3, random_state=0)
    for name in names:
        np.testing.assert_allclose(together[name].importances, theirs[name].importances, atol=1e-12)
    assert together.metric == "roc_auc"
    assert len(together.to_frame()) == 4 * len(names)
    with pytest.raises(KeyError, match="Did you mean 'roc_auc'"):
        together["roc"]


def test_a_loss_and_its_negated_score_agree():
    X, y = numbers()
    model = LinearRegression().fit(X, y)
    scoring = {
        "loss": Metric(metrics.mean_squared_error, greater_is_better=False),
        "own loss": Metric(lambda y, guess: np.mean((y - guess) ** 2), greater_is_better=False),
        "score": "neg_mean_squared_error",
    }
    result = permview.importance(model, X, y, scoring=scoring, n_repeats=3)
    assert result["score"].importances_mean[0] > 1
    for name in ("loss", "own loss"):
        np.testing.assert_allclose(result[name].importances, result["score"].importances)


def test_a_metric_of_probabilities_gets_the_positive_class():
    metric = Metric(lambda y, chance: chance[y == 1].mean(), response="predict_proba")
    result = permview.importance(MODEL, X, Y, scoring=metric, n_repeats=3)
    expected = naive.importances(lambda table: MODEL.predict_proba(table)[Y == 1, 1].mean(), X, 3)
    np.testing.assert_allclose(result.importances, expected, atol=1e-12)
    assert set(result.to_frame().interval) == {"rows"}


def test_a_scorer_that_only_predicts_is_batched_and_has_row_intervals():
    result = assert_like_sklearn(
        MODEL, X, Y, scoring=lambda model, X, y: metrics.fbeta_score(y, model.predict(X), beta=2)
    )
    assert not result.engine.startswith("plain")
    assert set(result.to_frame().interval) == {"rows"}


def test_a_scorer_that_reads_x_gets_whole_tables_and_says_so():
    def profit(model, X, y):
        return np.mean((model.predict(X) == y) * np.abs(X[:, 2]))

    result = assert_like_sklearn(MODEL, X, Y, scoring=profit)
    assert "plain: the scorer 'profit'" in result.engine
    assert set(result.to_frame().interval) == {"rows"}


def test_a_metric_with_costs_of_its_own_for_each_row():
    costs = np.arange(len(Y))
    metric = Metric(lambda y, guess: costs @ (y != guess), greater_is_better=False)
    result = permview.importance(MODEL, X, Y, scoring=metric, n_repeats=3)
    expected = naive.importances(lambda table: -costs @ (MODEL.predict(table) != Y), X, 3)
    np.testing.assert_allclose(result.importances, expected)
    assert set(result.to_frame().interval) == {"shuffles"}


def test_a_scorer_that_returns_a_dict():
    def both(model, X, y):
        return {"hits": model.score(X, y), "f1": metrics.f1_score(y, model.predict(X))}

    ours = permview.importance(MODEL, X, Y, scoring=both, n_repeats=2)
    theirs = permutation_importance(MODEL, X, Y, scoring=both, n_repeats=2, random_state=0)
    for name in ("hits", "f1"):
        np.testing.assert_allclose(ours[name].importances, theirs[name].importances, atol=1e-12)


class OnlyPredicts:
    def __init__(self, model):
        self.predict = model.predict


@pytest.mark.parametrize("wrap", [OnlyPredicts, lambda model: model.predict])
def test_a_model_without_a_score(wrap):
    X, y = numbers()
    regressor, words = LinearRegression().fit(X, y), np.where(y > 0, "high", "low")
    for model, truth in ((regressor, y), (KNeighborsClassifier().fit(X, words), words)):
        result = permview.importance(wrap(model), X, truth, n_repeats=3)
        expected = naive.importances(lambda table: model.score(table, truth), X, 3)  # noqa: B023
        np.testing.assert_allclose(result.importances, expected, atol=1e-12)


@pytest.mark.parametrize("scoring", ["f1", "roc_auc", "neg_log_loss"])
def test_one_class_against_the_rest(scoring):
    X, y = numbers("multiclass")
    y = np.array(["low", "mid", "top"])[y]
    model = LogisticRegression().fit(X, y)
    score = {
        "f1": lambda t: metrics.f1_score(y == "mid", model.predict(t) == "mid"),
        "roc_auc": lambda t: metrics.roc_auc_score(y == "mid", model.predict_proba(t)[:, 1]),
        "neg_log_loss": lambda t: -metrics.log_loss(y == "mid", model.predict_proba(t)[:, 1]),
    }[scoring]
    result = permview.importance(model, X, y, target="mid", scoring=scoring, n_repeats=3)
    np.testing.assert_allclose(result.importances, naive.importances(score, X, 3), atol=1e-12)


def test_one_of_several_targets():
    X, y = numbers("targets")
    model = LinearRegression().fit(X, y)
    expected = naive.importances(lambda t: metrics.r2_score(y[:, 1], model.predict(t)[:, 1]), X, 3)
    for truth, target in ((y, 1), (pd.DataFrame(y, columns=["a", "b"]), "b")):
        result = permview.importance(model, X, truth, target=target, n_repeats=3)
        np.testing.assert_allclose(result.importances, expected, atol=1e-12)


def test_the_prediction_itself_needs_no_labels():
    result = permview.importance(MODEL, X, scoring="prediction", per_row=True, n_repeats=4)
    before = MODEL.predict_proba(X)[:, 1]
    for column, name in enumerate(result.feature_names):
        tables = [naive.shuffled(X, [column], rows) for rows in naive.donors(len(X), 4)]
        moves = before - np.mean([MODEL.predict_proba(table)[:, 1] for table in tables], axis=0)
        np.testing.assert_allclose(result.per_row[name], moves, atol=1e-12)
        assert result.importances_mean[column] == pytest.approx(np.abs(moves).mean())
