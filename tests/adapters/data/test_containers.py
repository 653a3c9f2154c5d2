"""The model sees what it was trained on, in whatever container."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xgboost
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import accuracy_score, r2_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import permview
from tests import naive
from tests.samples import assert_like_sklearn, assert_same, kinds, mixed, numbers


def every_dtype(n=24):
    rng = np.random.default_rng(0)
    some = rng.integers(0, 4, n)
    gaps = [None if each == 3 else int(each) for each in some]
    return pd.DataFrame(
        {
            "category": pd.Categorical.from_codes(
                some - 1, ["z", "a", "m", "unused"], ordered=True
            ),
            "Int64": pd.array(gaps, dtype="Int64"),
            "boolean": pd.array([None if each is None else each > 0 for each in gaps]),
            "string": pd.array([None if each is None else str(each) for each in gaps], "string"),
            "arrow": pd.array(gaps, dtype="int32[pyarrow]"),
            "object": pd.Series([str(each) for each in some], dtype=object),
            "lists": [[each] for each in some],
            "zoned": pd.date_range("2020", periods=n, tz="Europe/Oslo"),
            "period": pd.period_range("2020", periods=n, freq="M"),
            "span": pd.to_timedelta(some, "D"),
            "bins": pd.interval_range(0, n),
            "sparse": pd.arrays.SparseArray(some),
            "float32": np.where(some == 0, np.nan, rng.random(n)).astype("float32"),
            "uint8": some.astype("uint8"),
        }
    )


@pytest.mark.parametrize("engine", ["batched", "plain"])
def test_every_pandas_dtype_reaches_the_model_on_every_call(engine):
    X = every_dtype()

    def model(table):
        pd.testing.assert_series_equal(table.dtypes, X.dtypes)
        assert list(table.category.cat.categories) == ["z", "a", "m", "unused"]
        cells = [[sum(map(ord, str(cell))) for cell in table[name].array] for name in table]
        return np.sqrt(cells).sum(axis=0)

    y = model(X) + np.arange(len(X)) / 10
    result = permview.importance(model, X, y, scoring="r2", n_repeats=2, engine=engine)
    expected = naive.importances(lambda table: r2_score(y, model(table)), X, 2)
    np.testing.assert_allclose(result.importances, expected, atol=1e-12)
    assert expected.any(axis=1).all()


def by_name():
    steps = make_column_transformer((OneHotEncoder(), ["town"]), (StandardScaler(), ["size"]))
    return make_pipeline(steps, LogisticRegression())


@pytest.mark.parametrize("engine", ["auto", "batched", "plain"])
def test_polars_gives_the_numbers_of_pandas(engine):
    X, y = mixed()
    frame = pl.from_pandas(X)
    options = {"scoring": "neg_log_loss", "n_repeats": 3, "engine": engine}
    expected = assert_like_sklearn(by_name().fit(X, y), X, y, **options)
    result = permview.importance(
        by_name().fit(frame, y), frame, pl.Series(y), random_state=1, **options
    )
    assert_same(result, expected)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow_keep_their_container_and_schema(convert):
    X, y = mixed()
    frame = convert(X)

    def rule(table):
        return (table["size"] + (table.colour == "red") + table.gappy.isna() > 1).astype(int)

    def model(table):
        assert type(table) is type(frame)
        assert table.schema == frame.schema
        return rule(table.to_pandas())

    result = permview.importance(model, frame, y, scoring="accuracy", n_repeats=3)
    expected = naive.importances(lambda table: accuracy_score(y, rule(table)), X, 3)
    np.testing.assert_allclose(result.importances, expected, atol=1e-12)
    assert result.feature_names == list(X)


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array, sparse.coo_matrix])
def test_sparse_stays_sparse(container):
    X, y = numbers()
    X[np.abs(X) < 0.6] = 0
    fitted = LinearRegression().fit(X, y)

    def model(table):
        assert type(table) is container
        return fitted.predict(table)

    result = permview.importance(model, container(X), y, n_repeats=3)
    expected = naive.importances(lambda table: fitted.score(table, y), X, 3)
    np.testing.assert_allclose(result.importances, expected, atol=1e-12)


def test_sparse_gaps_stay_missing_for_xgboost():
    X, y = numbers()
    X[np.abs(X) < 0.6] = 0
    model = xgboost.XGBRegressor(n_estimators=5, n_jobs=1).fit(sparse.csr_matrix(X), y)
    result = permview.importance(model, sparse.csr_matrix(X), y, n_repeats=3)
    expected = naive.importances(lambda table: model.score(sparse.csr_matrix(table), y), X, 3)
    np.testing.assert_allclose(result.importances, expected, atol=1e-6)


def test_axis_1_holds_the_features_unless_a_mask_says_otherwise():
    X = np.random.default_rng(0).normal(size=(12, 4, 3))

    def model(table):
        return table[:, 0].sum(axis=1) * table[:, 1, 2]

    y = model(X) + 0.1
    expected = naive.importances(lambda table: r2_score(y, model(table)), X, 3)
    np.testing.assert_allclose(permview.importance(model, X, y, n_repeats=3).importances, expected)

    by_last_axis = permview.importance(model, X, y, n_repeats=3, groups=np.arange(3))
    turned = X.transpose(0, 2, 1)
    expected = naive.importances(lambda t: r2_score(y, model(t.transpose(0, 2, 1))), turned, 3)
    np.testing.assert_allclose(by_last_axis.importances, expected)


def test_lists_stay_lists_and_keep_their_types():
    rows = [[index % 5, "ab"[index % 2], index / 7] for index in range(20)]

    def model(table):
        assert {tuple(map(type, row)) for row in table} == {(int, str, float)}
        return [row[0] + 1.5 * (row[1] == "a") for row in table]

    y = np.array(model(rows)) + np.arange(20) / 50
    expected = naive.importances(
        lambda table: r2_score(y, model(table.tolist())), np.array(rows, dtype=object), 3
    )
    result = permview.importance(model, rows, list(y), n_repeats=3)
    np.testing.assert_allclose(result.importances, expected, atol=1e-12)


def test_text_columns():
    X, y = mixed()
    X["note"] = np.where(y, "very good stuff", "rather poor stuff")
    steps = make_column_transformer((TfidfVectorizer(), "note"), (StandardScaler(), ["size"]))
    assert_like_sklearn(make_pipeline(steps, LogisticRegression()).fit(X, y), X, y)

    words = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(X.note, y)
    expected = naive.importances(lambda table: words.score(table.note, y), X[["note"]], 3)
    for documents in (X.note, X.note.tolist(), X.note.to_numpy()):
        result = permview.importance(words, documents, y, scoring=None, n_repeats=3)
        np.testing.assert_allclose(result.importances, expected, atol=1e-12)


@pytest.mark.parametrize("labels", [[0, 1], ["no", "yes"], [False, True]])
@pytest.mark.parametrize("holder", [list, pd.Series, pd.DataFrame, pl.Series])
@pytest.mark.parametrize("scoring", ["accuracy", "f1", "roc_auc", "neg_brier_score"])
def test_any_index_and_any_form_of_y(labels, holder, scoring):
    X, y = numbers("binary", n=24)
    options = {"scoring": scoring, "n_repeats": 3, "feature_names": list("abcd")}
    clean = permview.importance(LogisticRegression().fit(X, y), X, y, **options)
    frame = pd.DataFrame(X, index=[9, 3, 3, 7, 1, 0] * 4)
    named = [labels[each] for each in y]
    model = LogisticRegression().fit(frame, named)
    assert_same(permview.importance(model, frame, holder(named), **options), clean)


def test_an_index_in_another_order_is_matched_by_position_and_reported():
    X, y = numbers()
    frame, model = pd.DataFrame(X), LinearRegression().fit(X, y)
    in_order = permview.importance(model, frame, pd.Series(y))
    reordered = permview.importance(model, frame, pd.Series(y, index=frame.index[::-1]))
    assert_same(reordered, in_order)
    assert "index_order" in kinds(reordered)
    assert "index_order" not in kinds(in_order)


@pytest.mark.parametrize(
    ("columns", "labels"),
    [
        ([3, 2, 1, 0], ["3", "2", "1", "0"]),
        (["a", "a", "a (2)", "身長"], ["a", "a (3)", "a (2)", "身長"]),
        ([1, "1", "b", None], ["1", "'1'", "b", "None"]),
        (
            pd.MultiIndex.from_product([["x", "y"], [1, 2]]),
            ["('x', 1)", "('x', 2)", "('y', 1)", "('y', 2)"],
        ),
    ],
)
def test_odd_column_names_get_an_entry_each(columns, labels):
    X, y = numbers()
    frame, slopes = pd.DataFrame(X, columns=columns), np.arange(1.0, 5)

    def model(table):
        assert table.columns.equals(frame.columns)
        return table.to_numpy() @ slopes

    result = permview.importance(model, frame, y, n_repeats=2)
    assert result.feature_names == labels
    expected = naive.importances(lambda table: r2_score(y, table @ slopes), X, 2)
    np.testing.assert_allclose(result.importances, expected)


@pytest.mark.parametrize("engine", ["auto", "batched", "plain"])
@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
def test_a_model_that_overwrites_its_input(engine, container):
    X, y = numbers()
    X = 3 * X + 10
    safe = make_pipeline(StandardScaler(), KNeighborsRegressor()).fit(X, y)
    unsafe = make_pipeline(StandardScaler(copy=False), KNeighborsRegressor()).fit(X.copy(), y)
    given = container(X.copy())
    result = permview.importance(unsafe, given, y, n_repeats=3, engine=engine)
    expected = naive.importances(lambda table: safe.score(table, y), X, 3)
    np.testing.assert_allclose(result.importances, expected, atol=1e-12)
    np.testing.assert_array_equal(given, X)


def test_a_model_that_locks_its_input():
    X, y = numbers()

    def model(table):
        table.flags.writeable = False
        return table[:, 0]

    expected = naive.importances(lambda table: r2_score(y, table[:, 0]), X, 3)
    result = permview.importance(model, X, y, n_repeats=3)
    np.testing.assert_allclose(result.importances, expected, atol=1e-12)
    assert X.flags.writeable
