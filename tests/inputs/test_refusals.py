"""Bad input gets an error in the calling cell that names the cause."""

import threading

import catboost
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import permview
from permview import Blocks, Conditional, DropColumn, Metric, Multipass, Shapley, Within
from tests.samples import numbers

VALUES, Y = numbers("binary")
X = pd.DataFrame(VALUES, columns=["height", "weight", "age", "luck"])
MODEL = LogisticRegression().fit(X, Y)
THREE = numbers("multiclass")[1]
RARE = np.isin(np.arange(120), [3, 50]).astype(int)


def perfect(table):
    return table.height.to_numpy()


CASES = [
    ({"model": LogisticRegression}, "the class LogisticRegression"),
    ({"model": X}, r"\(model, X, y\)"),
    ({"model": lambda table: np.zeros(3)}, "one prediction for each of X's 120 rows"),
    ({"model": lambda table: np.full(len(table), np.nan)}, "NaN for 120 of 120"),
    ({"model": lambda table: np.round(table.age), "y": THREE}, "Pass scoring="),
    ({"X": X[:0], "y": Y[:0]}, "0 x 4.*at least 2 rows"),
    ({"X": X[:1], "y": Y[:1]}, "1 x 4.*at least 2 rows"),
    ({"X": "data.csv"}, "X must be a frame"),
    ({"X": pl.from_pandas(X).lazy()}, "collect"),
    ({"X": X[["weight", "height", "age", "luck"]]}, "another order.*'weight', 'height'"),
    ({"X": X.assign(target=Y)}, "not fitted on: 'target'"),
    ({"X": X.drop(columns="age")}, "lacks.*'age'"),
    ({"X": X.assign(age="old")}, "could not predict X.*old"),
    ({"y": Y[:100]}, "120 rows but y has 100"),
    ({"y": None}, "y is missing"),
    ({"y": np.where(np.arange(120) < 3, np.nan, Y)}, "3 of 120 rows"),
    ({"y": np.where(Y, "yes", "no")}, "y holds.*but the model predicts"),
    ({"y": Y * 0, "scoring": "roc_auc"}, "only one class"),
    ({"scoring": "acuracy"}, "Did you mean 'accuracy'"),
    ({"scoring": "mse"}, "Did you mean 'neg_mean_squared_error'"),
    ({"scoring": f1_score}, r"Metric\(f1_score"),
    ({"scoring": []}, "at least one metric"),
    ({"scoring": Metric(lambda y, guess: np.nan)}, "is nan"),
    ({"model": SVC().fit(X, Y), "scoring": "neg_log_loss"}, "needs predict_proba"),
    ({"model": LinearRegression().fit(X, Y), "scoring": "accuracy"}, "does not predict labels"),
    ({"model": LogisticRegression().fit(X, THREE), "y": THREE, "scoring": "f1"}, "f1_macro"),
    ({"features": ["hieght"]}, "features.*Did you mean 'height'"),
    ({"groups": {"body": ["height", "wieght"]}}, "groups.*Did you mean 'weight'"),
    ({"groups": {"body": []}}, "empty"),
    ({"groups": {"age": ["height"]}}, "also the name of a column"),
    ({"groups": [["height", "weight"]]}, "groups must be a dict"),
    ({"groups": np.arange(3)}, r"mask of shape \(3,\)"),
    ({"feature_names": ["a"]}, "1 names, but X has 4"),
    ({"sample_weight": np.ones(3)}, "sample_weight has 3"),
    ({"sample_weight": -np.ones(120)}, "none negative"),
    ({"n_iter": 5}, "Did you mean 'n_repeats'"),
    ({"n_repeats": 0}, "n_repeats must be"),
    ({"n_repeats": 2.5}, "n_repeats must be"),
    ({"n_repeats": 10**9}, "from 1 to 100,000"),
    ({"random_state": -1}, "random_state must be"),
    ({"confidence": 95}, "such as 0.95"),
    ({"max_seconds": 0}, "max_seconds must be"),
    ({"max_samples": 1.5}, "max_samples must be"),
    ({"max_samples": 0.001}, "leaves 0 of 120"),
    ({"y": RARE, "scoring": "roc_auc", "max_samples": 10}, "2 of 120.*class 1.*max_samples=60"),
    ({"n_jobs": 0}, "n_jobs must be"),
    ({"engine": "fast"}, "engine must be"),
    ({"kind": "percent"}, "kind must be"),
    ({"model": perfect, "y": X.height, "kind": "ratio"}, "baseline loss, which is 0"),
    (
        {"model": perfect, "y": X.height, "kind": "relative", "scoring": "neg_mean_squared_error"},
        "divides by the baseline",
    ),
    ({"kind": "ratio", "scoring": Metric(f1_score)}, "needs a loss"),
    ({"kind": "ratio", "scoring": "prediction"}, "needs a score"),
    ({"target": 7}, "no class 7"),
    ({"per_row": True, "scoring": "roc_auc"}, "per-row losses.*neg_log_loss"),
    ({"per_row": True, "max_samples": 50}, "Leave out max_samples"),
    ({"shuffle": "blocks"}, "shuffle must be"),
    ({"shuffle": Conditional}, r"Conditional\(\)"),
    ({"shuffle": lambda n, rng: np.arange(3)}, "120 row positions"),
    ({"shuffle": Within([1, 2])}, "one label for each"),
    ({"shuffle": Within("height")}, "alone in its stratum"),
    ({"shuffle": Blocks(100)}, "at most 60"),
    ({"method": "shapley"}, "method must be"),
    ({"method": Shapley(), "shuffle": Conditional()}, "one shuffle for all features"),
    ({"method": Shapley(), "scoring": ["prediction", "accuracy"]}, "fixed background"),
    ({"method": Multipass(), "groups": {"a": [0, 1], "b": [1, 2]}}, "do not overlap"),
    ({"method": Multipass(), "n_repeats": "exact"}, "exact"),
    ({"method": DropColumn(X, Y), "shuffle": Blocks(5)}, "Leave out shuffle"),
    ({"method": DropColumn(X, Y), "n_repeats": 5}, "Leave out n_repeats"),
    ({"method": DropColumn(X[["age"]], Y)}, "same columns"),
    ({"method": DropColumn(X, Y), "model": perfect, "scoring": "r2"}, "clone and fit"),
]


@pytest.mark.parametrize("entry", [permview.explain, permview.importance, permview.stream])
@pytest.mark.parametrize(("given", "message"), CASES, ids=[message for _, message in CASES])
def test_the_error_names_the_cause_before_anything_starts(entry, given, message):
    before = set(threading.enumerate())
    with pytest.raises((ValueError, TypeError), match=message):
        entry(**{"model": MODEL, "X": X, "y": Y} | given)
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        RandomForestClassifier(),
        make_pipeline(StandardScaler(), SVC()),
        GridSearchCV(SVC(), {"C": [1]}),
        xgboost.XGBClassifier(),
        lightgbm.LGBMClassifier(),
        catboost.CatBoostClassifier(),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("scoring", [None, "roc_auc"])
def test_an_unfitted_model(model, scoring):
    with pytest.raises(ValueError, match=r"is not fitted. Call model\.fit"):
        permview.explain(model, X, Y, scoring=scoring)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((10, 100_001), {}, "limit of 100,000"),
        ((10, 1_000), {"n_repeats": 50_000}, "Lower n_repeats to 20,000"),
        ((20_000, 30_000), {}, "pass fewer rows"),
        ((10, 300), {"method": Multipass()}, "fewer steps"),
        ((10, 3_000), {"method": Shapley()}, "up to 2,000 features"),
    ],
)
def test_past_the_stated_limits(shape, options, message):
    def model(table):
        return np.full(table.shape[0], 0.5)

    with pytest.raises(ValueError, match=message):
        permview.importance(model, sparse.csr_matrix(shape), np.arange(shape[0]), **options)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"top": 0}, "top must be"),
        ({"weights": [1, 2]}, "each of X's 4 columns"),
        ({"weights": {"hieght": 1}}, "Did you mean 'height'"),
        ({"weights": {"height": "a lot"}}, "not a finite number"),
        ({"X": None, "y": None}, "X is missing"),
    ],
)
def test_the_options_of_explain(given, message):
    with pytest.raises((ValueError, TypeError), match=message):
        permview.explain(**{"model": MODEL, "X": X, "y": Y} | given)
