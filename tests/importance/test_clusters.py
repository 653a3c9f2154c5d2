"""Rows that belong together, and a ranker's queries."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catboost import CatBoostRanker
from lightgbm import LGBMRanker
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error, ndcg_score
from xgboost import XGBRanker

import permview
from tests import naive
from tests.samples import assert_same, kinds, numbers

VALUES, Y = numbers(n=60)
ONCE = pd.DataFrame(VALUES, columns=list("abcd"))
MODEL = Ridge().fit(ONCE, Y)
WHO = np.repeat(np.arange(60), 8)
X, COPIED = ONCE.iloc[WHO].reset_index(drop=True), Y[WHO]


def width(result):
    return (result.to_frame().high - result.to_frame().low).iloc[0]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_repeats": "exact"},
        {"engine": "plain", "max_samples": 0.5},
        {"scoring": "neg_root_mean_squared_error"},
        {"scoring": permview.Metric(mean_absolute_error, greater_is_better=False)},
        {"scoring": lambda model, X, y: model.score(X, y)},
        {"method": permview.Shapley()},
        {"method": permview.Multipass()},
        {"method": permview.DropColumn(ONCE, Y), "n_repeats": "auto"},
        {"shuffle": permview.Blocks(3)},
    ],
    ids=lambda options: ", ".join(options),
)
def test_copies_of_a_row_count_as_that_row(options):
    options = {"n_repeats": 10} | options
    clustered = permview.importance(MODEL, X, COPIED, clusters=WHO, **options)
    unaware = permview.importance(MODEL, X, COPIED, **options)
    plain = {key: value for key, value in options.items() if key not in ("max_samples", "shuffle")}
    assert 0.6 < width(clustered) / width(permview.importance(MODEL, ONCE, Y, **plain)) < 1.7
    np.testing.assert_array_equal(clustered.importances, unaware.importances)
    assert set(clustered.to_frame().interval) == {"clusters"}
    assert "480 rows of 60 clusters" in repr(clustered) and "independent" not in repr(clustered)


def test_a_pair_inside_one_cluster_counts_once():
    X, y = numbers(n=400)
    who, options = np.arange(400) // 4, {"scoring": "neg_mean_squared_error", "per_row": True}
    result = permview.importance(
        lambda X: 2 * X[:, 0], X, y, clusters=who, shuffle=permview.Within(who), **options
    )
    by_cluster = result.per_row.x0.groupby(who).mean()
    assert result._record.first.se[0] == pytest.approx(by_cluster.sem(), rel=0.03)


@pytest.mark.parametrize(
    ("table", "clusters"),
    [
        (X, WHO.tolist()),
        (X, pd.Series(WHO).map("customer {}".format)),
        (X, pl.Series(WHO)),
        (X.assign(who=WHO), "who"),
        (pl.from_pandas(X.assign(who=WHO)), "who"),
        (X.set_axis(pd.Index(WHO, name="who")), "who"),
        (X.set_axis(pd.MultiIndex.from_arrays([X.index, WHO], names=["row", "who"])), "who"),
    ],
)
def test_every_way_to_give_clusters(table, clusters):
    expected = permview.importance(MODEL, X, COPIED, clusters=WHO)
    assert_same(permview.importance(MODEL, table, COPIED, clusters=clusters), expected)


def test_a_column_that_the_model_knows_stays_a_feature():
    table = X.assign(who=WHO)
    model = RandomForestRegressor(3, random_state=0).fit(table, COPIED)
    assert "who" in permview.importance(model, table, COPIED, clusters="who").feature_names


def test_clusters_of_one_row_change_nothing():
    alone = permview.importance(MODEL, ONCE, Y, clusters=np.arange(60))
    assert_same(alone, permview.importance(MODEL, ONCE, Y))


@pytest.mark.parametrize(
    ("clusters", "cause"),
    [
        (WHO[1:], "one label for each of X's 480 rows"),
        (np.where(WHO == 3, np.nan, WHO), "missing in 8 of 480"),
        (WHO * 0, "same label in every row"),
        ("customer", "no column 'customer'"),
    ],
)
def test_bad_clusters(clusters, cause):
    with pytest.raises(ValueError, match=cause):
        permview.importance(MODEL, X, COPIED, clusters=clusters)


def test_a_handful_of_clusters_gives_no_verdict():
    result = permview.importance(MODEL, X, COPIED, clusters=WHO % 4)
    assert set(result.to_frame().verdict) == {"unclear"}
    assert "fewer than 6 clusters" in result.findings[0].message
    assert "few_clusters" in kinds(result)


QUERIES = np.repeat(np.arange(15), [8] * 14 + [48])
RANKED = pd.DataFrame(numbers(n=160)[0], columns=list("abcd"))
GRADES = np.digitize(numbers(n=160)[1], [0, 1.5, 3])


@pytest.mark.parametrize(
    "params",
    [{}, {"eval_metric": "ndcg@3"}, {"objective": "rank:map"}, {"ndcg_exp_gain": False}],
    ids=str,
)
def test_xgboosts_ranker_gets_its_own_score(params):
    y = GRADES > 1 if "objective" in params else GRADES
    model = XGBRanker(n_estimators=5, n_jobs=1, **params).fit(RANKED.assign(qid=QUERIES), y)
    expected = naive.importances(lambda X: model.score(X.assign(qid=QUERIES), y), RANKED, 2)
    for table, options in ((RANKED.assign(qid=QUERIES), {}), (RANKED, {"clusters": QUERIES})):
        result = permview.importance(model, table, y, n_repeats=2, **options)
        np.testing.assert_allclose(result.importances, expected, atol=1e-6)
        assert set(result.to_frame().interval) == {"clusters"}
    with pytest.raises(ValueError, match="each row's query"):
        permview.importance(model, RANKED, y, n_repeats=2)


def test_catboosts_ranker_gets_its_own_score():
    model = CatBoostRanker(iterations=5, verbose=0, allow_writing_files=False, thread_count=1)
    model.fit(RANKED, GRADES, group_id=QUERIES)
    expected = naive.importances(lambda X: model.score(X, GRADES, group_id=QUERIES), RANKED, 2)
    result = permview.importance(model, RANKED, GRADES, clusters=QUERIES, n_repeats=2)
    np.testing.assert_allclose(result.importances, expected, atol=1e-6)


def test_lightgbms_ranker_gets_ndcg_for_each_query():
    model = LGBMRanker(n_estimators=5, min_child_samples=3, n_jobs=1, verbose=-1)
    sizes = np.bincount(QUERIES)
    model.fit(RANKED, GRADES, group=sizes, eval_set=[(RANKED, GRADES)], eval_group=[sizes])
    result = permview.importance(model, RANKED, GRADES, clusters=QUERIES)
    assert result.metric == "ndcg@5"
    assert result.baseline == pytest.approx(model.evals_result_["training"]["ndcg@5"][-1])

    def score(X):  # without ties, which scikit-learn treats in its own way
        scores = model.predict(X) - 1e-9 * np.arange(160)
        parts = ((2.0 ** GRADES[q == QUERIES] - 1, scores[q == QUERIES]) for q in range(15))
        return np.mean([ndcg_score([y], [own], k=5) if y.any() else 1 for y, own in parts])

    np.testing.assert_allclose(
        result.importances[:, :2], naive.importances(score, RANKED, 2), atol=1e-9
    )
    with pytest.raises(ValueError, match="queries are missing"):
        permview.importance(model, RANKED, GRADES)


@pytest.mark.parametrize("model", [LGBMRanker(verbose=-1), XGBRanker()], ids=["lgbm", "xgb"])
def test_a_ranker_is_cross_validated_by_query(model):
    model.set_params(n_estimators=5, n_jobs=1)
    order = np.random.default_rng(0).permutation(160)
    table = RANKED.assign(qid=QUERIES).iloc[order]
    result = permview.importance(model, table, GRADES[order], cv=3, n_repeats=3)
    assert result.metric.startswith("ndcg") and result.feature_names == list("abcd")
    assert result.to_frame().feature[0] == "a"
