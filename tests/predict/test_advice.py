"""A long run on a slow path says what the user could change."""

import sys

import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from permview._adapters.data import as_table
from permview._adapters.models import as_model
from permview._predict.base import Baseline, Workload
from permview._predict.choose import choose
from tests.predict.kit import mixed

X, y, _, _ = mixed(0)
X = X[["count", "noise"]]
RIDGE = Ridge().fit(X, y)


class Mine(Ridge):
    pass


class Scorer:
    name = "mine"


def advice(model, X=X, seconds=1.0, engine="auto", scorers=()):
    model = as_model(model)
    baseline = Baseline(model, as_table(X), model.predict(X, ["predict"]))
    workload = Workload([(0,), (1,)], 30, True, seconds, 1, lambda _: None)
    return choose(baseline, workload, engine, scorers).advice


def test_each_obstacle_has_its_remedy():
    assert "pass the estimator itself" in advice(RIDGE.predict)
    assert "pass the estimator itself" in advice(lambda X: RIDGE.predict(X))
    assert "subclass" in advice(Mine().fit(X, y))
    assert "subclass" in advice(make_pipeline(StandardScaler(), Mine()).fit(X, y))
    assert "permview.Metric" in advice(RIDGE, scorers=[Scorer()])
    by_name = make_column_transformer((StandardScaler(), ["count", "noise"]))
    model = make_pipeline(by_name, Ridge()).fit(X, y)
    assert "X[model.feature_names_in_]" in advice(model, X[["noise", "count"]])


def test_an_obstacle_inside_a_wrapper_has_its_remedy():
    assert "subclass" in advice(VotingRegressor([("a", Ridge()), ("b", Mine())]).fit(X, y))


def test_numba_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "permview._predict.families.trees.evaluator", None)
    assert "numba" in advice(DecisionTreeRegressor().fit(X, y))


@pytest.mark.parametrize("model", [RIDGE, GaussianNB().fit(X, y), lambda X: X["noise"] ** 2])
def test_no_advice_where_nothing_would_help(model):
    assert not advice(model)


def test_no_advice_for_a_short_run_or_a_path_that_was_asked_for():
    assert not advice(RIDGE.predict, seconds=0.001)
    assert not advice(RIDGE.predict, engine="batched")
