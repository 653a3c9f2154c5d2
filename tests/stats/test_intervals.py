"""Intervals, verdicts and the stopping rule, by seeded simulation."""

import numpy as np
import pytest
from scipy import stats

import permview
from permview._stats import units
from tests.samples import numbers

SLOPES = np.array([2, 0.4, 0.15, 0])
"""The model's. The truth has no use for the third column, and the model none for the last."""
TRUTH = np.array([2, 0.4, 0, 0])
MSE = "neg_mean_squared_error"


def model(table):
    return table @ SLOPES


def draw(rng, n):
    X = rng.normal(size=(n, 4))
    return X, X @ TRUTH + rng.normal(size=n)


@pytest.mark.parametrize("n_repeats", [2, "auto"])
def test_95_percent_intervals_cover_a_strong_a_weak_and_a_useless_feature(n_repeats):
    rng, covered = np.random.default_rng(0), []
    true = (2 * SLOPES * TRUTH)[:3]  # the rise in squared error, for independent standard normals
    for seed in range(300):
        options = {"scoring": MSE, "n_repeats": n_repeats, "random_state": seed}
        result = permview.importance(model, *draw(rng, 150), features=[0, 1, 2], **options)
        frame = result.to_frame().sort_values("feature")
        covered.append((frame.low <= true) & (true <= frame.high))
    coverage = np.mean(covered, axis=0)
    assert ((coverage >= 0.92) & (coverage <= 0.99)).all(), coverage


def test_noise_features_are_rarely_called_anything():
    rng, slopes, alarms = np.random.default_rng(1), np.r_[2, np.full(30, 0.05)], []
    for _ in range(40):
        X = rng.normal(size=(150, 31))
        y = 2 * X[:, 0] + rng.normal(size=150)
        frame = permview.importance(lambda t: t @ slopes, X, y, n_repeats=5).to_frame()
        assert frame.verdict[0] == "helps"
        alarms.append(frame.verdict[1:].isin(["helps", "harms"]).any())
    assert np.mean(alarms) <= 0.1


def test_each_verdict():
    X, y = draw(np.random.default_rng(0), 300)
    results = list(permview.stream(lambda t: t @ [2, -1, 0.1, 0], X, y))
    assert {verdict for each in results[:-1] for verdict in each.to_frame().verdict} == {"pending"}
    frame = results[-1].to_frame().set_index("feature").sort_index()
    assert list(frame.verdict) == ["helps", "harms", "negligible", "no effect"]
    assert frame.loc["x3", ["low", "high", "p_value"]].isna().all()


def test_an_interval_touches_zero_at_its_p_value():
    X, y = draw(np.random.default_rng(3), 60)
    p_value = permview.importance(model, X, y, features=[1]).to_frame().p_value[0]
    at_p = permview.importance(model, X, y, features=[1], confidence=1 - p_value).to_frame()
    assert at_p.low[0] == pytest.approx(0, abs=1e-6)


def test_under_ten_rows_the_interval_is_a_t_interval_over_shuffles():
    X, y = draw(np.random.default_rng(0), 8)
    result = permview.importance(model, X, y, features=[0], n_repeats=6)
    [row] = result.to_frame().itertuples()
    assert row.interval == "shuffles"
    expected = stats.ttest_1samp(result.importances[0], 0)
    assert (row.low, row.high) == pytest.approx(tuple(expected.confidence_interval()))
    assert np.isnan(row.p_value) and row.verdict == "unclear"


def test_auto_is_a_prefix_of_a_long_run_and_stops_where_the_rule_says():
    X, y = numbers("binary", n=2000, width=8)

    def rule(table):
        return table @ [2, 0.7, 0.1, 0.05, 0.02, 0.01, 0.003, 0]

    auto = permview.importance(rule, X, y, scoring="accuracy")
    long = permview.importance(rule, X, y, scoring="accuracy", n_repeats=100)
    counts = np.isfinite(auto.importances).sum(axis=1)
    assert counts.min() == 3 < counts.max() <= 100
    for ours, theirs, count in zip(auto.importances, long.importances, counts, strict=True):
        np.testing.assert_allclose(ours[:count], theirs[:count], atol=1e-12)
    # The long run tells each feature's true noise. The rule estimates it, so it may be a bit over.
    frame = auto.to_frame().sort_values("feature")
    noise, se = long.importances.std(axis=1) / np.sqrt(counts), (frame.high - frame.low) / 2 / 1.96
    assert (noise <= 1.5 * np.fmax(0.4 * se, 0.02 * frame.importance.max())).all()
    assert counts.mean() < 5


def test_sums_over_random_sets_of_rows_give_the_same_error(monkeypatch):
    X, y = numbers(n=4000)
    X, y = X[np.argsort(y)], np.sort(y)  # sets in order would each be a cross-section

    def errors():
        return permview.importance(lambda X: X[:, :2] @ [2, 1], X, y, n_repeats=5)._record.first.se

    by_row = errors()
    monkeypatch.setattr(units, "MOST_SUMS", 3999)
    by_set = errors()
    assert by_set[0] != by_row[0]
    np.testing.assert_allclose(by_set, by_row, rtol=0.1)
