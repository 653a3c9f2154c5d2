"""No branch of a pipeline runs again for a column that it does not see."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import preprocessing as pre
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, ComplementNB
from sklearn.pipeline import make_pipeline, make_union

from permview._predict.base import Request
from tests.predict.kit import assert_like_model, assert_like_plain, awkward, mixed, pick

LAST = [
    ("trees", RandomForestClassifier(6, random_state=0)),
    ("trees", GradientBoostingClassifier(n_estimators=5)),
    ("linear", LogisticRegression(max_iter=500)),
    ("batched", BernoulliNB()),
]
ONE_HOT = (pre.OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["city", "kind"])
IMPUTED = make_pipeline(pre.StandardScaler(), KNNImputer(add_indicator=True), pre.MinMaxScaler())


def with_product(X):
    return X.assign(product=X["count"] * X["noise"])


STEPS = {
    "imputer": make_column_transformer(ONE_HOT, remainder=IMPUTED),
    "two mixtures": make_column_transformer(
        (make_pipeline(KNNImputer(), PCA(1)), ["size", "noise"]),
        (pre.FunctionTransformer(with_product), ["count", "noise"]),
        (pre.StandardScaler(), []),
        ONE_HOT,
    ).set_output(transform="pandas"),
    "union": make_union(
        make_column_transformer(ONE_HOT),
        make_pipeline(make_column_transformer(("passthrough", [2, 4])), pre.Normalizer()),
        "drop",
    ),
}


def with_text(X):
    return X.assign(city=X.city * 2 + " " + X.kind * 3 + " all").drop(columns=["kind", "size"])


@pytest.mark.parametrize(("name", "last"), LAST, ids=lambda each: type(each).__name__)
@pytest.mark.parametrize("steps", STEPS)
def test_predictions_are_the_models(steps, name, last):
    X, y, X_test, _ = mixed(1)
    model = clone(make_pipeline(STEPS[steps], last)).fit(X, y)
    name += " after the changed branches"
    assert_like_model(model, X_test[:40], 2, name, ["predict_proba"], same_ranks=False)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("imputer", [KNNImputer(), IterativeImputer(max_iter=2)], ids=type)
@pytest.mark.parametrize("options", [{}, {"max_samples": 50}, {"cv": 2}], ids=str)
def test_ranks_after_an_imputer(imputer, options):
    X, y, X_test, y_test = awkward(0, classes=2, missing=True)
    model = clone(make_pipeline(imputer, LAST[1][1].set_params(random_state=0))).fit(X, y)
    name = "trees after the changed branches"
    assert_like_plain(model, X_test, y_test, name, scoring="roc_auc", **options)


def test_polars_in_and_pandas_out():
    X, y, X_test, y_test = mixed(0)
    steps = make_column_transformer((PCA(1), ["count", "noise"]), ONE_HOT)
    model = clone(make_pipeline(steps.set_output(transform="pandas"), LAST[2][1]))
    model.fit(pl.from_pandas(X), y)
    assert_like_plain(model, pl.from_pandas(X_test), y_test, "linear after the changed")


@pytest.mark.parametrize(
    ("words", "last"),
    [
        (TfidfVectorizer(), LAST[2][1]),
        (CountVectorizer(), ComplementNB()),
        (make_pipeline(TfidfVectorizer(), TruncatedSVD(3, random_state=0)), LAST[2][1]),
    ],
)
def test_the_words_of_one_column_are_counted_once(words, last):
    X, y, X_test, _ = mixed(0)
    steps = make_column_transformer((words, "city"), ("passthrough", ["count"]), sparse_threshold=1)
    model = clone(make_pipeline(steps, last)).fit(with_text(X), y)
    name = "linear after one transform"
    assert_like_model(model, with_text(X_test), 2, name, ["predict_proba"], same_ranks=False)


def test_a_branch_runs_only_for_its_own_columns():
    calls = []

    def counted(name):
        def step(X):
            calls.append(name)
            return pd.DataFrame(X).sum(axis=1).to_frame().to_numpy()

        return pre.FunctionTransformer(step)

    X, y, X_test, _ = awkward(0, classes=2)
    steps = make_column_transformer(
        (counted("first"), [0, 1]), (counted("second"), [2, 3]), (counted("single"), [4])
    )
    evaluator = pick(make_pipeline(steps, LogisticRegression()).fit(X, y), X_test).evaluator
    calls.clear()
    donors = np.arange(len(X_test))[None, ::-1]
    list(evaluator.predict([Request((at,), donors) for at in (0, 4, 5)]))
    assert calls == ["first"]
