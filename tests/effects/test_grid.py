"""A grid shows no single row's value, and each prediction is the model's at the value shown."""

import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import permview

RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=200)
TIMES = pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(3e7, size=200), "s")
COLUMNS = {
    "floats": NORMAL,
    "float32": NORMAL.astype("f4").round(2),
    "tiny": NORMAL * 1e-30,
    "huge": np.exp(50 * NORMAL),
    "few rows": NORMAL[:8],
    "long ids": RNG.integers(10**8, 10**9, 200),
    "row numbers as floats": np.arange(200.0),
    "ages": RNG.integers(18, 90, 200).astype("u1"),
    "nullable": pd.array([None, *RNG.integers(10**5, size=199)], "Int64"),
    "one extreme": np.append(RNG.integers(4, size=199), 987_654),
    "mostly zero": np.where(NORMAL > 1.5, NORMAL, 0),
    "sparse": pd.arrays.SparseArray(np.where(NORMAL > 1, NORMAL, 0), fill_value=0),
    "decimals": [Decimal(f"{each:.3f}") for each in NORMAL],
    "times": TIMES,
    "zoned": TIMES.tz_localize("UTC").tz_convert("Europe/Oslo"),
    "birthdays": [datetime.date(1950, 1, 1) + datetime.timedelta(int(d)) for d in 4e3 * NORMAL],
    "periods": TIMES.to_period("h"),
    "waits": TIMES - TIMES.min(),
}


def number(cell):
    if isinstance(cell, pd.Period):
        cell = cell.start_time
    if isinstance(cell, datetime.date):
        return pd.Timestamp(cell).timestamp()
    return cell.total_seconds() if isinstance(cell, datetime.timedelta) else float(cell)


def own_number(X):
    cells = X["a"].to_pylist() if isinstance(X, pa.Table) else list(X["a"])
    return np.array([-1 if pd.isna(cell) else number(cell) for cell in cells])


def check(X):
    held = pd.Series(own_number(X)).value_counts()
    frame = permview.effects(own_number, X).to_frame().dropna(subset="value")
    assert len(frame) >= 2 and frame.value.is_monotonic_increasing
    np.testing.assert_allclose(frame.prediction, frame.value.map(number), rtol=1e-7)
    alone = held.index[held == 1]
    assert not np.isclose(frame.prediction.to_numpy()[:, None], alone, rtol=1e-12, atol=0).any()


@pytest.mark.parametrize("name", COLUMNS)
def test_no_value_is_one_rows(name):
    check(pd.DataFrame({"a": COLUMNS[name]}))


@pytest.mark.parametrize("kind", [pl.DataFrame, pa.table])
@pytest.mark.parametrize("name", ["float32", "long ids", "decimals", "zoned", "birthdays", "waits"])
def test_nor_in_other_frames(name, kind):
    check(kind(pa.table({"a": COLUMNS[name]})))


@pytest.mark.parametrize(
    "kind", [np.ndarray.tolist, sparse.csr_matrix, sparse.coo_array, pd.DataFrame]
)
def test_other_containers_get_the_same_curves(kind):
    X = np.column_stack([NORMAL, COLUMNS["mostly zero"]])
    model = Ridge().fit(X, NORMAL)
    ours, theirs = (permview.effects(model, each).to_frame() for each in (X, kind(X)))
    np.testing.assert_allclose(ours[["value", "prediction"]], theirs[["value", "prediction"]])


def test_ids_and_notes_are_not_saved():
    notes = ["none"] * 190 + [f"private {row}" for row in range(10)]
    X = pd.DataFrame({"a": NORMAL, "id": np.arange(200) + 1000, "note": notes})
    X["kind"] = pd.Categorical(notes)
    result = permview.effects(lambda X: X.a, X)
    assert [each.features for each in result.findings if each.kind == "no_curve"] == [("id",)]
    assert b"private" not in pickle.dumps(result) and "private 1" not in result.to_html()


def test_nor_is_the_id_of_somebody_with_many_rows():
    ids = np.repeat(COLUMNS["long ids"][:20], 10)
    frame = permview.effects(lambda X: X[:, 0] / 2, ids[:, None]).to_frame()
    assert len(frame) > 2 and not frame.value.isin(ids).any()


def test_a_model_that_refuses_new_values_gets_the_common_ones():
    codes = np.append(np.repeat([1010, 2020, 3030], 40), RNG.integers(4000, 9000, 80))
    model = make_pipeline(OneHotEncoder(), Ridge()).fit(codes[:, None], NORMAL)
    frame = permview.effects(model, codes[:, None]).to_frame()
    assert frame.value.tolist() == [1010, 2020, 3030]
    np.testing.assert_allclose(frame.prediction, model.predict(frame[["value"]].to_numpy()))


def test_shares_are_weighted():
    flag = np.arange(200) % 2
    X = pd.DataFrame({"k": flag, "t": np.where(flag, "on", None), "a": NORMAL + 100 * flag})
    result = permview.effects(lambda X: X.a, X, sample_weight=np.where(flag, 9.0, 1))
    frame = result.to_frame()
    np.testing.assert_allclose(frame.share[frame.feature != "a"], [0.1, 0.9, 0.9, 0.1])
    grid = result._record.curves[2].grid
    assert grid.shares[grid.places < 50].sum() == pytest.approx(0.1)
    assert grid.histogram[:12].sum() == pytest.approx(0.1, abs=0.01)


def test_no_value_stands_out_for_having_avoided_a_row():
    salaries = np.random.default_rng(0).integers(30, 200, 150) * 1000.0
    values = permview.effects(lambda X: X[:, 0], salaries[:, None]).to_frame().value
    others = values[~values.isin(salaries)]
    assert len(others) > 15 and (others % 5000).nunique() == 1
