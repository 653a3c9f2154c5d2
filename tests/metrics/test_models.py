"""A model gets its own columns, stays the same model, and is scored by its own metric."""

from functools import partial

import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import xgboost
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss, mean_absolute_error, r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import permview

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 3)), columns=list("abc"))
Y = X @ [3, 2, 0.5] + RNG.normal(size=300)
QUIET = {"verbose": -1, "num_threads": 1}


def measure(model, table=X, y=Y, **options):
    return permview.importance(model, table, y, n_repeats=2, engine="batched", **options)


def streamed(model, n_repeats=2):
    return permview.stream(model, X, Y, n_repeats=n_repeats, engine="batched")


def booster(table=X):
    return lightgbm.train(QUIET, lightgbm.Dataset(table, Y), 10)


class Positional:
    feature_names_in_ = np.array(list("abc"))

    def predict(self, table):
        return np.asarray(table) @ [3, 2, 0.5]


@pytest.mark.parametrize(
    "fit",
    [
        booster,
        lambda: booster().predict,
        lambda: lightgbm.LGBMRegressor(n_estimators=2, **QUIET).fit(X, Y).predict,
        lambda: sm.OLS(Y, X).fit(),
        Positional,
    ],
)
def test_columns_in_another_order_are_refused(fit):
    model = fit()
    assert measure(model).baseline > 0
    with pytest.raises(ValueError, match="another order than at fit: 'c', 'b'"):
        measure(model, X[["a", "c", "b"]])


def test_a_booster_knows_numbered_columns_and_takes_renamed_ones():
    numbered = X.set_axis([0, 1, 2], axis=1)
    model = booster(numbered)
    assert measure(model, X).baseline == measure(model, numbered).baseline
    with pytest.raises(ValueError, match="another order"):
        measure(model, numbered[[1, 0, 2]])


class Tidying(RegressorMixin, BaseEstimator):
    """Its ``feature_names_in_`` are those after its own preprocessing, as FLAML's are."""

    def __init__(self, tidy):
        self.tidy = tidy

    def fit(self, table, y):
        self.inner_ = Ridge().fit(self.tidy(table), y)
        self.feature_names_in_ = self.inner_.feature_names_in_
        return self

    def predict(self, table):
        return self.inner_.predict(self.tidy(table))

    def predict_proba(self, table):
        raise AssertionError("only for classification")


@pytest.mark.parametrize(
    "tidy",
    [lambda t: t[["c", "a", "b"]], lambda t: t[["a", "b"]], lambda t: t[["a"]].assign(d=t.b * t.c)],
)
def test_a_model_that_tidies_its_columns_takes_the_frame_it_was_fitted_on(tidy):
    model = Tidying(tidy).fit(X, Y)
    expected = permutation_importance(model, X, Y, n_repeats=2, random_state=0).importances
    np.testing.assert_allclose(list(streamed(model))[-1].importances, expected, atol=1e-9)
    moves = measure(model, y=None, scoring="prediction").importances
    np.testing.assert_allclose(
        moves, measure(model.predict, y=None, scoring="prediction").importances
    )


class Untagged:
    def __init__(self, chances):
        self.predict_proba = chances

    def predict(self, table):
        chances = self.predict_proba(table)
        return chances > 0.5 if chances.ndim == 1 else chances.argmax(axis=1)


@pytest.mark.parametrize("has_classes", [False, True])
@pytest.mark.parametrize("n_columns", [1, 2, 3])
def test_a_classifier_needs_no_tags(n_columns, has_classes):
    def chances(table):
        values = np.asarray(table)
        return expit(values[:, 0]) if n_columns == 1 else softmax(values[:, :n_columns], axis=1)

    model, y = Untagged(chances), np.digitize(Y, [0, 2] if n_columns == 3 else [0])
    if has_classes:
        model.classes_ = np.unique(y)
    result = measure(model, y=y, scoring=["neg_log_loss", "accuracy"])
    assert result["neg_log_loss"].baseline == pytest.approx(-log_loss(y, chances(X)))
    assert result["accuracy"].baseline == pytest.approx(np.mean(model.predict(X) == y))
    if n_columns == 1:
        expected = roc_auc_score(y, chances(X))
        assert measure(model, y=y, scoring="roc_auc").baseline == pytest.approx(expected)


@pytest.mark.parametrize("name", ["exposure", "offset"])
def test_a_glm_is_not_scored_without_its_exposure(name):
    years, counts = np.linspace(0.5, 2, 300), (Y > 0) * 2 + (Y > 2)
    model = sm.GLM(counts, X, family=sm.families.Poisson(), **{name: years}).fit()
    with pytest.raises(ValueError, match=f"fitted with an {name}"):
        measure(model, y=counts, scoring="r2")
    assert measure(model, y=None, scoring="prediction").status == "done"


class Holder:
    def __init__(self, inner):
        self.inner = inner

    def predict(self, table):
        return self.inner.predict(table)


class Forgetful(Holder):
    def __deepcopy__(self, memo):
        return Holder(Ridge().fit(X, -Y))


@pytest.mark.parametrize("wrap", [lambda b: b, lambda b: b.predict, Holder, Forgetful])
def test_a_copy_predicts_as_the_model_does(wrap):
    stopped = booster()
    stopped.best_iteration = 3
    *_, result = streamed(wrap(stopped))
    assert result.baseline == pytest.approx(r2_score(Y, stopped.predict(X, num_iteration=3)))


@pytest.mark.parametrize(
    "wrap",
    [partial, lambda call: make_pipeline(FunctionTransformer(call), Ridge()).fit(X, Y)],
)
def test_refitting_a_model_that_a_copy_still_refers_to_fails_the_run(wrap):
    inner = Ridge().fit(X, Y.to_frame())
    results = streamed(wrap(lambda table: inner.predict(table).reshape(-1, 1)), n_repeats=5_000)
    next(results)
    inner.fit(X, -Y.to_frame())
    with pytest.raises(RuntimeError, match="was it refitted"):
        list(results)


QUERIES, SIZES = np.repeat(np.arange(30), 10), [10] * 30
GRADES = np.digitize(Y, [1, 3, 5])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("params", "at_fit", "metric"),
    [
        ({"label_gain": [0, 0, 1, 9]}, {}, "ndcg@5"),
        ({}, {"eval_at": [2]}, "ndcg@2"),
        ({"metric": "map", "map_at": 3}, {}, "map@3"),
    ],
)
def test_lightgbms_ranker_keeps_its_settings(params, at_fit, metric):
    model = lightgbm.LGBMRanker(n_estimators=2, **QUIET, **params)
    model.fit(X, GRADES, group=SIZES, eval_set=[(X + 1, GRADES)], eval_group=[SIZES], **at_fit)
    result = measure(model, X + 1, GRADES, clusters=QUERIES)
    assert result.metric == metric
    assert result.baseline == pytest.approx(model.evals_result_["valid_0"][metric][-1])


@pytest.mark.parametrize("metric", ["ndcg@3-", "ndcg-", "map@3-", "pre@3"])
def test_xgboosts_ranker_keeps_its_settings_and_needs_queries(metric):
    table, y = X.assign(qid=QUERIES), (Y > 5) * 1
    model = xgboost.XGBRanker(n_estimators=2, eval_metric=metric, n_jobs=1).fit(table, y)
    assert measure(model, table, y).baseline == pytest.approx(model.score(table, y), abs=1e-6)
    with pytest.raises(ValueError, match="queries are missing"):
        measure(model, X, y)


def test_a_search_whose_scorer_gives_a_dict_is_measured_by_its_refit_metric():
    def both(model, table, y):
        said = model.predict(table)
        return {"mae": -mean_absolute_error(y, said), "r2": r2_score(y, said)}

    search = GridSearchCV(Ridge(), {"alpha": [1]}, scoring=both, refit="r2", cv=2).fit(X, Y)
    expected = permutation_importance(search, X, Y, n_repeats=2, random_state=0).importances
    result = measure(search)
    assert result.metric == "r2"
    np.testing.assert_allclose(result.importances, expected, atol=1e-9)


@pytest.mark.parametrize("inputs", [[X.values, X.values[:, :1]], (X, X), {"a": X.a, "b": X.b}])
def test_several_inputs_are_refused_with_the_way_round(inputs):
    with pytest.raises(TypeError, match="pass a function that splits"):
        measure(lambda parts: parts[0][:, 0], inputs)
