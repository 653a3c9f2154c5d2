"""`effects` against scikit-learn's brute force, naive loops and closed forms."""

import datetime
import json
import pickle
import pickletools
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor, VotingRegressor
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import permview
from permview._effects import averages
from permview._predict.families import tiled, trees

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 3))
X[:, 2] = RNG.integers(3, size=120)
Y = X[:, 0] + X[:, 1] * X[:, 2]
TWO, THREE = (Y > 0) * 1, np.digitize(Y, [-0.5, 0.5])
FOREST = RandomForestRegressor(5, max_depth=4, random_state=0)
NASTY = "</script><b>&"
MIXED = pd.DataFrame(
    {
        "size": np.where(np.arange(120) % 10, X[:, 0], np.nan),
        "city": RNG.choice(["Oslo", NASTY, None], 120),
        "grade": pd.Categorical.from_codes(X[:, 2].astype(int), ["low", "mid", "high"], True),
        "day": pd.date_range("2024-01-01", periods=120, tz="Europe/Oslo"),
        "wait": pd.to_timedelta(np.arange(120), "h"),
        "member": X[:, 1] > 0,
        "email": [f"user{row}@example.org" for row in range(120)],
    }
)


def mixed_model(rows):
    sizes = rows["size"].fillna(5) * rows.member + rows.grade.cat.codes + rows.day.dt.month
    return sizes + 2 * rows.city.isna() + (rows.city == "Oslo").astype(float) + rows.wait.dt.days


def assert_equals_sklearn(result, model, **options):
    for at, (_, curve) in enumerate(result.to_frame().groupby("feature")):
        grid = {at: curve.value.unique()}
        theirs = partial_dependence(model, X, [at], custom_values=grid, method="brute", **options)
        np.testing.assert_allclose(curve.prediction, theirs.average.ravel(), atol=1e-7)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("engine", "model", "y"),
    [
        ("plain", FOREST, Y),
        ("batched", LogisticRegression(), THREE),
        ("linear", LogisticRegression(), TWO),
        ("trees", FOREST, Y),
        ("trees", LGBMClassifier(n_estimators=5, verbose=-1), THREE),
        ("after", make_pipeline(QuantileTransformer(n_quantiles=9), FOREST), Y),
        ("checked", VotingRegressor([("a", Ridge()), ("b", FOREST)]), Y),
        ("checked", CatBoostRegressor(5, verbose=0, allow_writing_files=False), Y),
        ("mlp", MLPClassifier((4,), max_iter=5, random_state=0), THREE),
        ("rbf", SVC(), TWO),
        ("neighbours", KNeighborsRegressor(algorithm="brute"), Y),
    ],
    ids=lambda each: each if isinstance(each, str) else type(each).__name__,
)
def test_every_evaluator_equals_brute_force(engine, model, y, monkeypatch):
    monkeypatch.setattr(trees, "MIN_WALKS", 0)
    monkeypatch.setattr(tiled, "MIN_NANOSECONDS", 0)
    model = clone(model).fit(X, y)
    asked = engine if engine in ("plain", "batched") else "auto"
    result = permview.effects(model, X, grid_resolution=6, engine=asked)
    assert engine in result.engine
    assert_equals_sklearn(result, model)


def test_weights_workers_and_small_pieces(monkeypatch):
    monkeypatch.setattr(averages, "MOST_CELLS", 500)
    model, weights = clone(FOREST).fit(X, Y), RNG.integers(3, size=120)
    with joblib.parallel_config(backend="threading"):
        result = permview.effects(model, X, sample_weight=weights, n_jobs=2, grid_resolution=6)
    assert_equals_sklearn(result, model, sample_weight=weights)


def test_the_band_shows_only_interactions():
    frame = permview.effects(lambda X: X[:, 0] + X[:, 1] * X[:, 2], X).to_frame()
    widths = (frame.high - frame.low).groupby(frame.feature).max()
    assert widths["x0"] < 1e-12 < 1 < widths["x1"]
    np.testing.assert_allclose(frame.groupby("feature").share.sum(), 1)


def test_classes():
    names = np.array(["a", "b", "c"])[THREE]
    model = DecisionTreeClassifier(max_depth=3).fit(X, names)
    frame = permview.effects(model, X).to_frame()
    one = permview.effects(model, X, target="b").to_frame()
    assert (set(frame.output), set(one.output)) == ({"a", "b", "c"}, {"b"})
    np.testing.assert_allclose(one.prediction, frame.prediction[frame.output == "b"])
    labels = permview.effects(lambda X: np.where(X[:, 2] > 1, "yes", "no"), X, features=[2])
    assert labels.to_frame().prediction.tolist() == pytest.approx([0, 0, 1])
    assert "predicted as class yes" in repr(labels)


def assert_equals_a_naive_loop(frame):
    for name, value, prediction in frame[["feature", "value", "prediction"]].to_numpy():
        column = pd.Series([value] * 120).astype(MIXED[name].dtype) if pd.notna(value) else np.nan
        assert prediction == pytest.approx(mixed_model(MIXED.assign(**{name: column})).mean())


def test_each_type_of_column_equals_a_naive_loop():
    result = permview.effects(mixed_model, MIXED, grid_resolution=5)
    frame = result.to_frame()
    assert_equals_a_naive_loop(frame)
    values = frame.groupby("feature").value.agg(list)
    assert values["grade"] == ["low", "mid", "high"]
    assert [pd.isna(values[name][-1]) for name in ("size", "city", "day")] == [True, True, False]
    assert [each.features for each in result.findings if each.kind == "no_curve"] == [("email",)]
    for shown in (result.to_html(), result._repr_html_(), result.chart().to_html()):
        assert NASTY not in shown
        assert "example.org" not in shown
    json.dumps(result.chart().to_dict(), allow_nan=False)
    image = result._repr_html_().partition("data:image/svg+xml,")[2].partition('"')[0]
    ElementTree.fromstring(unquote(image))


def test_other_containers_give_the_same():
    days = [datetime.date(2024, 1, 1 + row % 28) for row in range(120)]
    columns = {"a": [None, *X[1:, 0]], "b": ["x", "y", "y"] * 40, "c": days}

    def model(rows):
        a, b, c = (list(rows[name]) for name in "abc")
        return [
            (0 if pd.isna(x) else x) + (y == "x") + z.day for x, y, z in zip(a, b, c, strict=True)
        ]

    one, other = (permview.effects(model, kind(columns)) for kind in (pd.DataFrame, pl.DataFrame))
    pd.testing.assert_frame_equal(one.to_frame(), other.to_frame())


def test_groups_and_ties():
    rows = pd.get_dummies(MIXED.grade, prefix="grade", dtype=float)
    rows = rows.assign(left=X[:, 0], right=X[:, 0] + X[::-1, 1] / 10, other=X[:, 1])

    def model(rows):
        return rows.grade_mid / 2 + 2 * rows.grade_high

    frame = permview.effects(model, rows).to_frame().dropna(subset="together")
    assert set(frame.feature) == set(rows.columns) - {"other"}
    on = frame[frame.value == 1].set_index("feature").together
    assert on[["grade_low", "grade_mid", "grade_high"]].tolist() == pytest.approx([0, 0.5, 2])
    groups = {"grade": list(rows.columns[:3]), "legs": ["left", "right"]}
    result = permview.effects(model, rows, groups=groups)
    frame = result.to_frame()
    assert frame.feature.unique().tolist() == ["grade", "left", "right", "other"]
    assert frame.set_index("value").prediction["grade_high"] == pytest.approx(2)
    assert set(frame.dropna(subset="together").feature) == {"left", "right"}
    assert not result.findings


def test_each_fold_predicts_its_own_rows():
    y = np.where(np.arange(120) < 5, 3, THREE)  # the first fold never sees this class
    model = DecisionTreeClassifier(max_depth=5, random_state=0)
    frame = permview.effects(model, X, y=y, cv=KFold(3), features=[2]).to_frame()
    expected = np.zeros((4, 3))
    for train, test in KFold(3).split(X):
        fitted = clone(model).fit(X[train], y[train])
        for value in range(3):
            rows = np.column_stack([X[test, :2], np.full(40, value)])
            expected[fitted.classes_, value] += fitted.predict_proba(rows).mean(axis=0) / 3
    np.testing.assert_allclose(frame.prediction, expected.ravel(), atol=1e-12)


def test_a_sample_and_a_spent_budget():
    assert "over 30 rows" in repr(permview.effects(lambda X: X[:, 0], X, max_samples=0.25))
    spent = permview.effects(lambda X: X[:, 0], X, max_seconds=1e-9)
    assert (spent.status, len(spent.to_frame())) == ("partial", 0)
    assert all("partial" in text for text in (repr(spent), spent._repr_html_(), spent.to_html()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid_resolution": 1}, "grid_resolution must be"),
        ({"features": ["x9"]}, "no column 'x9'"),
        ({"cv": 3}, "Pass y="),
        ({"target": 1}, "this model has one"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        permview.effects(Ridge().fit(X, Y), X, **options)


def test_pickles():
    result = permview.effects(mixed_model, MIXED, grid_resolution=5)
    written = pickle.dumps(result)
    words = {word for _, word, _ in pickletools.genops(written) if isinstance(word, str)}
    assert not [word for word in words if word.startswith(("permview.", "pandas"))]
    stored = (Path(__file__).parents[1] / "stored" / "effects-1.pickle").read_bytes()
    pd.testing.assert_frame_equal(pickle.loads(written).to_frame(), result.to_frame())
    released = pickle.loads(stored).to_frame()
    assert released.feature.value_counts().to_dict() == {
        "size": 6,
        "day": 5,
        "wait": 5,
        "city": 3,
        "grade": 3,
        "member": 2,
    }
    assert_equals_a_naive_loop(released)
    old = pickle.loads(stored)
    assert released.together.isna().all()
    assert old.pairs == {}
    assert "is closely tied" in old.to_html()
