"""Each option against a naive loop or a closed form."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import mean_squared_error, r2_score, roc_auc_score
from sklearn.neighbors import KNeighborsRegressor

import permview
from tests import naive
from tests.samples import kinds, numbers

X, Y = numbers(n=200)
MODEL = LinearRegression().fit(X, Y)
MSE = "neg_mean_squared_error"


def test_a_linear_model_has_the_closed_form():
    result = permview.importance(MODEL, X, Y, scoring=MSE, n_repeats=2000)
    expected = 2 * MODEL.coef_**2 * X.var(axis=0)
    np.testing.assert_allclose(result.importances_mean, expected, rtol=0.01, atol=0.002)


def test_features_are_a_subset_of_the_whole_run_in_column_order():
    whole = permview.importance(MODEL, X, Y, n_repeats=3)
    part = permview.importance(MODEL, X, Y, n_repeats=3, features=["c", 0], feature_names="abcd")
    assert part.feature_names == ["a", "c"]
    np.testing.assert_allclose(part.importances, whole.importances[[0, 2]], atol=1e-12)


def test_groups_may_overlap_and_other_columns_stay_single():
    groups = {"first": ["x0", "x1"], "second": ["x1", 2]}
    result = permview.importance(MODEL, X, Y, n_repeats=3, groups=groups)
    assert result.feature_names == ["first", "second", "x3"]
    expected = naive.importances(lambda t: MODEL.score(t, Y), X, 3, features=[[0, 1], [1, 2], [3]])
    np.testing.assert_allclose(result.importances, expected, atol=1e-12)


def test_a_group_gets_one_shuffle():
    twins = X[:, [0, 0, 1]]
    result = permview.importance(
        lambda t: t[:, 0] - t[:, 1] + t[:, 2], twins, Y, groups={"twins": [0, 1]}
    )
    assert not np.nan_to_num(result.importances[0]).any()
    assert result.to_frame().set_index("feature").verdict["twins"] == "no effect"


def test_found_groups_equal_the_same_groups_spelled_out():
    level = np.digitize(X[:, 1], [-0.5, 0.5])
    frame = pd.get_dummies(
        pd.DataFrame(
            {"left": X[:, 0], "right": X[:, 0] + X[:, 2] / 50, "luck": X[:, 3], "band": level}
        ),
        columns=["band"],
    )
    model = LinearRegression().fit(frame, Y)
    for word, members in (("onehot", [3, 4, 5]), ("correlated", [0, 1])):
        found = permview.importance(model, frame, Y, groups=word, n_repeats=2)
        [expected] = naive.importances(lambda t: model.score(t, Y), frame, 2, features=[members])
        [(name, columns)] = found.groups.items()
        assert columns == list(map(str, frame.columns[members]))
        np.testing.assert_allclose(found.importances[found.feature_names.index(name)], expected)


@pytest.mark.parametrize("scoring", [MSE, "r2", "neg_root_mean_squared_error"])
def test_kinds(scoring):
    drop, relative, ratio = (
        permview.importance(MODEL, X, Y, scoring=scoring, n_repeats=3, kind=kind)
        for kind in ("difference", "relative", "ratio")
    )
    np.testing.assert_allclose(relative.importances, drop.importances / abs(drop.baseline))
    loss = (scoring == "r2") - drop.baseline
    np.testing.assert_allclose(ratio.importances, (loss + drop.importances) / loss)
    frame = ratio.to_frame()
    assert (frame.low < frame.importance).all() and (frame.importance < frame.high).all()
    assert list(frame.verdict) == ["helps", "helps", "negligible", "negligible"]


@pytest.mark.parametrize("engine", ["auto", "batched", "plain"])
@pytest.mark.parametrize("scoring", ["r2", "neg_root_mean_squared_error", "explained_variance"])
def test_a_constant_column_is_exactly_zero_in_samples(engine, scoring):
    table = np.column_stack([X, np.ones(200)])
    model = KNeighborsRegressor().fit(table, Y)
    options = {"max_samples": 50, "engine": engine, "scoring": scoring, "n_repeats": 3}
    result = permview.importance(model, table, Y, **options)
    assert not result.importances[-1].any()
    assert result.importances[0].all()


def test_a_sample_keeps_each_rows_weight_and_baseline():
    tagged, seen = np.column_stack([X, np.arange(200)]), []
    weights = np.random.default_rng(0).random(200) ** 3

    def model(table):
        seen.append(table.copy())
        return MODEL.predict(table[:, :4])

    options = {"max_samples": 0.25, "sample_weight": weights, "features": [0], "engine": "plain"}
    result = permview.importance(model, tagged, Y, n_repeats=3, **options)
    samples = [t for t in seen if len(t) == 50 and (t[:, 0] != X[t[:, 4].astype(int), 0]).any()]
    expected = []
    for table in samples:
        rows = table[:, 4].astype(int)
        scores = [MODEL.score(t[:, :4], Y[rows], weights[rows]) for t in (X[rows], table)]
        expected.append(scores[0] - scores[1])
    np.testing.assert_allclose(result.importances[0], expected)
    assert len({tuple(table[:, 4]) for table in samples}) == 3


def test_samples_keep_a_rare_class():
    rare = np.isin(np.arange(200), np.argsort(X[:, 0])[-2:])
    model = LogisticRegression().fit(X, rare)
    result = permview.importance(model, X, rare, scoring="roc_auc", max_samples=100, n_repeats=40)
    assert np.isfinite(result.importances).all()
    whole = naive.importances(lambda t: roc_auc_score(rare, model.decision_function(t)), X, 40)
    assert result.importances_mean[0] == pytest.approx(whole[0].mean(), abs=0.15)


def test_higher_confidence_widens_the_same_estimate():
    narrow, wide = (
        permview.importance(MODEL, X, Y, confidence=level).to_frame() for level in (0.8, 0.99)
    )
    assert (narrow.importance == wide.importance).all()
    assert (wide.low < narrow.low).all() and (narrow.high < wide.high).all()


def test_per_row_importances():
    weights = np.arange(200.0)
    options = {"n_repeats": 3, "per_row": True, "sample_weight": weights}
    result = permview.importance(MODEL, X, Y, scoring=[MSE, "r2"], **options)
    tables = [naive.shuffled(X, [1], rows) for rows in naive.donors(200, 3)]
    after = np.mean([(MODEL.predict(table) - Y) ** 2 for table in tables], axis=0)
    np.testing.assert_allclose(result.per_row["x1"], after - (MODEL.predict(X) - Y) ** 2, atol=1e-9)
    for each in (result, result["r2"]):
        means = np.average(each.per_row, axis=0, weights=weights)
        np.testing.assert_allclose(means, each.importances_mean)
    assert permview.importance(MODEL, X, Y).per_row is None


def test_a_prediction_that_depends_on_the_other_rows_gets_whole_tables():
    def model(table):
        return (table[:, 0] - table[:, 0].mean()) / (table[:, 0] * table[:, 1]).std()

    result = permview.importance(model, X, Y, scoring=MSE, n_repeats=3)
    expected = naive.importances(lambda t: -mean_squared_error(Y, model(t)), X, 3)
    np.testing.assert_allclose(result.importances, expected, atol=1e-12)
    assert "batch_dependent" in kinds(result)
    assert result.engine.startswith("plain")


def test_a_random_prediction_is_reported():
    rng = np.random.default_rng(0)
    *_, result = permview.stream(lambda t: t[:, 0] + rng.normal(size=len(t)), X, Y, n_repeats=3)
    assert "random_predict" in kinds(result)
    assert result.engine.startswith("plain")
    steady = permview.importance(lambda t: t[:, 0], X, Y)
    assert not {"random_predict", "batch_dependent"} & set(kinds(steady))


def test_a_model_that_takes_only_whole_tables():
    offsets = np.arange(200) / 200
    *_, result = permview.stream(lambda t: t[:, 0] + offsets, X, Y, n_repeats=3)
    expected = naive.importances(lambda t: r2_score(Y, t[:, 0] + offsets), X, 3)
    np.testing.assert_allclose(result.importances, expected, atol=1e-12)
