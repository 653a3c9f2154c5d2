"""Coverage and false verdicts for clustered rows, series, cross-validation, custom scorers,
comparisons and segments.

    python -m benchmarks.verdicts [runs] [part of a case's name]

Each case has a strong, a weak and a useless feature. The useless one has nothing to do with y, but
the model uses it. The truth comes from a plain loop over 100,000 fresh rows, or 20,000 for each
fold's model. tests/stats/test_coverage.py runs short versions.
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
from sklearn import datasets, ensemble, linear_model, model_selection
from sklearn.base import clone

import permview

SLOPES = np.array([1, 0.25, 0])
MSE = "neg_mean_squared_error"
MODELS = {
    "linear model": linear_model.LinearRegression(),
    "forest": ensemble.RandomForestRegressor(15, min_samples_leaf=3, random_state=0),
    "booster": ensemble.GradientBoostingRegressor(
        n_estimators=20, learning_rate=0.2, random_state=0
    ),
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


def series(memory, size, rng, n):
    values = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(n + 99, 4)), axis=0)
    X = values[99:, :3]
    return X, X @ SLOPES + values[99:, 3], {"shuffle": permview.Blocks(size)}


def weighted(rng, n):
    return *independent(rng, n)[:2], {"sample_weight": rng.lognormal(0, 3, n)}


def fixed_model(X):
    return X @ [1, 0.25, 0.15] + 0.1 * np.sin(3 * X[:, 0])


def mean_loss(y, predicted):
    return np.mean((y - predicted) ** 2)


def total_loss(y, predicted):
    return np.sum((y - predicted) ** 2)


def median_loss(y, predicted):
    return np.median(np.abs(y - predicted))


def true_importances(predict, loss=mean_loss, n=100_000):
    X, y, _ = independent(np.random.default_rng(0), n)
    shuffled = (np.where(np.arange(3) == at, np.roll(X, 1, axis=0), X) for at in range(3))
    return np.array([loss(y, predict(each)) for each in shuffled]) - loss(y, predict(X))


@cache
def truth_of_fixed_model(loss):
    return true_importances(fixed_model, loss, 1_000_000)


def one_split(draw, n, rng, loss=None, reads_x=False):
    X, y, options = draw(rng, n)
    scoring = permview.Metric(loss, greater_is_better=False) if loss else MSE
    if reads_x:
        scoring = lambda model, X, y: -loss(y, model(X.clip(-9, 9)))  # noqa: E731
    result = permview.importance(fixed_model, X, y, scoring=scoring, n_repeats=10, **options)
    if loss is total_loss:
        return result, truth_of_fixed_model(mean_loss) * len(y)
    return result, truth_of_fixed_model(loss or mean_loss)


def cross_validated(model, draw, n, rng, n_folds=5):
    X, y, options = draw(rng, n)
    kind = model_selection.GroupKFold if options else model_selection.KFold
    splits = list(kind(n_folds, shuffle=True, random_state=0).split(X, y, options.get("clusters")))
    result = permview.importance(model, X, y, scoring=MSE, cv=splits, n_repeats=10, **options)
    fitted = (clone(model).fit(X[train], y[train]) for train, _ in splits)
    size = 100_000 // max(n_folds, 5)
    return result, np.mean([true_importances(each.predict, n=size) for each in fitted], axis=0)


CASES: dict[str, Callable[[np.random.Generator], Any]] = {
    **{f"{n:,} clusters": partial(one_split, clustered, n) for n in (20, 100, 1000)},
    "series, lag-1 correlation 0.5, Blocks(10)": partial(one_split, partial(series, 0.5, 10), 1000),
    "series, lag-1 correlation 0.9, Blocks(50)": partial(one_split, partial(series, 0.9, 50), 2000),
    **{f"cv=5, {n}": partial(cross_validated, m, independent, 200) for n, m in MODELS.items()},
    **{
        f"cv={k}, {n} rows": partial(
            cross_validated, MODELS["linear model"], independent, n, n_folds=k
        )
        for n in (50, 200)
        for k in (2, 3, 10, 25)
    },
    "cv=5, linear model, 100 clusters": partial(
        cross_validated, MODELS["linear model"], clustered, 100
    ),
    "custom mean, 150 rows": partial(one_split, independent, 150, loss=mean_loss),
    "custom mean, 1,000 rows": partial(one_split, independent, 1000, loss=mean_loss),
    "custom sum, 1,000 rows": partial(one_split, independent, 1000, loss=total_loss),
    "custom median, 1,000 rows": partial(one_split, independent, 1000, loss=median_loss),
    "custom mean, 50 clusters": partial(one_split, clustered, 50, loss=mean_loss),
    "scorer that reads X, 200 rows": partial(
        one_split, independent, 200, loss=mean_loss, reads_x=True
    ),
    "log-normal weights, σ = 3": partial(one_split, weighted, 1000),
}


class Study(NamedTuple):
    covered: np.ndarray
    """The share of runs, for each feature."""
    helps: np.ndarray
    findings: pd.Series
    """The share of runs, for each kind."""


def study(name, runs):
    rng, covered, helps, findings = np.random.default_rng(1), [], [], []
    for _ in range(runs):
        result, truth = CASES[name](rng=rng)
        frame = result.to_frame().sort_values("feature")
        low, high = frame[["low", "high"]].fillna(0).to_numpy().T  # "no effect" counts as [0, 0]
        covered.append((low <= truth) & (truth <= high))
        helps.append(frame.verdict == "helps")
        findings += {each.kind for each in result.findings}
    return Study(np.mean(covered, 0), np.mean(helps, 0), pd.Series(findings).value_counts() / runs)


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


def breast_cancer_helps(seed=0):
    X, y = datasets.load_breast_cancer(return_X_y=True, as_frame=True)
    forest = ensemble.RandomForestClassifier(random_state=seed)
    result = permview.importance(forest, X, y, cv=5, scoring="neg_brier_score", random_state=seed)
    return int((result.to_frame().verdict == "helps").sum())


def other_model(X):
    return X @ [1, 0, 0.1]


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
    results = [permview.importance(m, X, y, n_repeats=1, features=[0], **options) for m in models]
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
    "compare, 50 clusters": partial(two_models, clustered, 50, mean_loss),
    "compare, custom median": partial(two_models, independent, 400, median_loss),
    "compare, cv=5, linear model": partial(two_feature_sets, MODELS["linear model"]),
    "compare, cv=5, forest": partial(two_feature_sets, MODELS["forest"]),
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
        result = permview.importance(fixed_model, X, y, by=by, n_repeats=10)
        found.append("segments_differ" in [each.kind for each in result.findings])
    return np.mean(found)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    os.environ["TQDM_DISABLE"] = "1"
    runs, part = int(sys.argv[1]) if sys.argv[1:] else 400, "".join(sys.argv[2:])
    print("| Case | Covers strong, weak, useless | All | False `helps` |\n|---|---|---|---|")
    for name in (name for name in CASES if part in name):
        covered, helps, findings = study(name, runs)
        each = ", ".join(f"{share:.0%}" for share in covered)
        print(f"| {name} | {each} | {covered.mean():.1%} | {helps[2]:.1%} |", flush=True)
        print(findings.round(2).to_dict(), file=sys.stderr)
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
        print("Breast cancer features that help, by seed:", *map(breast_cancer_helps, range(3)))
