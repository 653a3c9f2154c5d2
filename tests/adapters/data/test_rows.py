"""Row labels, and arguments that hold a value for each row or column."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Ridge

import permview
from tests.samples import assert_same, numbers

VALUES, Y = numbers(n=30)
X = pd.DataFrame(VALUES, columns=list("abcd"), index=np.random.default_rng(0).permutation(30))
MODEL = Ridge().fit(X, Y)
INDEXES = {
    "numbers": X.index,
    "text": pd.Index([f"row {n}" for n in X.index], name="who"),
    "times": pd.date_range("2024-03-30", periods=30, freq="h", tz="Europe/Oslo"),
    "periods": pd.period_range("2024-01", periods=30, freq="M"),
    "categories": pd.CategoricalIndex(list("cab") * 10, categories=list("cba"), ordered=True),
    "levels": pd.MultiIndex.from_product([range(10), list("xyz")], names=["id", "wave"]),
}


@pytest.mark.parametrize("index", INDEXES)
def test_per_row_keeps_the_index_also_in_a_pickle(index):
    rows = X.set_axis(INDEXES[index])
    result = permview.importance(MODEL, rows, Y, per_row=True, n_repeats=2)
    pd.testing.assert_index_equal(result.per_row.index, rows.index)
    again = pickle.loads(pickle.dumps(result))
    pd.testing.assert_frame_equal(again.per_row, result.per_row, check_freq=False)


REORDERED = pd.Series(np.arange(30) % 3 + 1.0)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("sample_weight", {"sample_weight": REORDERED}),
        ("strata", {"shuffle": permview.Within(REORDERED)}),
        ("y_train", {"method": permview.DropColumn(X, pd.Series(Y))}),
    ],
)
def test_any_reordered_index_is_told(name, options):
    [said] = [
        each.message
        for each in permview.importance(MODEL, X, Y, **options).findings
        if each.kind == "index_order"
    ]
    assert name in said


@pytest.mark.parametrize("holder", [list, tuple, pd.Series])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("sample_weight", np.arange(30) % 3),
        ("groups", np.array([0, 0, 1, 2])),
        ("features", np.array([True, False, True, False])),
        ("features", np.array([2, 0])),
        ("feature_names", np.array(list("wxyz"))),
    ],
)
def test_a_list_or_series_does_as_an_array(name, values, holder):
    results = (
        permview.importance(MODEL, X, Y, n_repeats=2, **{name: each})
        for each in (values, holder(values.tolist()))
    )
    assert_same(*results)


@pytest.mark.parametrize("scoring", [None, ["r2"], ["r2", "neg_mean_squared_error"]])
def test_a_result_has_the_keys_of_scikit_learns(scoring):
    options = {"scoring": scoring, "n_repeats": 2, "random_state": 0}
    ours = permview.importance(MODEL, X, Y, **options)
    theirs = permutation_importance(MODEL, X, Y, **options)
    assert set(ours.keys()) == set(theirs.keys())
    for mine, other in [(ours[key], theirs[key]) for key in scoring or ()] or [(ours, theirs)]:
        for key, values in other.items():
            np.testing.assert_allclose(mine[key], values, atol=1e-12)
