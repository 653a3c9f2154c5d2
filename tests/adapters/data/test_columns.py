"""Every kind of column and of column name works wherever one kind does."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import permview
from permview._adapters.data import as_column, as_table
from permview._adapters.data.columns import as_codes, ordered_values
from tests.messy import LABELS, NUMBERS, TIMES, column

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200, 4)), columns=list("abcd"))
Y = 3 * X.a + X.b + RNG.normal(size=200) / 2
MODEL = Ridge().fit(X, Y)
ORDER = RNG.permutation(200)
BLANK = range(0, 200, 5)


def measure(model=MODEL, table=X, y=Y, **options):
    return permview.importance(model, table, y, n_repeats=2, **options)


def by_segment(result):
    return [each.importances for each in result.segments.values()]


@pytest.mark.parametrize("kind", NUMBERS | TIMES)
def test_numbers_and_times_keep_their_order_and_distances(kind):
    values = ordered_values(column(kind, [3, 1, 9, 5], blank=[2]), times=True)
    np.testing.assert_allclose((values - values[1]) / (values[0] - values[1]), [1, 0, np.nan, 2])


@pytest.mark.parametrize("kind", NUMBERS | TIMES | LABELS)
def test_equal_cells_share_a_code_and_so_do_blanks(kind):
    assert as_codes(column(kind, [3, 1, 9, 3, 8], blank=[2, 4])).tolist() == [0, 1, 2, 0, 2]


@pytest.mark.parametrize("kind", NUMBERS | TIMES)
def test_by_cuts_any_ordered_kind_into_quartiles(kind):
    ranks = pd.Series(ORDER).drop(BLANK).rank().reindex(range(200))
    expected = by_segment(measure(by=(ranks - 1) // 40))
    assert len(expected) == 5
    np.testing.assert_array_equal(by_segment(measure(by=column(kind, ORDER, BLANK))), expected)


@pytest.mark.parametrize("kind", ["int", "date", "zoned", "duration", "time", "text", "category"])
@pytest.mark.parametrize("library", [pa.array, pa.chunked_array, pl.Series, list])
def test_labels_are_the_same_from_any_library(kind, library):
    given = column(kind, ORDER % 20, BLANK)
    cells = pa.array(given, from_pandas=True)
    other = library([cells] if library is pa.chunked_array else cells)
    other = as_column(cells.to_pylist() if library is list else other)
    np.testing.assert_array_equal(as_codes(other), as_codes(given))
    np.testing.assert_equal(*(ordered_values(each, times=True) for each in (other, given)))


def test_a_table_numbers_an_arrow_dictionary_without_gaps():
    table = as_table(column("arrow dictionary", [3, 1, 9, 3, 8], blank=[2, 4]))
    assert table.codes((0,)).tolist() == [0, 1, 2, 0, 2]


def test_a_number_with_most_rows_at_its_cap_gives_two_segments():
    assert list(measure(by=ORDER.clip(max=40)).segments) == ["under 39.5", "over 39.5"]


def test_a_blank_in_a_text_column_gives_scikit_learns_numbers():
    table = X.assign(town=column("text", ORDER % 2, blank=[5]))
    encode = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    model = make_pipeline(encode, Ridge()).fit(table, Y)
    expected = permutation_importance(model, table, Y, n_repeats=2, random_state=0)
    result = measure(model, table)
    np.testing.assert_allclose(result.importances, expected.importances, atol=1e-9)
    assert "check_failed" not in [each.kind for each in result.findings]


NAMES = {
    "levels": pd.MultiIndex.from_product([["spend", "visits"], ["mean", "max"]]),
    "numbers": [3, 2, 1, 0],
    "dates": pd.date_range("2024-01-01", periods=4),
}
USES = {
    "by": lambda key, _: {"by": key},
    "clusters": lambda key, _: {"clusters": key},
    "Within": lambda key, _: {"shuffle": permview.Within(key)},
    "features": lambda key, _: {"features": key},
    "group": lambda key, _: {"groups": {"one": key}},
    "groups": lambda key, other: {"groups": {"two": [key, other]}},
    "pairs": lambda key, other: {"method": permview.Interactions(pairs=[(key, other)])},
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("names", NAMES)
def test_any_name_of_a_column_works_as_text_does(names, use):
    def model(table):
        return table.iloc[:, 0] * table.iloc[:, 3]

    table, names = X.assign(d=ORDER % 4), NAMES[names]
    expected = measure(model, table, **USES[use]("d", "a"))
    result = measure(model, table.set_axis(names, axis=1), **USES[use](names[3], names[0]))
    np.testing.assert_array_equal(result.importances, expected.importances)
    np.testing.assert_array_equal(by_segment(result), by_segment(expected))
    np.testing.assert_array_equal(result.to_frame().low, expected.to_frame().low)


def test_target_takes_the_tuple_that_names_a_column_of_y():
    y = pd.DataFrame({("y", "first"): X.c, ("y", "second"): Y})
    result = measure(Ridge().fit(X, y), X, y, target=("y", "second"))
    np.testing.assert_allclose(result.importances, measure().importances, atol=1e-9)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"features": [1, 4]}, ["a", "d"]),
        ({"features": [False, True, False, False, True]}, ["a", "d"]),
        ({"groups": {"g": [1, 2]}}, ["g", "c", "d"]),
        ({"groups": np.array([0, 1, 1, 2, 2])}, ["1", "2"]),
        ({"groups": [None, "g", "g", None, None]}, ["g", "c", "d"]),
        ({"method": permview.Interactions(pairs=[(1, 2)])}, ["a × b"]),
    ],
)
def test_positions_are_those_of_x_as_passed(options, expected):
    table = X.assign(id=ORDER // 4)[["id", *X]]
    assert measure(table=table, clusters="id", **options).feature_names == expected


def test_a_column_that_is_set_aside_keeps_its_number_and_is_no_feature():
    model, table = Ridge().fit(X.to_numpy(), Y), np.column_stack([ORDER // 4, X])
    assert measure(model, table, clusters=0).feature_names == ["x1", "x2", "x3", "x4"]
    with pytest.raises(ValueError, match="column 0 only labels the rows"):
        measure(model, table, clusters=0, features=[0])


def test_within_takes_an_index_level_or_a_column_that_the_model_lacks():
    expected = measure(shuffle=permview.Within(ORDER % 3)).importances
    table = X.assign(shop=ORDER % 3)
    for each in (table, table.set_index("shop")):
        result = measure(table=each, shuffle=permview.Within("shop"))
        np.testing.assert_array_equal(result.importances, expected)


def test_own_groups_stay_as_they_are_and_others_are_found():
    table = X.assign(b=X.a + X.b / 10, d=X.c + X.d / 10)
    found = measure(table=table, groups=[{"mine": ["a"]}, "correlated"]).groups
    assert found["c + d"] == ["c", "d"]
    assert found.get("mine", ["a"]) == ["a"]
    everything = measure(table=table, groups=[{"all": list(X)}, "onehot", "correlated"])
    assert everything.feature_names == ["all"]
    with pytest.raises(ValueError, match="groups must be"):
        measure(groups=[{"mine": ["a"]}, "corelated"])
