import itertools

import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import ensemble
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import permview
from permview._importance.compute.job import ImportanceJob
from permview._inputs import read_inputs
from permview._inputs.options import Options
from permview._predict.base import Request
from tests import naive
from tests.predict.kit import awkward, seeded, seeds, shuffled_copies

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

FEW = {"n_estimators": 6, "random_state": 0}
MODELS = {
    "whole votes": (ensemble.RandomForestClassifier(**FEW), "trees"),
    "split votes": (ensemble.RandomForestClassifier(**FEW, min_samples_leaf=3), "trees"),
    "regression": (ensemble.ExtraTreesRegressor(**FEW), "trees"),
    "categories": (
        lightgbm.LGBMClassifier(
            **FEW, n_jobs=1, verbose=-1, min_child_samples=2, min_data_per_group=2, cat_smooth=1
        ),
        "trees",
    ),
    "pipeline": (
        make_pipeline(
            OneHotEncoder(handle_unknown="ignore"), ensemble.RandomForestRegressor(**FEW)
        ),
        "trees after",
    ),
    "linear": (LogisticRegression(), "linear"),
    "neighbours": (KNeighborsClassifier(), "batched"),
}
GROUPED = [[0, 2], [1], [3], [4], [5]]


def all_pairs(X, columns):
    """Each row with the `columns` of the first row, then each with those of the second..."""
    donors = np.repeat(np.arange(len(X))[:, None], len(X), axis=1)
    return shuffled_copies(X, Request(tuple(columns), donors))


@pytest.mark.parametrize("name", MODELS)
@seeded(5)
@given(seed=seeds, classes=st.sampled_from([2, 2, 3]), weigh=st.booleans(), group=st.booleans())
def test_equals_brute_force(name, seed, classes, weigh, group):
    model, engine = MODELS[name]
    regression = name in ("regression", "pipeline")
    X, y, X_test, y_test = awkward(seed, 0 if regression else classes, missing=engine == "trees")
    if name == "categories":
        X, X_test = (pd.DataFrame(each).astype({2: "category"}) for each in (X, X_test))
    model, n = clone(model).fit(X, y), len(X_test)
    weights = np.random.default_rng(seed).integers(3, size=n) if weigh else np.ones(n)
    features = GROUPED if group else [[column] for column in range(6)]
    options = {"sample_weight": weights, "groups": {"pair": [0, 2]} if group else None}
    for scoring in (
        ("r2", "neg_mean_absolute_error") if regression else ("accuracy", "neg_log_loss")
    ):
        result = permview.importance(
            model, X_test, y_test, n_repeats="exact", scoring=scoring, **options
        )
        assert result.engine.startswith(engine)
        score, every = (
            get_scorer(scoring),
            {"y_true": np.tile(y_test, n), "sample_weight": np.tile(weights, n)},
        )
        after = [score(model, all_pairs(X_test, each), **every) for each in features]
        expected = score(model, X_test, y_test, sample_weight=weights) - np.array(after)
        np.testing.assert_allclose(result.importances_mean, expected, atol=1e-11)


def test_is_the_mean_of_all_shuffles():
    X, y, X_test, y_test = awkward(0)
    model, X, y = clone(MODELS["regression"][0]).fit(X, y), X_test[:4], y_test[:4]
    orders = map(list, itertools.permutations(range(4)))
    after = np.mean([model.score(naive.shuffled(X, [0], order), y) for order in orders])
    result = permview.importance(model, X, y, n_repeats="exact")
    assert result.importances_mean[0] == pytest.approx(model.score(X, y) - after)


@pytest.mark.parametrize("engine", ["auto", "batched"])
def test_interval_and_rows_come_from_the_table_of_all_pairs(engine):
    X, y, X_test, y_test = awkward(0, missing=True)
    model, n = clone(MODELS["regression"][0]).fit(X, y), len(X_test)
    table = abs(model.predict(all_pairs(X_test, [0])).reshape(n, n) - y_test)
    table -= abs(model.predict(X_test) - y_test)
    c = table.mean(axis=0) + table.mean(axis=1) - 2 * table.mean()
    S = c @ c
    se, skew = np.sqrt(S * n / (n - 4)) / n, (c**3).sum() / (3 * S**1.5)
    q = stats.t.ppf(0.975, S**2 / (c**4).sum())
    options = {"scoring": "neg_mean_absolute_error", "engine": engine, "per_row": True}
    result = permview.importance(model, X_test, y_test, n_repeats="exact", **options)
    frame = result.to_frame().set_index("feature")
    assert frame.high["x0"] == pytest.approx(table.mean() + se * (q + max(skew, 0) * (q**2 + 0.5)))
    assert frame.low["x0"] == pytest.approx(table.mean() - se * (q + max(-skew, 0) * (q**2 + 0.5)))
    assert frame.verdict["x5"] == "no effect"
    np.testing.assert_allclose(
        result._record.estimates[0].per_row[0], table.mean(axis=0), atol=1e-12
    )


@pytest.mark.parametrize("engine", ["auto", "batched", "plain"])
def test_known_values(engine):
    X, y = load_breast_cancer(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, random_state=42)
    tree = DecisionTreeClassifier(max_depth=5, random_state=42).fit(X, y)
    result = permview.importance(
        tree, X_test, y_test, n_repeats="exact", engine=engine, scoring="accuracy"
    )
    assert round(result.importances_mean.max(), 4) == 0.2499

    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]
    xor = DecisionTreeClassifier().fit(X, y)
    result = permview.importance(xor, X, y, n_repeats="exact", engine=engine, scoring="accuracy")
    assert result.importances_mean.tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"scoring": "roc_auc"}, "scoring='accuracy'"),
        ({"max_samples": 20}, "leave out max_samples"),
        ({"shuffle": permview.Blocks(4)}, "leave out shuffle"),
        ({"method": permview.Shapley()}, "leave out method"),
    ],
)
def test_what_has_no_exact_form_is_refused_at_once(options, remedy):
    X, y, *_ = awkward(0, classes=2)
    with pytest.raises(ValueError, match=remedy):
        permview.stream(LogisticRegression().fit(X, y), X, y, n_repeats="exact", **options)


def test_a_model_that_looks_at_other_rows_is_refused():
    X, y, *_ = awkward(0)
    with pytest.raises(ValueError, match="each row on its own"):
        permview.importance(lambda X: X[:, 0] - X[:, 0].mean(), X, y, n_repeats="exact")


def finished(model, X, y, **given):
    options = Options.of({"n_repeats": 2} | given)
    engine = ImportanceJob(read_inputs(model, X, y, options, live=False))
    list(engine.steps())
    return engine


def test_cost_is_refused_for_a_black_box_but_not_for_trees():
    X, y, *_ = awkward(0, n=20_000)
    line, forest = LinearRegression().fit(X, y), clone(MODELS["regression"][0]).fit(X[:99], y[:99])
    with pytest.raises(ValueError, match=r"limit of 100,000,000.*n_repeats='auto'"):
        permview.stream(line, X, y, n_repeats="exact")
    assert permview.importance(forest, X, y, n_repeats="exact").status == "done"
    assert finished(forest, X, y).exact_seconds < np.inf
    assert finished(forest, X, y, scoring="neg_root_mean_squared_error").exact_seconds == np.inf
    assert finished(line, X, y).exact_seconds == np.inf
