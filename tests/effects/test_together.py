"""Curves of tied columns, against those got by deriving the columns again."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import permview
from permview._effects.marks import sparkline
from permview._predict.families import trees

RNG, N = np.random.default_rng(0), 400
INCOME = RNG.lognormal(8, 0.5, N).round()
RAW = pd.DataFrame(
    {
        "income": INCOME,
        "expenses": (0.4 * INCOME + RNG.lognormal(7, 0.6, N)).round().astype(int),
        "debt": RNG.lognormal(8, 1, N).round() * (RNG.random(N) > 0.3),
        "age": np.where(RNG.random(N) < 0.1, np.nan, RNG.integers(20, 70, N)),
        "children": RNG.integers(0, 4, N),
    }
)
RISK = 2 * np.log(INCOME / 3000) - (RAW.expenses - 2500) / 1500 - RAW.debt / INCOME / 2 + 1
Y = RNG.random(N) < 1 / (1 + np.exp(-RISK))
DERIVATIONS = {
    "logarithm": {"log": lambda X: np.log(X.income), "left": lambda X: X.income - X.expenses},
    "ratios": {
        "burden": lambda X: (X.debt / X.income).round(3),
        "share": lambda X: X.expenses / X.income,
        "per_head": lambda X: X.income / (X.children + 1),
    },
    "blanks": {
        "per_year": lambda X: X.income / X.age,
        "left": lambda X: X.income - X.expenses - X.debt,
    },
    "chain": {
        "left": lambda X: X.income - X.expenses,
        "squashed": lambda X: np.arcsinh(X.left / 500),
        "band": lambda X: np.digitize(X.income, [2222, 4444]),
        "bowl": lambda X: (X.income - 3000) ** 2,
        "log_share": lambda X: np.log(X.expenses / X.income),
    },
}
MODELS = {
    "linear": make_pipeline(
        SimpleImputer(), StandardScaler(), LogisticRegression(C=100, max_iter=500)
    ),
    "forest": RandomForestClassifier(10, min_samples_leaf=5, random_state=0),
    "boosted": LGBMClassifier(n_estimators=20, verbose=-1),
}


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
@pytest.mark.parametrize("derived", DERIVATIONS.values(), ids=DERIVATIONS)
def test_the_first_curve_is_that_of_deriving_again(derived, model):
    X = RAW.assign(**derived)
    model.fit(X, Y)
    features = ["income", "expenses", "debt"]
    frame = permview.effects(model, X, features=features, grid_resolution=8).to_frame()
    for name, curve in frame.groupby("feature"):
        again = pd.concat(RAW.assign(**{name: value}) for value in curve.value)
        again = again.reset_index(drop=True).assign(**derived)
        truth = model.predict_proba(again)[:, 1].reshape(-1, N).mean(axis=1)
        first = curve.together.fillna(curve.prediction)
        np.testing.assert_allclose(first, truth, rtol=0, atol=0.05 * np.ptp(truth), err_msg=name)


def test_a_derived_column_gets_only_rows_that_could_occur():
    X = RAW.assign(**DERIVATIONS["logarithm"])

    def mismatch(X):
        return (X.income - X.expenses - X.left).abs() / 1000 + (np.log(X.income) - X.log).abs()

    frame = permview.effects(mismatch, X, features=["log", "left"]).to_frame()
    assert frame.together.max(skipna=False) < 0.01 < frame.prediction.min()


@pytest.mark.parametrize("kind", [pl.from_pandas, np.asarray])
def test_other_containers_give_the_same(kind):
    X = RAW.assign(**DERIVATIONS["blanks"])

    def model(rows):
        return np.sqrt(np.abs(np.nan_to_num(np.asarray(rows, float)))).sum(axis=1)

    one, other = (
        permview.effects(model, each, features=[0, 3]).to_frame() for each in (X, kind(X))
    )
    np.testing.assert_allclose(one.together, other.together, equal_nan=False)


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
@pytest.mark.parametrize("options", [{}, {"max_samples": 100, "sample_weight": np.arange(N) % 3}])
def test_related_columns_take_the_fast_paths(model, options, monkeypatch):
    monkeypatch.setattr(trees, "MIN_WALKS", 0)
    X = RAW.assign(guess=RAW.income + np.resize([300, -200, 0, 150, -250], N)).drop(columns="age")
    options |= {"features": ["income", "debt", "guess"], "grid_resolution": 5}
    fast = permview.effects(model.fit(X, Y), X, **options)
    plain = permview.effects(model, X, engine="plain", **options).to_frame()
    assert "batched" not in fast.engine
    assert plain.together.notna().sum() == 10
    pd.testing.assert_frame_equal(fast.to_frame(), plain, atol=1e-7)


def test_a_column_goes_missing_with_its_flag():
    X = RAW.assign(no_age=RAW.age.isna())
    result = permview.effects(
        lambda X: 2.5 * X.age.isna() + X.no_age, X, features=["age", "no_age"]
    )
    frame = result.to_frame().groupby("feature").together.agg(list)
    assert frame["no_age"] == pytest.approx([0, 3.5])
    assert frame["age"] == pytest.approx([0] * (len(frame["age"]) - 1) + [3.5])


def test_if_the_model_refuses_the_moved_rows_the_other_curve_stands():
    X = RAW.assign(log=np.log(RAW.income))

    def model(rows):
        assert rows.log.isin(X.log).all()
        return rows.income + 0.5

    result = permview.effects(model, X, features=["income"])
    assert result.to_frame().together.isna().all()
    assert [each.kind for each in result.findings] == ["unrealistic_rows"]


def test_a_sparkline_follows_the_first_curve_and_not_noise():
    X = RAW.assign(log=np.log(RAW.income))
    result = permview.effects(lambda X: 9 * X.log - X.income / 2000, X, features=["income"])
    [curve] = result._record.curves
    heights = [float(point.split(",")[1]) for point in sparkline(curve, curve.reach).split("L")]
    assert heights[0] > heights[-1]  # y runs down
    assert curve.mean[0] > curve.mean[-1]
    gates, _ = permview.datasets.make_gate("xor", 200)
    gates = gates.sample(150, random_state=0)
    curves = permview.effects(
        lambda X: 1.5 * (X.a ^ X.b), gates, features=["a", "b"]
    )._record.curves
    assert all(curve.reach > 0 and not sparkline(curve, curve.reach) for curve in curves)


def test_numeric_categories_keep_their_order():
    codes = RNG.choice([1, 2, 10], N, p=[0.2, 0.3, 0.5])
    X = pd.DataFrame({"number": pd.Categorical(codes), "text": RNG.permutation(codes).astype(str)})
    frame = permview.effects(lambda X: X.number.astype(float) / 3, X).to_frame()
    assert frame.value.tolist() == [1, 2, 10, "1", "2", "10"]


def test_each_segment_equals_a_naive_loop():
    X, weights = RAW.assign(log=np.log(RAW.income)), 1 + np.arange(N) % 3

    def model(X):
        return X.log * X.children + X.income / 5000

    result = permview.effects(
        model, X, features="income", by="children", sample_weight=weights, grid_resolution=4
    )
    frame = pickle.loads(pickle.dumps(result)).to_frame(segments=True)
    assert frame.segment.unique().tolist() == [None, 0, 1, 2, 3]
    pd.testing.assert_frame_equal(frame[frame.segment.isna()].iloc[:, 1:], result.to_frame())
    for row in frame.dropna(subset="segment").itertuples():
        own = X.children == row.segment
        held = X[own].assign(income=row.value)
        assert row.prediction == pytest.approx(np.average(model(held), weights=weights[own]))
        moved = model(held.assign(log=np.log(row.value)))
        assert row.together == pytest.approx(np.average(moved, weights=weights[own]), rel=1e-3)
    np.testing.assert_allclose(frame.groupby("segment").share.sum(), 1)
    assert "Segment 3" in repr(result)


def test_clusters_stay_in_one_fold():
    X, y, shops = RAW[["debt", "children"]], RAW.income, np.arange(N) // 40
    given = permview.effects(Ridge(), X, y=y, cv=GroupKFold(2), clusters=shops)
    listed = permview.effects(Ridge(), X, y=y, cv=list(GroupKFold(2).split(X, y, shops)))
    pd.testing.assert_frame_equal(given.to_frame(), listed.to_frame())


def test_a_leak_is_named():
    X = RAW[["income", "debt"]].assign(paid=Y + RNG.normal(0, 0.01, N))
    result = permview.effects(MODELS["linear"].fit(X, Y), X, y=Y)
    assert (result.findings[0].kind, result.findings[0].features) == ("leak", ("paid",))


def test_a_segment_keeps_its_own_column_and_gives_its_own_donors():
    rng = np.random.default_rng(1)
    male = rng.random(900) < 0.5
    X = pd.DataFrame({"height": 165 + 14 * male + 5 * rng.normal(size=900), "male": male * 1})
    frame = permview.effects(lambda X: X.height / 10 - 5 * X.male, X, by="male").to_frame(
        segments=True
    )
    own = frame[(frame.feature == "height") & frame.segment.notna()]
    wanted = own.value.astype(float) / 10 - 5 * own.segment.astype(int)
    np.testing.assert_allclose(own.together, wanted)

    kind = rng.choice(list("abc"), 900)
    X = pd.get_dummies(pd.DataFrame({"k": kind}), drop_first=True).assign(x=0.0)
    is_city = rng.random(900) < np.where(kind == "c", 0.9, 0.1)
    frame = permview.effects(lambda X: X.k_b + 3.0 * X.k_c, X, by=is_city).to_frame(segments=True)
    for city in (False, True):
        own = frame[(frame.feature == "k_b") & (frame.segment == city)]
        wanted = (X.k_b + 3.0 * X.k_c)[is_city == city].groupby(X.k_b).mean()
        np.testing.assert_allclose(own.together, wanted, atol=0.15)
