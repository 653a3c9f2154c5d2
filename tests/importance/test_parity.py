"""The same numbers as scikit-learn, across models, containers and metrics."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import ensemble, linear_model, metrics, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import permview
from tests.samples import assert_like_sklearn, mixed, numbers

CAT = {"iterations": 10, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
LGB = {"n_estimators": 10, "min_child_samples": 5, "verbose": -1, "n_jobs": 1}
XGB = {"n_estimators": 10, "n_jobs": 1}


class WeightedScore(linear_model.Ridge):
    def score(self, X, y, sample_weight=None):
        return -np.average(np.abs(self.predict(X) - y) ** 3, weights=sample_weight)


def logistic():
    return linear_model.LogisticRegression()


def forest():
    return ensemble.RandomForestClassifier(8, random_state=0)


MODELS = {
    "ols": ("regression", linear_model.LinearRegression),
    "ridge of two targets": ("targets", linear_model.Ridge),
    "poisson, scored by deviance": ("positive", linear_model.PoissonRegressor),
    "own score method": ("regression", WeightedScore),
    "k-NN regressor": ("regression", KNeighborsRegressor),
    "svr": ("regression", svm.SVR),
    "tree regressor": ("regression", lambda: tree.DecisionTreeRegressor(random_state=0)),
    "boosting": ("regression", lambda: ensemble.GradientBoostingRegressor(n_estimators=10)),
    "one model per target": ("targets", lambda: MultiOutputRegressor(svm.SVR())),
    "transformed target": (
        "positive",
        lambda: TransformedTargetRegressor(svm.SVR(), func=np.log, inverse_func=np.exp),
    ),
    "pca pipeline": ("regression", lambda: make_pipeline(PCA(3), linear_model.Ridge())),
    "search by MAE": (
        "regression",
        lambda: GridSearchCV(
            linear_model.Ridge(), {"alpha": [1, 10]}, scoring="neg_mean_absolute_error", cv=2
        ),
    ),
    "search by two metrics": (
        "binary",
        lambda: GridSearchCV(logistic(), {"C": [1]}, scoring=["f1", "roc_auc"], refit="roc_auc"),
    ),
    "logistic": ("multiclass", logistic),
    "svc": ("multiclass", svm.SVC),
    "naive bayes": ("binary", GaussianNB),
    "forest": ("multiclass", forest),
    "forest of several labels": ("multilabel", forest),
    "histogram boosting": ("binary", lambda: ensemble.HistGradientBoostingClassifier(max_iter=9)),
    "calibrated": ("binary", lambda: CalibratedClassifierCV(svm.LinearSVC(), cv=2)),
    "voting": ("binary", lambda: ensemble.VotingClassifier([("a", logistic()), ("b", forest())])),
    "one against the rest": ("multiclass", lambda: OneVsRestClassifier(logistic())),
    "selector": ("binary", lambda: RFE(logistic())),
    "k-means": ("binary", lambda: KMeans(3, random_state=0)),
    "xgboost": ("multiclass", lambda: xgboost.XGBClassifier(**XGB)),
    "xgboost regressor": ("regression", lambda: xgboost.XGBRegressor(**XGB)),
    "lightgbm": ("binary", lambda: lightgbm.LGBMClassifier(**LGB)),
    "catboost": ("multiclass", lambda: catboost.CatBoostClassifier(**CAT)),
    "catboost regressor": ("regression", lambda: catboost.CatBoostRegressor(**CAT)),
}


def fitted(make, task, frame=False, seed=0):
    X, y = numbers(task, n=240, seed=seed)
    X = pd.DataFrame(X, columns=list("abcd")) if frame else X
    return make().fit(X[:120], y[:120]), X[120:], y[120:]


@pytest.mark.parametrize("frame", [False, True], ids=["array", "frame"])
@pytest.mark.parametrize("name", MODELS)
def test_each_model_under_its_own_score(name, frame):
    task, make = MODELS[name]
    model, X, y = fitted(make, task, frame)
    result = assert_like_sklearn(model, X, y, atol=1e-6 if "xgboost" in name else 1e-9)
    assert result.baseline == pytest.approx(model.score(X, y))


def test_a_frozen_estimator():
    model, X, y = fitted(logistic, "binary")
    assert_like_sklearn(FrozenEstimator(model), X, y)


def encoded(model):
    steps = make_column_transformer(
        (OneHotEncoder(), ["colour", "town"]),
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), ["size", "gappy"]),
    )
    return make_pipeline(steps, model)


NATIVE = {
    "one-hot and logistic": lambda: encoded(logistic()),
    "one-hot and forest": lambda: encoded(forest()),
    "histogram boosting": lambda: ensemble.HistGradientBoostingClassifier(
        max_iter=9, categorical_features="from_dtype"
    ),
    "xgboost": lambda: xgboost.XGBClassifier(enable_categorical=True, **XGB),
    "lightgbm": lambda: lightgbm.LGBMClassifier(min_data_per_group=5, **LGB),
    "catboost": lambda: catboost.CatBoostClassifier(cat_features=["colour", "town"], **CAT),
}


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc", "neg_log_loss"])
@pytest.mark.parametrize("name", NATIVE)
def test_categories_and_missing_values(name, scoring):
    X, y = mixed(300)
    X = X.astype({"town": "category"})
    model = NATIVE[name]().fit(X[:200], y[:200])
    assert_like_sklearn(model, X[200:], y[200:], scoring=scoring, atol=1e-6)


def scorer_works(name, model, X, y, **weights):
    try:
        return np.isfinite(metrics.get_scorer(name)(model, X, y, **weights))
    except (ValueError, TypeError, AttributeError):
        return False


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", metrics.get_scorer_names())
def test_every_scorer_wherever_sklearn_accepts_it(name):
    weights = np.random.default_rng(0).integers(0, 4, 120).astype(float)
    regression = any(word in name for word in ("error", "deviance", "r2", "variance"))
    tasks = ["positive", "targets"] if regression else ["binary", "multiclass", "multilabel"]
    compared = 0
    for task in tasks:
        make = KNeighborsRegressor if regression else KNeighborsClassifier
        model, X, y = fitted(make, task)
        for given_weights in ({}, {"sample_weight": weights}):
            if scorer_works(name, model, X, y, **given_weights):
                options = {"scoring": name, "n_repeats": 1, **given_weights}
                theirs = permutation_importance(model, X, y, random_state=0, **options)
                if np.isfinite(theirs.importances[:1]).all():
                    ours = permview.importance(model, X, y, features=[0], **options)
                    np.testing.assert_allclose(ours.importances, theirs.importances[:1], atol=1e-9)
                    compared += 1
    assert compared


SCORERS = {
    "regression": ["r2", "neg_mean_squared_error", "neg_root_mean_squared_error"],
    "binary": ["accuracy", "f1", "roc_auc", "average_precision", "neg_brier_score"],
    "multiclass": ["balanced_accuracy", "precision_macro", "roc_auc_ovr", "neg_log_loss"],
}


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_any_seed_model_scorer_and_engine(data):
    task = data.draw(st.sampled_from(list(SCORERS)))
    makers = [logistic, forest, GaussianNB]
    if task == "regression":
        makers = [linear_model.Ridge, KNeighborsRegressor, tree.ExtraTreeRegressor]
    model, X, y = fitted(
        data.draw(st.sampled_from(makers)), task, seed=data.draw(st.integers(0, 99))
    )
    weights = np.random.default_rng(0).random(len(y))
    assert_like_sklearn(
        model,
        X,
        y,
        scoring=data.draw(st.sampled_from(SCORERS[task])),
        random_state=data.draw(st.integers(0, 2**32 - 1)),
        n_repeats=data.draw(st.integers(1, 4)),
        sample_weight=data.draw(st.sampled_from([None, weights])),
        engine=data.draw(st.sampled_from(["auto", "batched", "plain"])),
    )


def test_a_random_state_object_is_used_as_sklearn_uses_it():
    model, X, y = fitted(logistic, "binary")
    ours, theirs = np.random.RandomState(5), np.random.RandomState(5)
    for _ in range(2):
        np.testing.assert_allclose(
            permview.importance(
                model, X, y, scoring=None, n_repeats=2, random_state=ours
            ).importances,
            permutation_importance(model, X, y, n_repeats=2, random_state=theirs).importances,
            atol=1e-12,
        )
