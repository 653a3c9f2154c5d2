"""``compare`` says whether a score is better."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import fbeta_score, make_scorer, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor

import permview
from tests.samples import numbers

X, Y = numbers(n=400)
MSE = "neg_mean_squared_error"


def without_weak(X):
    return 2 * X[:, 0]


def right(X):
    return 2 * X[:, 0] + 0.7 * X[:, 1]


def run(model, rows=slice(None), y=Y, **options):
    return permview.importance(
        model, X[rows], y[rows], **{"scoring": MSE, "n_repeats": 2} | options
    )


def second(*results, **options):
    comparison = permview.compare(*results)
    comparison.close()
    return comparison.scores(**options).iloc[-1]


def test_the_paired_interval_is_that_of_the_rows_differences():
    row = second(run(without_weak), run(right, random_state=1, y=pd.Series(Y)))
    gains = (Y - without_weak(X)) ** 2 - (Y - right(X)) ** 2
    low, high = stats.ttest_1samp(gains, 0).confidence_interval()
    assert row.paired and row.verdict == "better"
    assert row.difference == pytest.approx(gains.mean())
    np.testing.assert_allclose([row.low, row.high], [low, high], atol=0.08 * (high - low))


@pytest.mark.parametrize(
    "scoring", ["roc_auc", permview.Metric(roc_auc_score, response="predict_proba")]
)
def test_an_auc_gets_about_the_interval_of_a_paired_bootstrap(scoring):
    y, rng = Y > 0, np.random.default_rng(0)
    first = make_pipeline(FunctionTransformer(lambda X: X[:, :1]), LogisticRegression()).fit(X, y)
    other = LogisticRegression().fit(X, y)
    row = second(*(run(model, y=y, scoring=scoring) for model in (first, other)))
    old, new = first.decision_function(X), other.decision_function(X)
    samples = rng.integers(400, size=(100, 400))
    gains = [roc_auc_score(y[at], new[at]) - roc_auc_score(y[at], old[at]) for at in samples]
    assert row.paired and 0.7 < (row.high - row.low) / (4 * np.std(gains)) < 1.6


def test_the_verdicts():
    def nearly(X):
        return right(X) + 0.01 * X[:, 3]

    assert second(run(right), run(without_weak)).verdict == "worse"
    assert second(run(right), run(nearly)).verdict == "unclear"
    assert second(run(right), run(nearly), tolerance=0.01).verdict == "no worse"
    assert second(run(right), run(right)).verdict == "no worse"
    with pytest.raises(ValueError, match="tolerance"):
        second(run(right), run(right), tolerance=-1)


@pytest.mark.parametrize(
    "options",
    [{"rows": slice(200)}, {"clusters": np.arange(400) // 2}, {"sample_weight": X[:, 2] > 0}],
)
def test_other_rows_are_not_paired(options):
    paired, row = (second(run(without_weak), run(right, **each)) for each in ({}, options))
    assert not row.paired and "differ" in row.caveat
    assert row.high - row.low > 1.4 * (paired.high - paired.low)


@pytest.mark.parametrize(("seed", "paired"), [(0, True), (1, False)])
def test_cross_validated_results_are_paired_by_their_folds(seed, paired):
    before = permview.importance(Ridge(), X[:, :1], Y, cv=4, n_repeats=1)
    after = permview.importance(Ridge(), X, Y, cv=4, n_repeats=1, random_state=seed)
    row = second(before, pickle.loads(pickle.dumps(after)))
    assert (row.paired, row.verdict) == (paired, "better" if paired else "unclear")


def test_what_cannot_be_compared_says_so():
    old = pickle.loads((Path(__file__).parents[1] / "stored/format-1.pickle").read_bytes())["folds"]
    rows = {
        "older permview": second(old["r2"], run(right, scoring="r2")),
        "no interval": second(*(run(m, scoring="neg_max_error") for m in (right, without_weak))),
        "two different": second(run(right, scoring={"s": "r2"}), run(right, scoring={"s": MSE})),
    }
    for caveat, row in rows.items():
        assert caveat in row.caveat and row.verdict == "unclear" and np.isnan(row.low)


def test_the_table_chart_and_words():
    options = {"scoring": [MSE, "r2"]}
    comparison = permview.compare(before=run(without_weak, **options), after=run(right, **options))
    scores = comparison.scores()
    assert scores[["label", "metric"]].to_numpy().tolist() == [
        [label, metric] for label in ("before", "after") for metric in (MSE, "r2")
    ]
    assert comparison.to_frame().groupby("label").size().to_dict() == {"before": 8, "after": 8}
    said = f"“after” is better than “before”: mean squared error −{scores.difference[2]:.3f}"
    assert comparison._state["picture"]["verdicts"][0].startswith(said)
    assert said in repr(comparison) and said in comparison.chart().title.subtitle[0]
    assert said in comparison.to_html() and "after: Drop in R²" in comparison.to_html()
    comparison.close()


def quantile_loss(share):
    return permview.Metric(
        lambda y, said: np.quantile(abs(y - said), share), greater_is_better=False
    )


def test_a_metric_is_known_by_what_it_does():
    y = Y > 2
    model = LogisticRegression().fit(X, y)

    def f(beta):
        return run(model, y=y, scoring=make_scorer(fbeta_score, beta=beta))

    def scorer(power):
        return lambda model, X, y: -np.mean(abs(y - model(X)) ** power)

    class Scoring:
        def __init__(self, power):
            self.power, self.predict = power, right

        def score(self, X, y):
            return -np.mean(abs(y - self.predict(X)) ** self.power)

    def own(power):
        return run(Scoring(power), scoring=None)

    def of(make):
        return lambda argument: run(right, scoring=make(argument))

    cases = [(f, 4, 0.25), (of(quantile_loss), 0.9, 0.2), (of(scorer), 1, 4), (own, 1, 4)]
    for make, one, other in cases:
        first = pickle.loads(pickle.dumps(make(one)))
        row = second(first, make(other))
        assert row.verdict == "unclear" and "different metrics" in row.caveat
        assert second(first, make(one)).verdict == "no worse"


@pytest.mark.parametrize("rows", [slice(200), slice(200, None)], ids=["same rows", "other rows"])
def test_a_model_of_log_y_is_not_better_than_one_of_y(rows):
    raw = run(lambda X: np.exp(right(X) / 2), slice(200), y=np.exp(Y / 2))
    row = second(raw, run(lambda X: right(X) / 2, rows, y=Y / 2))
    assert row.verdict == "unclear" and "y differs" in row.caveat


def test_another_y_of_the_same_size_is_told_from_other_rows():
    row = second(run(without_weak), run(lambda X: 2.3 * X[:, 2], y=2.3 * X[:, 2]))
    assert row.verdict == "unclear" and "y differs" in row.caveat
    assert (
        second(run(lambda X: 0 * X[:, 0], slice(200)), run(right, slice(200, None))).verdict
        == "better"
    )


def test_one_class_is_not_better_than_another():
    y = np.digitize(Y, [-1, 1])
    model = LogisticRegression().fit(X, y)
    row = second(*(run(model, y=y, target=each, scoring="roc_auc") for each in (1, 2)))
    assert row.verdict == "unclear" and "different classes" in row.caveat


def test_weights_do_not_make_a_model_better_than_itself():
    row = second(run(right), run(right, sample_weight=abs(Y - right(X)) < 0.3))
    assert row.verdict == "unclear" and "weights differ" in row.caveat


@pytest.mark.parametrize("scoring", [MSE, "neg_median_absolute_error"])
def test_segments_are_compared_as_their_rows_would_be(scoring):
    inside = X[:, 0] > 0
    before, after = (run(m, by=inside, scoring=scoring).segments for m in (without_weak, right))
    row = second(before[True], after[True])
    alone = second(*(run(m, inside, scoring=scoring) for m in (without_weak, right)))
    assert row.paired and (row.low, row.high) == pytest.approx((alone.low, alone.high))
    row = second(after[True], after[False])
    assert not row.paired and row.low < row.difference < row.high
    if scoring == MSE:
        losses = (Y - right(X)) ** 2
        welch = stats.ttest_ind(losses[inside], losses[~inside], equal_var=False)
        low, high = welch.confidence_interval()
        np.testing.assert_allclose([row.low, row.high], [low, high], atol=0.2 * (high - low))


def test_dropping_the_id_that_kept_groups_in_one_fold_is_not_called_better():
    rng = np.random.default_rng(0)
    ids = rng.integers(0, 100, 800)
    table = pd.DataFrame({"customer_id": ids, "a": rng.normal(size=100)[ids]})
    y = 2 * rng.normal(size=100)[ids] + 0.3 * rng.normal(size=800)
    raw, no_id = (
        permview.importance(DecisionTreeRegressor(random_state=0), each, y, cv=5, n_repeats=2)
        for each in (table, table[["a"]])
    )
    comparison = permview.compare(raw=raw, no_id=no_id)
    score = comparison.scores().iloc[1]
    assert score.low > 0 and score.verdict == "unclear" and "same clusters" in repr(comparison)
    with pytest.raises(TypeError, match="Pickle the results"):
        pickle.dumps(comparison)
