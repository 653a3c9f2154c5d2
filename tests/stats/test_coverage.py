"""Intervals against closed forms, for a linear model's squared error on normal features."""

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, train_test_split
from sklearn.tree import DecisionTreeRegressor

import permview

SLOPES = np.array([1, 0.25, 0])
USED = np.array([1, 0.25, 0.15])
"""The model's coefficients. It uses the last feature, which has nothing to do with y."""
MSE = "neg_mean_squared_error"
ONE_SE = 0.6827
"""The confidence at which an interval reaches one standard error to each side."""


def model(X):
    return X @ USED


def draw(rng, n, cluster_size=1, memory=0.0):
    """X and y. The rows of a cluster are copies, and `memory` is the lag-1 correlation."""
    values = rng.normal(size=(n // cluster_size + 99, 4))
    values = lfilter([np.sqrt(1 - memory**2)], [1, -memory], values, axis=0)[99:]
    values = values.repeat(cluster_size, axis=0)
    return values[:, :3], values[:, :3] @ SLOPES + values[:, 3]


def standard_error(n_units, used=USED):
    """A row adds 2brx + 2b²x² to the estimate, as recipient and as donor. r is its residual."""
    missed = SLOPES - used
    noise = 1 + missed @ missed - missed**2
    return np.sqrt((4 * used**2 * noise + 8 * (used * SLOPES) ** 2) / n_units)


def intervals(estimator, X, y, **options):
    options = {"scoring": MSE, "n_repeats": 30, "confidence": ONE_SE} | options
    frame = permview.importance(estimator, X, y, **options).to_frame().sort_values("feature")
    return frame[["low", "high"]].to_numpy().T


def half_widths(estimator, X, y, **options):
    return np.diff(intervals(estimator, X, y, **options), axis=0)[0] / 2


@pytest.mark.parametrize("size", [1, 5])
def test_the_standard_error_counts_rows_or_clusters(size):
    X, y = draw(np.random.default_rng(0), 4000 * size, size)
    found = half_widths(model, X, y, clusters=np.arange(len(y)) // size if size > 1 else None)
    np.testing.assert_allclose(found, standard_error(4000), rtol=0.1)


def test_the_standard_error_after_cross_validation():
    X, y = draw(np.random.default_rng(0), 4000)
    found = half_widths(LinearRegression(), X, y, cv=5)
    expected = standard_error(4000, LinearRegression().fit(X, y).coef_)
    np.testing.assert_allclose(found[:2], expected[:2], rtol=0.1)
    assert found[2] > expected[2]  # the folds' models disagree on a useless feature


BY_BLOCKS = {
    "a sum": permview.Metric(lambda y, p: np.sum((y - p) ** 2), greater_is_better=False),
    "a scorer that reads X": lambda model, X, y: -np.mean((y - model(X.clip(-9, 9))) ** 2),
}


@pytest.mark.parametrize("case", BY_BLOCKS)
@pytest.mark.parametrize("n", [200, 1000], ids=["jackknife", "disjoint"])
def test_the_standard_error_from_blocks_counts_shuffle_noise_once(case, n):
    """Few degrees of freedom, skew and leftover noise make it 1.15 to 1.3 standard errors."""
    rng, options = np.random.default_rng(0), {"scoring": BY_BLOCKS[case], "n_repeats": 10}
    found = [half_widths(model, *draw(rng, n), **options) for _ in range(12)]
    assert 0.95 < np.mean(found / standard_error(n)) / (n if case == "a sum" else 1) < 1.35


def test_the_standard_error_of_a_series_allows_for_its_memory():
    rng, options = np.random.default_rng(0), {"shuffle": permview.Blocks(50), "n_repeats": 10}
    found = [half_widths(model, *draw(rng, 4000, memory=0.9), **options) for _ in range(12)]
    n_independent = 4000 * (1 - 0.9**2) / (1 + 0.9**2)  # of products of two such series
    assert 0.9 < np.mean(found / standard_error(n_independent)) < 1.3


@pytest.mark.parametrize("size", [1, 10])
def test_intervals_from_few_units_cover_as_often_as_they_say(size):
    """At 68%, a wrong width shows in far fewer runs than at 95%."""
    rng, truth = np.random.default_rng(0), 2 * USED * SLOPES
    options = {"clusters": np.arange(50 * size) // size if size > 1 else None, "n_repeats": 10}
    runs = [intervals(model, *draw(rng, 50 * size, size), **options) for _ in range(80)]
    assert 0.62 < np.mean([(low <= truth) & (truth <= high) for low, high in runs]) < 0.8


def test_intervals_cover_the_mean_of_the_folds_trees():
    rng, covered, splitter = np.random.default_rng(0), [], KFold(5)
    tree = DecisionTreeRegressor(min_samples_leaf=5, random_state=0)
    fresh, fresh_y = draw(rng, 5000)
    shuffled = [np.where(np.arange(3) == at, np.roll(fresh, 1, axis=0), fresh) for at in range(3)]
    for _ in range(40):
        X, y = draw(rng, 200)
        fitted = [clone(tree).fit(X[train], y[train]) for train, _ in splitter.split(X)]
        errors = [[each.predict(own) - fresh_y for each in fitted] for own in (fresh, *shuffled)]
        losses = np.mean(np.square(errors), axis=(1, 2))
        truth = losses[1:] - losses[0]
        low, high = intervals(tree, X, y, cv=list(splitter.split(X)), n_repeats=10)
        covered.append((low <= truth) & (truth <= high))
    assert 0.58 < np.mean(covered) < 0.85


@pytest.mark.parametrize("size", [1, 10])
def test_a_useless_feature_does_not_help_and_a_strong_one_does(size):
    rng, found = np.random.default_rng(0), []
    options = {"clusters": np.arange(100 * size) // size if size > 1 else None, "n_repeats": 10}
    for _ in range(40):
        result = permview.importance(model, *draw(rng, 100 * size, size), scoring=MSE, **options)
        found.append(result.to_frame().sort_values("feature").verdict == "helps")
    strong, _, useless = np.mean(found, axis=0)
    assert strong >= 0.95 and useless <= 0.05


def test_intervals_cover_with_very_uneven_weights():
    rng, truth = np.random.default_rng(0), 2 * USED * SLOPES
    runs = [
        intervals(model, *draw(rng, 200), sample_weight=rng.lognormal(0, 3, 200), n_repeats=3)
        for _ in range(60)
    ]
    assert 0.64 < np.mean([(low <= truth) & (truth <= high) for low, high in runs]) < 0.85


def test_one_lucky_hit_does_not_make_precision_certain():
    X = np.random.default_rng(0).normal(size=(300, 1))
    y = np.isin(np.arange(300), [X.argmax(), 5, 100, 200]).astype(int)
    result = permview.importance(lambda t: (t[:, 0] >= X.max()) * 1, X, y, scoring="precision")
    [row] = result.to_frame().itertuples()
    assert row.importance > 0.9 and row.low < 0.3  # the exact bound for 1 of 1 is 0.025


def test_one_outlying_row_gives_the_interval_of_a_count_of_one():
    X = np.random.default_rng(0).normal(size=(500, 1))
    y, options = X[:, 0].copy(), {"scoring": MSE, "n_repeats": 1}
    y[0] += 100
    results = [permview.importance(f, X, y, **options) for f in (lambda t: y, lambda t: t[:, 0])]
    comparison = permview.compare(*results)
    comparison.close()
    row = comparison.scores().iloc[1]
    assert row.low / row.difference == pytest.approx(5.57, rel=0.15)  # Poisson's exact bound


def test_cross_validation_finds_more_than_one_split():
    rng, found = np.random.default_rng(0), []
    for _ in range(15):
        X, y = draw(rng, 300)
        results = (
            permview.importance(LinearRegression(), X, y, cv=5),
            permview.importance(LinearRegression().fit(X[:240], y[:240]), X[240:], y[240:]),
        )
        found.append([each.to_frame().set_index("feature").verdict["x1"] for each in results])
    with_cv, with_split = np.mean(np.equal(found, "helps"), axis=0)
    assert with_cv >= max(2 * with_split, 0.3)


@pytest.mark.parametrize("n_repeats", ["auto", 40, 120])
def test_rows_that_get_much_worse_do_not_weaken_helps(n_repeats):
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    model = RandomForestClassifier(random_state=0).fit(X_train, y_train)
    options = {"scoring": "neg_log_loss", "groups": "correlated", "n_repeats": n_repeats}
    result = permview.importance(model, X_test, y_test, **options)
    top, estimates = result.to_frame().iloc[0], result._record.first
    assert estimates.df[estimates.mean.argmax()] < 5, "the case must have a heavy tail"
    assert top.verdict == "helps" and top.low > top.importance / 3


def test_rows_that_get_much_better_do_not_weaken_harms():
    X = np.random.default_rng(0).normal(size=(200, 2))
    X[:2, 0] = 9, -9
    row = permview.importance(lambda X: -X[:, 0], X, X[:, 0], scoring="r2").to_frame().iloc[-1]
    assert row.verdict == "harms" and row.high < 0


@pytest.mark.parametrize(("size", "cv"), [(1, None), (5, None), (1, 5)])
def test_the_paired_standard_error_of_two_scores(size, cv):
    X, y = draw(np.random.default_rng(0), 4000 * size, size)
    options = {"scoring": MSE, "n_repeats": 1, "features": [0], "confidence": ONE_SE, "cv": cv}
    options["clusters"] = np.arange(len(y)) // size if size > 1 else None
    fitted = [(LinearRegression().fit(own, y), own) for own in (X[:, :2], X[:, :1])]
    comparison = permview.compare(*(permview.importance(*each, y, **options) for each in fitted))
    comparison.close()
    row = comparison.scores().iloc[1]
    # Without the weak feature, a row's loss rises by 2brx + b²x².
    expected = np.sqrt((4 * SLOPES[1] ** 2 + 2 * SLOPES[1] ** 4) / 4000)
    assert row.paired and (row.high - row.low) / 2 == pytest.approx(expected, rel=0.2)
    assert (row.high + row.low) / 2 == pytest.approx(-(SLOPES[1] ** 2), abs=3 * expected)


def share_said_to_differ(runs, scale):
    """One segment of four has `scale` times the weak effect."""
    rng, found = np.random.default_rng(0), []
    for _ in range(runs):
        X, y = draw(rng, 600)
        by = rng.choice(4, 600, p=[0.5, 0.3, 0.1, 0.1])
        y = y + (by == 1) * (scale - 1) * SLOPES[1] * X[:, 1]
        result = permview.importance(model, X, y, by=by, n_repeats=10)
        found.append("segments_differ" in [each.kind for each in result.findings])
    return np.mean(found)


def test_only_segments_that_differ_are_said_to():
    assert share_said_to_differ(25, scale=1) <= 0.08
    assert share_said_to_differ(8, scale=5) >= 0.5
