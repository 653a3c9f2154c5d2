import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, stats

from permview._adapters.data import as_table
from permview._adapters.data.association import association, correlated_groups, onehot_groups
from permview._adapters.data.features import Header


def groups_of(find, X):
    table = as_table(X)
    return find(table, Header(table).labels)


def twins(n):
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, n))
    return np.c_[a, b, c, 0.1 * rng.normal(size=n) - a, np.exp(b), np.ones(n)]


def test_it_is_spearman_cramer_and_the_correlation_ratio():
    rng = np.random.default_rng(0)
    x = rng.normal(size=900)
    a, b, c, d = (x + 0.4 * rng.normal(size=900) for _ in range(4))
    X = pd.DataFrame({"a": a, "b": b.round(), "c": pd.qcut(c, 3), "d": pd.qcut(d, 4).astype(str)})
    found = association(as_table(X), range(4))
    assert found[0, 1] == pytest.approx(stats.spearmanr(X["a"], X["b"])[0], abs=1e-5)
    ranks = X["a"].rank()
    ratio = ranks.groupby(X["c"], observed=True).transform("mean").std() / ranks.std()
    assert found[0, 2] == pytest.approx(ratio, abs=0.005)  # ours takes off the bias
    cramer = stats.contingency.association(pd.crosstab(X["c"], X["d"]).to_numpy())
    assert found[2, 3] == pytest.approx(cramer, abs=0.005)


@pytest.mark.parametrize("n", [100, 5_000])
@pytest.mark.parametrize(
    "container", [np.array, pd.DataFrame, pl.DataFrame, sparse.csr_array, np.ndarray.tolist]
)
def test_clusters_in_any_container(container, n):
    assert list(groups_of(correlated_groups, container(twins(n))).values()) == [(0, 3), (1, 4)]


def test_mixed_types_and_missing_values():
    rng = np.random.default_rng(0)
    city, day = rng.integers(6, size=400), rng.integers(365, size=400)
    X = pd.DataFrame(
        {
            "city": pd.Categorical(city),
            "country": np.array(list("aabbcc"))[city],
            "id": [f"row {number}" for number in range(400)],
            "date": pd.to_datetime(day, unit="D", utc=True),
            "day": pd.Series(day, dtype="Int64").where(rng.random(400) > 0.05),
            "tags": [[number] for number in range(400)],
            "empty": np.nan,
        }
    )
    assert groups_of(correlated_groups, X) == {"city + country": (0, 1), "date + day": (3, 4)}


def test_chance_makes_no_group():
    rng = np.random.default_rng(0)
    assert groups_of(correlated_groups, rng.normal(size=(12, 1_000))) == {}
    assert groups_of(correlated_groups, rng.random((200, 1_000)) < 0.005) == {}
    assert groups_of(correlated_groups, rng.integers(8, size=(40, 200)).astype(str)) == {}


def test_too_many_columns_are_refused():
    with pytest.raises(ValueError, match="Spell out"):
        groups_of(correlated_groups, sparse.eye(5_000, format="csr"))


@pytest.mark.parametrize("drop_first", [False, True])
def test_dummies_gather_under_their_column(drop_first):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "is_big": rng.integers(2, size=99),
            "is_red": rng.integers(2, size=99),
            "home_type": rng.choice(["flat", "house", "boat"], 99),
            "home_city": rng.choice(["Oslo", "New York", "New_Delhi", "Bern"], 99),
        }
    )
    dummies = pd.get_dummies(X, drop_first=drop_first)
    expected = {
        name: tuple(np.flatnonzero(dummies.columns.str.startswith(name)))
        for name in ("home_type", "home_city")
    }
    assert groups_of(onehot_groups, dummies) == expected


def test_unnamed_dummies_are_neighbours_with_exactly_one_on():
    rng = np.random.default_rng(0)
    first, second = np.eye(3)[rng.integers(3, size=99)], np.eye(2)[rng.integers(2, size=99)]
    X = np.c_[rng.integers(2, size=99), first, second, rng.normal(size=99)]
    assert groups_of(onehot_groups, X) == {"x1 to x3": (1, 2, 3), "x4 to x5": (4, 5)}


def test_one_categorys_name_can_begin_anothers():
    X = pd.DataFrame({"heat": list("aabb"), "heat_rating": list("xyxy")})
    assert groups_of(onehot_groups, pd.get_dummies(X)) == {"heat": (0, 1), "heat_rating": (2, 3)}


def test_a_group_never_takes_a_columns_name():
    X = pd.DataFrame({"a": [1.5, 2, 3], "a_x": [1, 0, 0], "a_y": [0, 1, 0]})
    assert groups_of(onehot_groups, X) == {"a (group)": (1, 2)}
