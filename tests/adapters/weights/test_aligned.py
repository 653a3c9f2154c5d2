"""Weights lined up with the input columns."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import RFE, SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)

from permview._adapters.data.features import Feature
from permview._adapters.weights import aligned_weights

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(200, 3)), columns=["a", "b", "c"])
y = X["b"] * 3 - X["c"] + rng.normal(size=200)


def align(model, frame=X, groups=None):
    columns = groups or [(at,) for at in range(frame.shape[1])]
    features = [Feature(str(each), each) for each in columns]
    return aligned_weights(model, list(frame.columns), frame.shape[1], features)


def forest():
    return RandomForestRegressor(5, random_state=0)


def test_a_group_adds_its_members_tree_by_tree():
    model = forest().fit(X, y)
    found = align(model, groups=[(0,), (1, 2)])
    trees = np.array([tree.feature_importances_ for tree in model.estimators_])
    own = model.feature_importances_
    np.testing.assert_allclose(found.values, [own[0], own[1:].sum()])
    np.testing.assert_allclose(found.spread, [trees[:, 0].std(), trees[:, 1:].sum(axis=1).std()])


def test_boosting_has_no_spread():
    model = GradientBoostingRegressor(n_estimators=3).fit(X, y)
    assert align(model).spread is None
    np.testing.assert_allclose(align(model).values, model.feature_importances_)


def test_coefficients_keep_their_sign_until_several_are_gathered():
    model = Ridge().fit(X, y)
    np.testing.assert_allclose(align(model).values, model.coef_)
    np.testing.assert_allclose(align(model, groups=[(1, 2)]).values, abs(model.coef_[1:]).sum())
    model = LogisticRegression().fit(X, pd.qcut(y, 3, labels=False))
    np.testing.assert_allclose(align(model).values, abs(model.coef_).mean(axis=0))


def test_dummies_and_words_gather_under_their_column_whatever_their_names():
    frame = pd.DataFrame(
        {
            "a": rng.choice(["b_x", "b_y", "z"], 200),  # its dummies are called a_b_x and a_b_y
            "a_b": rng.choice(["x", "y"], 200),
            "unused": 0,
            "text": rng.choice(["red fox", "red hen"], 200),
            "number": X["b"].where(X["a"] < 1),
        }
    )
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), ["number"]),
        (OneHotEncoder(), ["a", "a_b"]),
        (CountVectorizer(), "text"),
    )
    model = make_pipeline(columns, forest()).fit(frame, y)
    own = model[-1].feature_importances_
    expected = np.array([own[2:5].sum(), own[5:7].sum(), 0, own[7:].sum(), own[:2].sum()])
    np.testing.assert_allclose(align(model, frame).values, expected)
    np.testing.assert_allclose(align(model, frame.iloc[:, ::-1]).values, expected[::-1])


@pytest.mark.parametrize(
    "selection",
    [
        ["b", "c"],
        [1, -1],
        slice("b", "c"),
        slice(1, None),
        [False, True, True],
        make_column_selector("b|c"),
    ],
)
def test_every_way_to_select_columns(selection):
    columns = make_column_transformer((StandardScaler(), selection), remainder="passthrough")
    model = make_pipeline(columns, Ridge()).fit(X, y)
    np.testing.assert_allclose(align(model).values, model[-1].coef_[[2, 0, 1]])


def test_dropped_and_empty_selections_stay_out_of_the_remainder():
    branches = ("drop", ["a"]), (StandardScaler(), [])
    columns = make_column_transformer(*branches, remainder="passthrough")
    model = make_pipeline(columns, Ridge()).fit(X, y)
    np.testing.assert_allclose(align(model).values, [0, *model[-1].coef_])


def test_selectors_unions_and_searches():
    model = make_pipeline(FunctionTransformer(np.tanh), SelectKBest(f_regression, k=2), Ridge())
    search = GridSearchCV(model, {"ridge__alpha": [1, 2]}).fit(X, y)
    np.testing.assert_allclose(align(search).values, [0, *search.best_estimator_[-1].coef_])
    model = RFE(Ridge(), n_features_to_select=2).fit(X, y)
    np.testing.assert_allclose(align(model).values, [0, *model.estimator_.coef_])
    model = make_pipeline(make_union(StandardScaler(), "passthrough"), forest()).fit(X, y)
    own = model[-1].feature_importances_
    np.testing.assert_allclose(align(model).values, own[:3] + own[3:])


@pytest.mark.parametrize(
    "step", [PCA(3), PolynomialFeatures(), FunctionTransformer(lambda X: X.iloc[:, ::-1])]
)
def test_mixed_or_unknown_outputs_give_a_note(step):
    found = align(make_pipeline(step, Ridge()).fit(X, y))
    assert found.values is None
    assert "cannot be traced" in found.note


def test_a_mixture_inside_one_group_belongs_to_it():
    columns = make_column_transformer((PCA(1), ["b", "c"]), remainder="passthrough")
    model = make_pipeline(columns, Ridge()).fit(X, y)
    np.testing.assert_allclose(align(model, groups=[(0,), (1, 2)]).values, model[-1].coef_[::-1])


@pytest.mark.parametrize("model", [HistGradientBoostingRegressor(max_iter=2).fit(X, y), np.sum])
def test_no_weights_give_a_note(model):
    assert align(model).values is None
    assert "no weights" in align(model).note


def test_catboost_finds_its_columns_by_name():
    model = CatBoostRegressor(5, thread_count=1, verbose=0, allow_writing_files=False)
    fitted = align(model.fit(X, y)).values
    moved = align(model, X.assign(extra=0)[["c", "extra", "a", "b"]]).values
    np.testing.assert_array_equal(moved, [fitted[2], 0, fitted[0], fitted[1]])
    np.testing.assert_array_equal(align(model.fit(X.to_numpy(), y)).values, fitted)
