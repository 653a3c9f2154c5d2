"""A change to the private attributes of scikit-learn's scorers and estimators changes no result."""

import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, metrics
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import _scorer, get_scorer, get_scorer_names, make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor

import permview
from permview import Metric
from permview._adapters.models.routing import weight_keywords
from permview._metrics import recognise
from tests.samples import numbers

PARTS = ("_score_func", "_sign", "_kwargs", "_response_method")


@pytest.fixture(params=["renamed", "moved"])
def hide(request, monkeypatch):
    """After the call, scorers keep their parts elsewhere, and only scikit-learn can read them."""

    def hidden(part):
        def place(scorer):
            own = vars(scorer)
            return own if request.param == "renamed" else own.setdefault("_parts", [{}])[0]

        def get(scorer):
            if not sys._getframe(1).f_globals["__name__"].startswith("sklearn"):
                raise AttributeError(part)
            return place(scorer)[f"_new{part}"]

        return property(get, lambda scorer, value: place(scorer).update({f"_new{part}": value}))

    def apply():
        kind, old = type(get_scorer("r2")), dict(_scorer._SCORERS)
        for part in PARTS:
            monkeypatch.setattr(kind, part, hidden(part), raising=False)
        for name, scorer in old.items():
            new = object.__new__(kind)
            for attribute, value in vars(scorer).items():
                setattr(new, attribute, value)
            monkeypatch.setitem(_scorer._SCORERS, name, new)
        recognise._stock.cache_clear()
        assert not any(hasattr(get_scorer("r2"), part) for part in PARTS)
        return request.param

    yield apply
    recognise._stock.cache_clear()


def worst_tenth(y, predicted):
    return np.quantile(np.abs(y - predicted), 0.9)


def scorings(task):
    if task == "regression":
        squared = Metric(metrics.mean_squared_error, greater_is_better=False)
        own = make_scorer(worst_tenth, greater_is_better=False)
        return ["r2", "neg_median_absolute_error", squared, own]
    chance = Metric(
        lambda y, p: np.abs(y - p).mean(), greater_is_better=False, response="predict_proba"
    )
    return ["roc_auc", "neg_log_loss", make_scorer(metrics.accuracy_score), chance]


@pytest.mark.parametrize("task", ["regression", "binary"])
def test_names_metrics_and_made_scorers_give_the_same_result(hide, task):
    X, y = numbers(task)
    model = (LinearRegression if task == "regression" else LogisticRegression)().fit(X, y)

    def run():
        result = permview.importance(model, X, y, scoring=scorings(task), n_repeats=2, kind="ratio")
        return result.to_frame()

    before = run()
    hide()
    pd.testing.assert_frame_equal(run(), before, check_exact=True)


def test_every_scorer_of_scikit_learn_is_still_recognised(hide):
    scorers = {name: get_scorer(name) for name in get_scorer_names()}
    truth = {n: (each._sign < 0, each._response_method != "predict") for n, each in scorers.items()}
    hide()
    for name, (is_loss, reads_scores) in truth.items():
        scorer = get_scorer(name)
        assert recognise.known_name(scorer) == name
        assert recognise.is_loss(scorer) == recognise.is_loss(name) == is_loss
        assert recognise.reads_scores(scorer) == reads_scores


def test_a_function_is_not_taken_for_scikit_learns_of_the_same_name(hide):
    def r2_score(y, predicted):
        return 0.0

    hide()
    assert repr(make_scorer(r2_score)) == repr(get_scorer("r2"))
    assert not recognise.known_name(make_scorer(r2_score))


@pytest.fixture
def rename_bases():
    names = {}

    def apply(model):
        for kind in type(model).__mro__:
            if kind.__name__.startswith(("_", "Base")) and kind.__name__ != "BaseEstimator":
                names[kind], kind.__name__ = kind.__name__, "Renamed"

    yield apply
    for kind, name in names.items():
        kind.__name__ = name


@pytest.mark.parametrize(
    "model",
    [
        ensemble.VotingRegressor([("linear", LinearRegression())]),
        ensemble.StackingRegressor([("linear", LinearRegression())]),
        GridSearchCV(LinearRegression(), {}),
        MultiOutputRegressor(LinearRegression()),
    ],
)
def test_wrappers_take_weights_whatever_their_base_classes_are_called(model, rename_bases):
    rename_bases(model)
    assert weight_keywords(model) == ["sample_weight"]


@pytest.mark.parametrize(
    "kind",
    [
        ensemble.RandomForestRegressor,
        ensemble.GradientBoostingRegressor,
        ensemble.AdaBoostRegressor,
    ],
)
def test_ensembles_have_the_same_weights_whatever_their_base_classes_are_called(kind, rename_bases):
    model = kind(n_estimators=3, random_state=0).fit(*numbers())
    before = permview.weights(model)
    rename_bases(model)
    assert "std" in before
    pd.testing.assert_frame_equal(permview.weights(model), before)
