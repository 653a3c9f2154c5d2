"""`permview.weights` against eli5's own tables."""

import eli5
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from catboost import CatBoostClassifier
from sklearn import ensemble, linear_model, svm, tree
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from permview._adapters.weights import weights

X, y = load_iris(return_X_y=True)
NAMES = ["a", "b", "c", "d"]
WORDS = np.where(y == 1, "yes", "no")
LOGISTIC = {"max_iter": 500}
CASES = [
    (tree.DecisionTreeClassifier(), y),
    (tree.DecisionTreeRegressor(), y),
    (ensemble.RandomForestClassifier(10), y),
    (ensemble.RandomForestClassifier(30, max_samples=3), y),  # some trees are a single leaf
    (ensemble.ExtraTreesRegressor(10), y),
    (ensemble.GradientBoostingClassifier(n_estimators=5), y),
    (ensemble.GradientBoostingRegressor(n_estimators=5), y),
    (ensemble.AdaBoostClassifier(n_estimators=5), y),
    (linear_model.LogisticRegression(**LOGISTIC), y),
    (linear_model.LogisticRegression(**LOGISTIC), WORDS),
    (linear_model.RidgeClassifier(), y),
    (linear_model.Lasso(0.1), y),
    (linear_model.Ridge(fit_intercept=False), y),
    (linear_model.Ridge(), np.c_[y, y**2]),
    (svm.LinearSVC(), y),
    (svm.SVR(kernel="linear"), y),
    (OneVsRestClassifier(linear_model.LogisticRegression(**LOGISTIC)), WORDS),
    (xgboost.XGBClassifier(n_estimators=3, n_jobs=1), y),
    (lightgbm.LGBMRegressor(n_estimators=3, n_jobs=1, verbose=-1), y),
    (CatBoostClassifier(iterations=3, thread_count=1, verbose=0, allow_writing_files=False), y),
    (make_pipeline(StandardScaler(), SelectKBest(k=2), linear_model.Ridge()), y),
]


def assert_same_table(ours, theirs):
    assert list(ours.columns) == list(theirs.columns)
    np.testing.assert_allclose(ours["weight"], theirs["weight"], atol=1e-6)
    keys = [column for column in ("target", "feature") if column in ours]  # ties may swap
    ours, theirs = (frame.sort_values(keys, ignore_index=True) for frame in (ours, theirs))
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, atol=1e-6)


@pytest.mark.parametrize(("model", "target"), CASES, ids=lambda case: type(case).__name__)
def test_equals_eli5(model, target):
    model.fit(X, target)
    theirs = eli5.explain_weights_df(model, feature_names=NAMES, top=100)
    assert_same_table(weights(model, feature_names=NAMES), theirs)


def test_a_search_gives_its_best_model_with_the_frames_names():
    search = GridSearchCV(linear_model.Ridge(), {"alpha": [1, 10]}, cv=2)
    search.fit(pd.DataFrame(X, columns=NAMES), y)
    theirs = eli5.explain_weights_df(search.best_estimator_, feature_names=NAMES)
    assert_same_table(weights(search), theirs)


def test_a_text_pipeline_names_the_words():
    model = make_pipeline(CountVectorizer(), linear_model.LogisticRegression())
    model.fit(["good film", "bad film", "good good", "bad plot"], [1, 0, 1, 0])
    assert_same_table(weights(model), eli5.explain_weights_df(model))


@pytest.mark.parametrize(
    ("kind", "target"),
    [(xgboost.XGBClassifier, y), (xgboost.XGBRegressor, y), (xgboost.XGBRegressor, np.c_[y, y**2])],
)
def test_a_linear_boosters_weights_give_its_margins(kind, target):
    model = kind(booster="gblinear", n_jobs=1).fit(pd.DataFrame(X, columns=NAMES), target)
    table = weights(model).pivot(index="feature", columns="target", values="weight").fillna(0)
    margins = model.predict(X, output_margin=True, validate_features=False).reshape(len(X), -1)
    ours = X @ table.loc[NAMES].to_numpy() + table.loc["<BIAS>"].to_numpy()
    np.testing.assert_allclose(ours, margins, atol=1e-4)


def test_native_boosters():
    native = xgboost.train({"nthread": 1}, xgboost.DMatrix(X, y, feature_names=NAMES), 3)
    assert_same_table(weights(native), eli5.explain_weights_df(native))
    native = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(X, y), 3)
    assert_same_table(weights(native), eli5.explain_weights_df(native))


@pytest.mark.parametrize(
    "model",
    [ensemble.HistGradientBoostingClassifier(max_iter=2), svm.SVC(), svm.SVC(kernel="linear")],
)
def test_a_model_without_weights_is_refused(model):
    with pytest.raises(TypeError, match="no weights of its own"):
        weights(model.fit(X, y))


@pytest.mark.parametrize(
    "model", [ensemble.RandomForestClassifier(), linear_model.Ridge(), xgboost.XGBRegressor()]
)
def test_an_unfitted_model_is_refused(model):
    with pytest.raises(ValueError, match="not fitted"):
        weights(model)


def test_the_wrong_number_of_names_is_refused():
    with pytest.raises(ValueError, match="2 names, but the model has 4"):
        weights(linear_model.Ridge().fit(X, y), feature_names=["a", "b"])


def test_outputs_that_a_step_does_not_name_are_named_after_their_inputs():
    frame = pd.DataFrame({"size": X[:, 0], "kind": y})
    steps = [(FunctionTransformer(np.log), ["size"]), (OneHotEncoder(), ["kind"])]
    model = make_pipeline(make_column_transformer(*steps), linear_model.Ridge()).fit(frame, X[:, 1])
    found = weights(model).set_index("feature").weight
    assert list(found[["size", "kind[0]", "kind[1]", "kind[2]"]]) == list(model[-1].coef_)
