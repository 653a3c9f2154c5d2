"""Each method against a naive loop, a closed form or a peer."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import permview
from permview import DropColumn, Multipass, Shapley
from tests import naive
from tests.samples import mixed, numbers

X, Y = numbers(n=240, width=5)
X[:, 4] = X[:, 0] + X[:, 4] / 2
TRAIN, (X, Y) = (X[:120], Y[:120]), (X[120:], Y[120:])
FOREST = RandomForestRegressor(10, max_features=2, random_state=0).fit(*TRAIN)


def drops(columns, n_repeats, model=FOREST):
    return naive.importances(lambda t: model.score(t, Y), X, n_repeats, features=[columns])[0]


@pytest.mark.parametrize("steps", [None, 2])
def test_multipass_equals_a_naive_loop(steps):
    taken, expected = [], {}
    for _ in range(steps or 5):
        rest = [column for column in range(5) if column not in taken]
        expected |= {column: drops([*taken, column], 3) - drops(taken, 3) for column in rest}
        taken.append(max(rest, key=lambda column: expected[column].mean()))
    result = permview.importance(FOREST, X, Y, method=Multipass(steps), n_repeats=3)
    np.testing.assert_allclose(result.importances, list(expected.values()), atol=1e-12)
    assert list(result.to_frame().feature[: len(taken)]) == [f"x{column}" for column in taken]


def test_shapley_gives_xor_a_quarter_each():
    gates = np.random.default_rng(0).integers(2, size=(2000, 3))
    xor = gates[:, 0] ^ gates[:, 1]
    result = permview.importance(
        DecisionTreeClassifier().fit(gates, xor), gates, xor, scoring=None, method=Shapley()
    )
    np.testing.assert_allclose(result.importances_mean, [0.25, 0.25, 0], atol=0.01)
    assert result.to_frame().verdict.tolist() == ["helps", "helps", "no effect"]


def test_shapley_adds_up_in_every_repeat_and_nears_the_average_over_all_orders():
    result = permview.importance(FOREST, X, Y, method=Shapley(), n_repeats=40, features=[0, 1, 4])
    np.testing.assert_allclose(result.importances.sum(axis=0), drops([0, 1, 4], 40), atol=1e-12)
    worth = {(): 0.0}
    shares = dict.fromkeys([0, 1, 4], 0.0)
    for order in permutations(shares):
        for place, column in enumerate(order):
            before, after = tuple(sorted(order[:place])), tuple(sorted(order[: place + 1]))
            if after not in worth:
                worth[after] = drops(after, 40).mean()
            shares[column] += (worth[after] - worth[before]) / 6
    np.testing.assert_allclose(result.importances_mean, list(shares.values()), atol=0.02)


def test_per_row_shapley_values_agree_with_shap():
    import shap

    rows = X[:40]
    options = {"method": Shapley(), "scoring": "prediction", "per_row": True, "n_repeats": 30}
    ours = permview.importance(FOREST, rows, **options)
    predicted = FOREST.predict(rows)
    np.testing.assert_allclose(ours.per_row.sum(axis=1), predicted - predicted.mean(), atol=1e-9)
    theirs = shap.PermutationExplainer(FOREST.predict, rows, seed=0)(
        rows, max_evals=330, silent=True
    )
    np.testing.assert_allclose(ours.per_row, theirs.values, atol=predicted.std() / 15)
    np.testing.assert_allclose(ours.importances_mean, np.abs(theirs.values).mean(axis=0), atol=0.01)


@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
def test_drop_column_equals_a_naive_loop(container):
    def score(kept):
        return clone(FOREST).fit(TRAIN[0][:, kept], TRAIN[1]).score(X[:, kept], Y)

    method = DropColumn(container(TRAIN[0]), TRAIN[1])
    result = permview.importance(FOREST, container(X), Y, method=method, groups={"twins": [0, 4]})
    kept = ([1, 2, 3], [0, 2, 3, 4], [0, 1, 3, 4], [0, 1, 2, 4])
    expected = [[FOREST.score(X, Y) - score(columns)] for columns in kept]
    np.testing.assert_allclose(result.importances, expected, atol=1e-12)
    best = result.to_frame().iloc[0]
    assert (best.feature, best.verdict, best.interval) == ("twins", "helps", "rows")


def test_drop_column_through_a_pipeline_that_names_its_columns():
    table, y = mixed(300)
    table = table[["size", "colour", "town"]]

    def score(kept):
        words = [name for name in kept if name != "size"]
        steps = make_column_transformer((OneHotEncoder(), words), remainder="passthrough")
        model = make_pipeline(steps, LogisticRegression(tol=1e-10)).fit(table[kept][:200], y[:200])
        return model, roc_auc_score(y[200:], model.decision_function(table[kept][200:]))

    model, whole = score(list(table))
    method = DropColumn(table[:200], y[:200])
    result = permview.importance(model, table[200:], y[200:], method=method, scoring="roc_auc")
    expected = [whole - score([other for other in table if other != name])[1] for name in table]
    np.testing.assert_allclose(result.importances_mean, expected, atol=1e-9)
    assert result.engine.endswith("left out")


def test_drop_column_refits_catboost_although_it_cannot_be_cloned():
    table, y = mixed(300)
    table = table[["size", "colour"]].astype({"colour": str})

    def fit(rows):
        quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
        return CatBoostRegressor(10, cat_features=["colour"], **quiet).fit(rows[:200], y[:200])

    model, flat = fit(table), table.assign(size=0.0)
    result = permview.importance(
        model, table[200:], y[200:], method=DropColumn(table[:200], y[:200])
    )
    expected = model.score(table[200:], y[200:]) - fit(flat).score(flat[200:], y[200:])
    assert result.importances_mean[0] == pytest.approx(expected)


@pytest.mark.parametrize("select", ["forward", "backward"])
def test_selection_equals_sklearns_selector(select):
    model = KNeighborsRegressor().fit(*TRAIN)
    result = permview.importance(model, X, Y, method=DropColumn(*TRAIN, select=select))
    both, split = (np.vstack([TRAIN[0], X]), np.r_[TRAIN[1], Y]), [np.split(np.arange(240), 2)]
    for size in range(1, 5):
        selector = SequentialFeatureSelector(
            model, n_features_to_select=size, direction=select, cv=split
        )
        assert set(result.to_frame().feature[:size]) == set(
            selector.fit(*both).get_feature_names_out()
        )
    guess = 1 - np.mean((Y - TRAIN[1].mean()) ** 2) / Y.var()
    assert result.importances.sum() == pytest.approx(model.score(X, Y) - guess)


def test_dropping_a_twin_costs_little_where_shuffling_it_costs_much():
    twins = X[:, [0, 0, 1]] + np.random.default_rng(0).normal(size=(120, 3)) / 100
    model = LinearRegression().fit(twins, Y)
    dropped = permview.importance(model, twins, Y, method=DropColumn(twins, Y))
    assert (
        dropped.importances_mean[0]
        < 0.02
        < permview.importance(model, twins, Y).importances_mean[0]
    )
