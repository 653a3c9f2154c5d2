"""Short, seeded versions of benchmarks/verdicts.py. The limits allow for so few runs."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import permview
from benchmarks import verdicts

RUNS = {
    "20 clusters": 60,
    "100 clusters": 40,
    "1,000 clusters": 15,
    "series, lag-1 correlation 0.9, Blocks(50)": 30,
    "cv=5, linear model": 25,
    "cv=5, forest": 8,
    "cv=5, booster": 8,
    "custom sum, 1,000 rows": 30,
    "scorer that reads X, 200 rows": 20,
}


@pytest.mark.parametrize("case", RUNS)
def test_intervals_cover_and_useless_features_do_not_help(case):
    covered, helps, _ = verdicts.study(case, RUNS[case])
    assert covered.mean() >= 0.87
    assert helps[2] <= 0.13
    assert helps[0] >= 0.25  # intervals that are merely huge would pass the rest


def test_very_uneven_weights_are_told():
    assert verdicts.study("log-normal weights, σ = 3", 10).findings["uneven_weights"] >= 0.9


def test_cross_validation_finds_more_than_one_split():
    with_cv, with_split = verdicts.weak_feature_found(verdicts.MODELS["linear model"], 25)
    assert with_cv >= max(2 * with_split, 0.3)
    assert verdicts.breast_cancer_helps() >= 10


@pytest.mark.parametrize("n_repeats", ["auto", 40, 120])
def test_rows_that_get_much_worse_do_not_weaken_helps(n_repeats):
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    model = RandomForestClassifier(random_state=0).fit(X_train, y_train)
    options = {"scoring": "neg_log_loss", "groups": "correlated", "n_repeats": n_repeats}
    top = permview.importance(model, X_test, y_test, **options).to_frame().iloc[0]
    assert top.high > 2 * top.importance, "the case must have a heavy tail"
    assert top.verdict == "helps" and top.low > top.importance / 3


def test_rows_that_get_much_better_do_not_weaken_harms():
    X = np.random.default_rng(0).normal(size=(200, 2))
    X[:2, 0] = 9, -9
    row = permview.importance(lambda X: -X[:, 0], X, X[:, 0], scoring="r2").to_frame().iloc[-1]
    assert row.verdict == "harms" and row.high < 0


@pytest.mark.parametrize(
    ("case", "runs"), [("200 rows", 30), ("50 clusters", 30), ("cv=5, linear model", 12)]
)
def test_paired_intervals_cover(case, runs):
    covered, false = verdicts.study_comparison(f"compare, {case}", runs)
    assert covered.mean() >= 0.87 and false.max() <= 0.1


def test_only_segments_that_differ_are_said_to():
    assert verdicts.segments_called_different(25) <= 0.08
    assert verdicts.segments_called_different(8, scale=5) >= 0.5
