"""Coverage and false verdicts for panels, series, weights, cross-validation, custom scorers, sets,
comparisons and segments. Repeats are left to the stopping rule.

    python -m benchmarks.verdicts [runs] [part of a case's name]

Each case has a strong, a weak and a useless feature. The useless one has nothing to do with y, but
the model uses it. The truth comes from a plain loop over a million fresh rows, or 50,000 shared
among the folds' models. tests/stats/test_coverage.py runs short versions.
"""

import os
import sys
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn import ensemble, linear_model, model_selection
from sklearn.base import clone

import permview
from permview._inputs.folds import Folds
from permview._inputs.options import Options

SLOPES = np.array([1, 0.25, 0])
NAMES = ["x0", "x1", "x2"]
MSE = "neg_mean_squared_error"
MODELS = {
    "linear model": linear_model.LinearRegression(),
    "forest": ensemble.RandomForestRegressor(15, min_samples_leaf=3, random_state=0),
}


def independent(rng, n):
    X = rng.normal(size=(n, 3))
    return X, X @ SLOPES + rng.normal(size=n), {}


def clustered(rng, n_clusters):
    """Clusters of 1 to about 60 rows, which share most of their features and of their noise."""
    cluster = np.repeat(np.arange(n_clusters), rng.geometric(0.1, n_clusters))
    values = 0.9 * rng.normal(size=(n_clusters, 4))[cluster]
    values += np.sqrt(0.19) * rng.normal(size=values.shape)
    return values[:, :3], values[:, :3] @ SLOPES + values[:, 3], {"clusters": cluster}


def panel(shown, rng, n_clusters):
    """`clustered`, but nobody passes the clusters."""
    X, y, options = clustered(rng, n_clusters)
    if shown == "in order":
        return X, y, {}
    X, who = pd.DataFrame(X, columns=NAMES), options["clusters"]
    if shown == "index":
        X.index = who
    elif shown == "id column":
        X["customer_id"] = who
    else:
        X[["height", "age"]] = rng.normal([170, 40], 10, (n_clusters, 2)).round()[who]
    order = rng.permutation(len(y))
    return X.iloc[order], y[order], {"features": NAMES}


def shuffled_series(rng, n):
    """A random quarter of the days, as `train_test_split` leaves them."""
    X, y, _ = series(0.9, None, rng, 4 * n)
    days = rng.permutation(4 * n)[:n]
    return pd.DataFrame(X[days], pd.to_datetime(days, unit="D"), NAMES), y[days], {}


def sorted_by_y(rng, n):
    X, y, _ = independent(rng, n)
    return X[np.argsort(y)], np.sort(y), {}


def series(memory, size, rng, n):
    values = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(n + 99, 4)), axis=0)
    X = values[99:, :3]
    return X, X @ SLOPES + values[99:, 3], {"shuffle": permview.Blocks(size)} if size else {}


def weighted(rng, n):
    return *independent(rng, n)[:2], {"sample_weight": rng.lognormal(0, 3, n)}


def fixed_model(X):
    X = np.asarray(X)[:, :3]
    return X @ [1, 0.25, 0.15] + 0.1 * np.sin(3 * X[:, 0])


def mean_loss(y, predicted):
    return np.mean((y - predicted) ** 2)


def weighted_loss(y, predicted, sample_weight=None):
    return np.average((y - predicted) ** 2, weights=sample_weight)


def total_loss(y, predicted):
    return np.sum((y - predicted) ** 2)


def median_loss(y, predicted):
    return np.median(np.abs(y - predicted))


@cache
def fresh_rows(n):
    X, y, _ = independent(np.random.default_rng(0), n)
    return X, y, [np.where(np.arange(3) == at, np.roll(X, 1, axis=0), X) for at in range(3)]


def true_importances(predict, loss=mean_loss, n=100_000):
    if isinstance(fitted := getattr(predict, "__self__", None), linear_model.LinearRegression):
        return 2 * fitted.coef_ * SLOPES
    X, y, shuffled = fresh_rows(n)
    return np.array([loss(y, predict(each)) for each in shuffled]) - loss(y, predict(X))


@cache
def truth_of_fixed_model(loss):
    return true_importances(fixed_model, loss, 1_000_000)


def one_split(draw, n, rng, loss=None, reads_x=False):
    X, y, options = draw(rng, n)
    scoring = permview.Metric(loss, greater_is_better=False) if loss else MSE
    if reads_x:
        scoring = lambda model, X, y: -loss(y, model(X.clip(-9, 9)))  # noqa: E731
    result = permview.importance(fixed_model, X, y, scoring=scoring, **options)
    if loss is total_loss:
        return result, truth_of_fixed_model(mean_loss) * len(y)
    return result, truth_of_fixed_model(loss or mean_loss)


def cross_validated(model, draw, n, rng, n_folds=5):
    X, y, options = draw(rng, n)
    options |= {"scoring": MSE, "cv": n_folds, "random_state": 0}
    result = permview.importance(model, X, y, **options)
    splits, X = Folds(model, X, y, Options(**options), live=False).splits, np.asarray(X)
    fitted = (clone(model).fit(X[train], y[train]) for train, _ in splits)
    size = 50_000 // n_folds
    return result, np.mean([true_importances(each.predict, n=size) for each in fitted], axis=0)


CASES: dict[str, Callable[[np.random.Generator], Any]] = {
    **{f"independent, {n:,} rows": partial(one_split, independent, n) for n in (100, 1000)},
    "independent, sorted by y": partial(one_split, sorted_by_y, 1000),
    **{
        f"series, lag-1 correlation {memory}, {n:,} rows": partial(
            one_split, partial(series, memory, None), n
        )
        for memory, n in ((0.5, 1000), (0.9, 1000), (0.9, 200))
    },
    "series, shuffled under its dates": partial(one_split, shuffled_series, 500),
    "panel, in order": partial(one_split, partial(panel, "in order"), 100),
    **{
        f"panel, shuffled, shown by its {shown}": partial(one_split, partial(panel, shown), 100)
        for shown in ("index", "id column", "repeated columns")
    },
    "panel of 20, shown by its index": partial(one_split, partial(panel, "index"), 20),
    "100 clusters, passed": partial(one_split, clustered, 100),
    "series, Blocks(50)": partial(one_split, partial(series, 0.9, 50), 2000),
    "cv=5, forest": partial(cross_validated, MODELS["forest"], independent, 200),
    **{
        f"cv={k}, {n} rows": partial(
            cross_validated, MODELS["linear model"], independent, n, n_folds=k
        )
        for n in (50, 200)
        for k in (2, 3, 5, 10, 25)
    },
    "cv=5, panel": partial(cross_validated, MODELS["linear model"], partial(panel, "index"), 100),
    "cv=5, series": partial(
        cross_validated, MODELS["linear model"], partial(series, 0.9, None), 1000
    ),
    "custom mean, 150 rows": partial(one_split, independent, 150, loss=mean_loss),
    "custom mean, 1,000 rows": partial(one_split, independent, 1000, loss=mean_loss),
    "custom sum, 1,000 rows": partial(one_split, independent, 1000, loss=total_loss),
    "custom mean, series": partial(one_split, partial(series, 0.9, None), 1000, loss=mean_loss),
    "custom median, 1,000 rows": partial(one_split, independent, 1000, loss=median_loss),
    "custom mean, panel": partial(one_split, partial(panel, "index"), 50, loss=mean_loss),
    "scorer that reads X, 200 rows": partial(
        one_split, independent, 200, loss=mean_loss, reads_x=True
    ),
    "log-normal weights, σ = 3": partial(one_split, weighted, 1000),
    "custom mean, log-normal weights": partial(one_split, weighted, 1000, loss=weighted_loss),
}


class Study(NamedTuple):
    covered: np.ndarray
    """The share of runs, for each feature."""
    helps: np.ndarray
    widths: np.ndarray
    """The median, for each feature."""


def study(name, runs):
    rng, covered, helps, widths = np.random.default_rng(1), [], [], []
    for _ in range(runs):
        result, truth = CASES[name](rng=rng)
        frame = result.to_frame().sort_values("feature")
        low, high = frame[["low", "high"]].fillna(0).to_numpy().T  # "no effect" counts as [0, 0]
        covered.append((low <= truth) & (truth <= high))
        helps.append(frame.verdict == "helps")
        widths.append(high - low)
    return Study(np.mean(covered, 0), np.mean(helps, 0), np.median(widths, 0))


def false_helps(memory, runs):
    """The share of runs in which any of 12 useless features helps, or any set of them.

    They come in three correlated sets of four. The model uses them all.
    """
    rng, found = np.random.default_rng(5), []
    for _ in range(runs):
        z = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(599, 17)), axis=0)[99:]
        X = np.c_[z[:, 0], 0.9 * z[:, 1:4].repeat(4, axis=1) + 0.45 * z[:, 4:16]]
        X = pd.DataFrame(X, columns=list("abcdefghijklm"))
        result = permview.importance(
            lambda X: X.to_numpy() @ np.r_[1, np.full(12, 0.04)], X, X.a + z[:, 16]
        )
        singles, sets = result.to_frame(), result.together
        helping = [[name] for name in singles.feature[singles.verdict == "helps"]]
        helping += list(sets.features[sets.verdict == "helps"])
        found.append(any("a" not in names for names in helping))
    return np.mean(found)


def weak_feature_found(model, runs):
    """The share of runs in which the weak feature helps: with cv=5, and with one 80/20 split."""
    rng, found = np.random.default_rng(2), []
    for _ in range(runs):
        X, y, _ = independent(rng, 200)
        results = (
            permview.importance(model, X, y, cv=5),
            permview.importance(clone(model).fit(X[:160], y[:160]), X[160:], y[160:]),
        )
        found.append([each.to_frame().set_index("feature").verdict["x1"] for each in results])
    return np.mean(np.equal(found, "helps"), axis=0)


def other_model(X):
    return np.asarray(X) @ [1, 0, 0.1]


def twin_model(X):
    """As good as `fixed_model`, since the useless feature is symmetric."""
    return fixed_model(X * [1, 1, -1])


def true_score(predict, loss):
    X, y, _ = independent(np.random.default_rng(0), 400_000)
    return -loss(y, predict(X))


def two_models(draw, n, loss, rng):
    """Rows of `scores`, for a worse model and an equal one, with the true differences."""
    X, y, options = draw(rng, n)
    options["scoring"] = (
        MSE if loss is mean_loss else permview.Metric(loss, greater_is_better=False)
    )
    models = fixed_model, other_model, twin_model
    results = [permview.importance(m, X, y, n_repeats=1, **options) for m in models]
    return _scores(results), [_true_difference(loss), 0]


@cache
def _true_difference(loss):
    return true_score(other_model, loss) - true_score(fixed_model, loss)


def two_feature_sets(model, rng):
    """With cv=5: without the weak feature, and with a further useless one."""
    X, y, _ = independent(rng, 200)
    fresh, fresh_y, _ = independent(rng, 20_000)
    splits, results, truths = list(model_selection.KFold(5).split(X)), [], []
    for own in ([0, 1], [0], [0, 1, 2]):
        options = {"cv": splits, "scoring": MSE, "n_repeats": 1, "features": [0]}
        results.append(permview.importance(model, X[:, own], y, **options))
        fitted = (clone(model).fit(X[train][:, own], y[train]) for train, _ in splits)
        truths.append(-np.mean([mean_loss(fresh_y, m.predict(fresh[:, own])) for m in fitted]))
    return _scores(results), np.array(truths[1:]) - truths[0]


def _scores(results):
    comparison = permview.compare(*results)
    comparison.close()
    return comparison.scores()[1:]


COMPARISONS = {
    "compare, 200 rows": partial(two_models, independent, 200, mean_loss),
    "compare, panel": partial(two_models, partial(panel, "index"), 50, mean_loss),
    "compare, series": partial(two_models, partial(series, 0.9, None), 1000, mean_loss),
    "compare, log-normal weights": partial(two_models, weighted, 1000, mean_loss),
    "compare, custom median": partial(two_models, independent, 400, median_loss),
    "compare, cv=5, linear model": partial(two_feature_sets, MODELS["linear model"]),
}


def study_comparison(name, runs):
    """How often the paired interval covers, and how often a model is wrongly called better."""
    rng, covered, false = np.random.default_rng(3), [], []
    for _ in range(runs):
        scores, truth = COMPARISONS[name](rng)
        covered.append(scores.paired & (scores.low <= truth) & (truth <= scores.high))
        false.append((scores.verdict == "better") & (np.array(truth) <= 0))
    return np.mean(covered, axis=0), np.mean(false, axis=0)


def segments_called_different(runs, scale=1.0):
    """The share of runs with that finding. One segment of 4 has `scale` times the weak effect."""
    rng, found = np.random.default_rng(4), []
    for _ in range(runs):
        X, y, _ = independent(rng, 600)
        by = rng.choice(4, 600, p=[0.5, 0.3, 0.1, 0.1])
        y = y + (by == 1) * (scale - 1) * SLOPES[1] * X[:, 1]
        result = permview.importance(fixed_model, X, y, by=by)
        found.append("segments_differ" in [each.kind for each in result.findings])
    return np.mean(found)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    os.environ["TQDM_DISABLE"] = "1"
    runs, part = int(sys.argv[1]) if sys.argv[1:] else 400, "".join(sys.argv[2:])
    print("| Case | Covers strong, weak, useless | False `helps` | Widths |\n|---|---|---|---|")
    for name in (name for name in CASES if part in name):
        covered, helps, widths = study(name, runs)
        each = ", ".join(f"{share:.0%}" for share in covered)
        lengths = ", ".join(f"{width:.3g}" for width in widths)
        print(f"| {name} | {each} | {helps[2]:.1%} | {lengths} |", flush=True)
    print("\n| Case | Covers a worse model, an equal one | False `better` |\n|---|---|---|")
    for name in (name for name in COMPARISONS if part in name):
        covered, false = study_comparison(name, runs)
        print(f"| {name} | {covered[0]:.1%}, {covered[1]:.1%} | {false.max():.1%} |", flush=True)
    if part in "segments":
        same, other = (segments_called_different(runs, scale) for scale in (1, 4))
        print(f"\nSegments are said to differ in {same:.1%} if identical, and {other:.0%} if not.")
    if part in "power":
        with_cv, with_split = weak_feature_found(MODELS["linear model"], runs)
        print(
            f"\nThe weak feature helps in {with_cv:.0%} with cv=5, {with_split:.0%} with a split."
        )
    if part in "sets":
        alone, in_series = (false_helps(memory, runs) for memory in (0, 0.9))
        print(f"\nA useless feature or set helps in {alone:.1%}, or {in_series:.1%} of series.")
