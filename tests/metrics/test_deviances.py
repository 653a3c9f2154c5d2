"""Vectorised deviances, and other scorers' intervals over rows."""

import numpy as np
import pytest
from sklearn import linear_model, metrics
from sklearn.metrics import make_scorer

import permview
from permview._metrics.catalogue import VECTORISED
from tests.samples import assert_like_sklearn, kinds, numbers

X, Y = numbers("positive")
MODEL = linear_model.GammaRegressor(alpha=0.01).fit(X, Y)
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, len(Y))
SCORERS = [
    "neg_mean_poisson_deviance",
    "neg_mean_gamma_deviance",
    "neg_mean_squared_log_error",
    "d2_absolute_error_score",
    *(
        make_scorer(metrics.mean_tweedie_deviance, greater_is_better=False, power=power)
        for power in (-1, 0, 1.5, 3)
    ),
    *(make_scorer(metrics.d2_tweedie_score, power=power) for power in (1, 1.3, 2)),
    make_scorer(metrics.mean_pinball_loss, greater_is_better=False, alpha=0.9),
    make_scorer(metrics.d2_pinball_score, alpha=0.2),
]


@pytest.mark.parametrize("scoring", SCORERS, ids=str)
def test_each_equals_scikit_learn_and_has_losses_by_row(scoring):
    assert_like_sklearn(MODEL, X, Y, scoring=scoring)
    result = assert_like_sklearn(MODEL, X, Y, scoring=scoring, sample_weight=WEIGHTS)
    by_row = permview.importance(
        MODEL,
        X,
        Y,
        scoring=scoring,
        sample_weight=WEIGHTS,
        n_repeats=3,
        random_state=1,
        per_row=True,
    )
    np.testing.assert_allclose(np.average(by_row.per_row, 0, WEIGHTS), result.importances_mean)


@pytest.mark.parametrize(
    "model",
    [
        linear_model.PoissonRegressor(),
        linear_model.GammaRegressor(),
        linear_model.TweedieRegressor(power=1.5),
    ],
    ids=str,
)
def test_the_default_score_of_a_glm_has_an_interval_over_rows(model):
    result = assert_like_sklearn(model.fit(X, Y), X, Y, sample_weight=WEIGHTS)
    assert result.metric == "score" and result._record.first.row_wise


def test_a_prediction_outside_the_deviances_range_is_an_error():
    with pytest.raises(ValueError, match="every prediction to be positive"):
        permview.importance(lambda X: X[:, 0], X, Y, scoring="neg_mean_poisson_deviance")


@pytest.mark.parametrize("name", VECTORISED)
def test_no_vectorised_form_is_quietly_replaced_by_scikit_learns(name):
    amounts = any(word in name for word in ("error", "deviance", "r2"))
    X, y = numbers("positive" if amounts else "binary")
    model = MODEL if amounts else linear_model.LogisticRegression().fit(X, y)
    assert permview.importance(model, X, y, scoring=name, n_repeats=1)._record.first.row_wise


def squares(y, predicted):
    return np.mean((y - predicted) ** 2)


@pytest.mark.parametrize("n", [150, 1500])
@pytest.mark.parametrize(
    ("scoring", "power"),
    [
        (permview.Metric(squares, greater_is_better=False), 0),
        (permview.Metric(lambda y, p: len(y) * squares(y, p), greater_is_better=False), 1),
        (lambda model, X, y: -squares(y, model.predict(X + 0)), 0),
    ],
    ids=["mean", "sum", "reads X"],
)
def test_a_users_scorer_gets_about_the_error_of_the_built_in_one(scoring, power, n):
    X, y = numbers(n=n)
    model = linear_model.Ridge().fit(X, y)
    theirs, ours = (
        permview.importance(model, X, y, scoring=each, n_repeats=10)._record.first
        for each in ("neg_mean_squared_error", scoring)
    )
    assert ours.interval == "rows"
    assert 0.7 < np.mean(ours.se / n**power / theirs.se) < 1.6


def test_a_costly_metric_scores_few_more_rows_than_in_scikit_learn():
    X, y = numbers(n=1000, width=10)
    sizes = []
    metric = permview.Metric(lambda y, p: sizes.append(len(y)) or -squares(y, p))
    permview.importance(linear_model.Ridge().fit(X, y), X, y, scoring=metric, n_repeats=30)
    assert sum(sizes) < 1.2 * 30 * X.size


def test_a_metric_of_the_top_rows_is_not_scored_on_small_blocks():
    X, y = numbers("binary", n=1000)
    top = permview.Metric(lambda y, p: y[np.argsort(-p)[:150]].mean(), response="predict_proba")
    result = permview.importance(linear_model.LogisticRegression().fit(X, y), X, y, scoring=top)
    verdicts = result.to_frame().set_index("feature").verdict
    assert verdicts.x0 == "helps" and "helps" not in {verdicts.x2, verdicts.x3}


@pytest.mark.parametrize(
    ("scoring", "why"),
    [
        (permview.Metric(lambda y, p: -np.abs(y - p) @ WEIGHTS), "fails on a subset"),
        (lambda model, X, y: -np.abs(y - model.predict(X + 0)) @ WEIGHTS, "fails on a subset"),
        ("neg_max_error", "a single row"),
    ],
)
def test_no_verdict_comes_from_shuffles_alone(scoring, why):
    result = permview.importance(MODEL, X, Y, scoring=scoring)
    frame = result.to_frame()
    assert set(frame.interval) == {"shuffles"} and frame.low[0] > 0
    assert set(frame.verdict) <= {"unclear", "no effect"} and frame.p_value.isna().all()
    assert kinds(result)[0] == "no_verdict" and why in result.findings[0].message
