"""Each finding on a real run in which it must fire, and on its nearest innocent neighbour."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import permview
from permview.datasets import make_credit, make_limbs


def found(model, X, y, **options):
    findings = permview.importance(model, X, y, **options).findings
    by_kind = {finding.kind: finding for finding in findings}
    assert len(by_kind) == len(findings), "at most one of a kind"
    return by_kind


def held_out(model, X, y, **options):
    half = len(X) // 2
    return found(model.fit(X[:half], y[:half]), X[half:], y[half:], **options)


def linear(n=1_000, slopes=(3, 2, 0, 0), noise=1.0, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, len(slopes))), columns=list("abcd"))
    return X, X @ np.array(slopes) + noise * rng.normal(size=n)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "options",
    [{}, {"kind": "ratio"}, {"method": permview.Shapley()}, {"method": permview.Multipass()}],
    ids=["single", "ratio", "shapley", "multipass"],
)
def test_clean_data_raises_none(options, seed):
    X, y = linear(seed=seed)
    assert held_out(Ridge(), X, y, **options) == {}
    assert held_out(RandomForestClassifier(10, random_state=0), X, y > 0, **options) == {}


def test_correlated_is_for_runs_that_shuffle_no_sets():
    finding = held_out(Ridge(), *make_limbs(correlation=0.9), n_repeats=3)["correlated"]
    assert set(finding.features) == {"left_leg", "right_leg"}
    assert "1 more set" in finding.message
    assert held_out(Ridge(), *make_limbs(correlation=0.9)) == {}
    assert held_out(Ridge(), *make_limbs(correlation=0.5), n_repeats=3) == {}


def test_twins_that_are_dealt_with_are_not_raised_again():
    X, y = make_limbs()
    assert held_out(Ridge(), X, y, groups="correlated", n_repeats=5) == {}
    assert "correlated" not in held_out(Ridge(), X, y, shuffle=permview.Conditional(), n_repeats=5)
    left = held_out(Ridge(), X, y, groups={"legs": ["left_leg", "right_leg"]}, n_repeats=5)[
        "correlated"
    ]
    assert set(left.features) == {"left_arm", "right_arm"}


def test_twins_that_the_model_ignores_are_not_raised():
    X, _ = make_limbs()
    assert "correlated" not in held_out(
        DecisionTreeClassifier(max_depth=1), X, X["noise"] > 0, n_repeats=5
    )


def test_twins_are_explained_in_the_methods_own_terms():
    X, y = make_limbs()
    finding = held_out(Ridge(), X, y, method=permview.DropColumn(X[:500], y[:500]))["correlated"]
    assert "refitted" in finding.message


def test_duplicate():
    assert "duplicate" in held_out(Ridge(), *make_limbs(correlation=1), n_repeats=5)
    assert "duplicate" not in held_out(Ridge(), *make_limbs(correlation=0.995), n_repeats=5)


def test_a_category_can_duplicate_another():
    X, y = linear()
    X = X.assign(size=pd.qcut(X["a"], 3, labels=list("SML")))
    X = X.assign(code=X["size"].map({"S": "x", "M": "z", "L": "y"}))
    kinds = found(lambda X: 2 * X["b"], X.drop(columns="a"), y, n_repeats=5)
    assert set(kinds["duplicate"].features) == {"size", "code"}


@pytest.mark.parametrize("kind", ["difference", "ratio"])
def test_harms(kind):
    model = LogisticRegression(max_iter=500).fit(*make_credit())
    drifted = found(model, *make_credit(drift=True, random_state=1), kind=kind)
    assert drifted["harms"].features == ("branch_rating",)
    assert "harms" not in found(model, *make_credit(random_state=1), kind=kind)


def test_harm_in_a_model_without_skill_is_not_blamed_on_the_feature():
    X, y = linear()
    assert "even its best" in found(Ridge().fit(X, -y), X, y)["harms"].message


def test_all_zero():
    signal = np.repeat([0, 1], 50)
    X = np.tile(signal[:, None], 50)
    model = LogisticRegression().fit(X, signal)
    kinds = found(model, X, signal, scoring=None, n_repeats=5)
    assert len(kinds["duplicate"].features) == 50
    assert "d2_brier_score" in kinds["all_zero"].message
    assert "all_zero" not in found(model, X, signal, n_repeats=5)
    assert "all_zero" not in found(model, X, signal, scoring=None)  # the set of all 50 helps


def test_no_skill():
    X, y = linear(slopes=(0, 0, 0, 0))
    assert set(held_out(RandomForestRegressor(5, random_state=0), X, y)) == {"no_skill"}
    assert "no_skill" in held_out(LogisticRegression(), X, y > 1.5)  # 93% right by saying no
    assert "no_skill" not in held_out(Ridge(), *linear(slopes=(0.5, 0, 0, 0)))


def test_leak():
    X, y = linear()
    leaky = X.assign(d=y + 0.05 * X["d"])
    assert held_out(LinearRegression(), leaky, y)["leak"].features == ("d",)
    assert "leak" not in held_out(LinearRegression(), *linear(slopes=(1, 0, 0, 0)))
    assert "leak" not in held_out(LinearRegression(), *linear(noise=0.1), features=["a", "c", "d"])


def test_unused_weight():
    X, y = linear(2_000, slopes=(1, 0, 0, 0), seed=1)
    X["a"] = X["a"] > 0  # one split for the signal, and endless ones for the noise
    X = X[["a", "b"]]
    grown, pruned = (DecisionTreeClassifier(max_depth=d, random_state=0) for d in (None, 2))
    assert held_out(grown, X, y > 0)["unused_weight"].features == ("b",)
    assert "unused_weight" not in held_out(pruned, X, y > 0)


def test_a_column_that_has_outgrown_the_trees_is_explained():
    X, y = linear()
    X["year"], y = np.arange(len(X)), y + np.arange(len(X)) / 100
    forest = RandomForestRegressor(10, random_state=0)
    finding = held_out(forest, X, y)["unused_weight"]
    assert finding.features == ("year",) and "beyond the range" in finding.message
    assert "noise" not in finding.message
    order = np.random.default_rng(0).permutation(len(X))
    assert "unused_weight" not in held_out(forest, X.iloc[order], np.asarray(y)[order])


def test_a_large_coefficient_on_a_small_unit_is_blamed_on_the_unit():
    X, y = linear()
    kinds = held_out(LinearRegression(), X.assign(c=X["c"] / 1e4), y)
    assert "unit" in kinds["unused_weight"].message


def test_few_rows():
    X, y = linear()
    for every, expected in ((400, True), (10, False)):
        flag = np.arange(1_000) % every == 0
        kinds = held_out(Ridge(1e-3), X.assign(c=flag * 1.0), y + 40 * flag)
        assert ("few_rows" in kinds) == expected


def test_a_model_with_class_weights_is_judged_by_its_ranking():
    X, y = linear(4_000, noise=4)
    model = LogisticRegression(class_weight="balanced").fit(X, y > 9)
    assert permview.importance(model, X, y > 9, n_repeats=1).baseline < -1
    assert found(model, X, y > 9) == {}


def test_log_loss_that_rests_on_a_probability_of_zero():
    X, y = linear(noise=3)
    forest = RandomForestClassifier(10, random_state=0)
    message = held_out(forest, X, y > 0, scoring="neg_log_loss")["zero_probability"].message
    chances = forest.predict_proba(X[500:])[np.arange(500), (y[500:] > 0) * 1]
    assert f"in {(chances == 0).sum()} of the rows" in message and "d2_brier_score" in message
    both = held_out(forest, X, y > 0, scoring=["neg_log_loss", "d2_brier_score"])
    assert "d2_brier_score" not in both["zero_probability"].message
    assert held_out(LogisticRegression(), X, y > 0, scoring="neg_log_loss") == {}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", [DecisionTreeClassifier(), DecisionTreeRegressor()], ids=str)
def test_a_truth_table_raises_none(model):
    X, y = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}), [0, 1, 1, 0]
    assert found(model.fit(X, y), X, y, n_repeats="exact") == {}


def test_a_sum_over_dummies_is_no_unused_weight():
    X, y = linear(slopes=(1, 0, 0, 0))
    X["town"] = np.arange(1_000) % 97
    encode = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    model = make_pipeline(encode, LinearRegression())
    assert held_out(model, X, y) == {}
    assert permview.importance(model, X, y, n_repeats=1).to_frame().weight.max() > 10


def test_columns_that_cannot_move_share_one_finding():
    X, y = linear()
    kinds = found(Ridge().fit(X, y), X.assign(a=0.0, b=1.0), y)
    assert kinds["not_shuffled"].features == ("a", "b")


def test_the_estimator_warns_of_a_leak():
    X, y = linear()
    with pytest.warns(UserWarning, match='"d" predicts the target') as caught:
        permview.PermutationImportance(Ridge(), cv=2).fit(X.assign(d=y), y)
    assert caught[0].filename == __file__


def test_imbalanced():
    X, y = linear(3_000)
    model = LogisticRegression(class_weight="balanced")
    assert "d2_brier_score" in held_out(model, X, y > 7, scoring=None)["imbalanced"].message
    assert "roc_auc" in held_out(RidgeClassifier(), X, y > 7)["imbalanced"].message
    assert "imbalanced" not in held_out(model, X, y > 7)
    assert "imbalanced" not in held_out(model, X, y > 7, scoring=["accuracy", "roc_auc"])
    assert "imbalanced" not in held_out(model, X, y > 2, scoring=None)


@pytest.mark.parametrize("scoring", ["f1", "average_precision"])
def test_positive_class(scoring):
    X, y = linear()
    words, options = np.where(y > 3, "ill", "well"), {"scoring": scoring}
    finding = held_out(LogisticRegression(), X, words, **options)["positive_class"]
    assert "target='ill'" in finding.message
    assert held_out(LogisticRegression(), X, words, target="ill", **options) == {}
    assert held_out(LogisticRegression(), X, np.where(y > 3, "yes", "no"), **options) == {}
    assert held_out(LogisticRegression(), X, y < 3, **options) == {}


def test_each_metric_has_its_own_findings():
    X, y = linear()
    model = LogisticRegression().fit(X, y > 3)
    model.intercept_ -= 100  # it ranks as well as before, and always says no
    result = permview.importance(model, X, y > 3, scoring=["roc_auc", "f1"])
    assert not result.findings
    assert "all_zero" in [finding.kind for finding in result["f1"].findings]


def test_twins_with_opposite_coefficients_are_called_inflated():
    X, y = linear()
    X = X.assign(b=X["a"] + X["b"] / 100)
    assert "inflates" in held_out(LinearRegression(), X, y, n_repeats=5)["correlated"].message
    assert "inflates" not in held_out(Ridge(), *make_limbs(), n_repeats=5)["correlated"].message


def test_perfect_baseline():
    X, y = linear()
    tree = DecisionTreeClassifier(random_state=0)
    assert "perfect_baseline" not in held_out(tree, X, y > 0)
    assert "perfect_baseline" in found(tree, X[:500], y[:500] > 0)
    forest = RandomForestClassifier(30, random_state=0).fit(X[:200], y[:200] > 0)
    assert "perfect_baseline" in found(forest, X[:200], y[:200] > 0)


def test_more_shuffles_and_more_rows():
    model = Ridge().fit(*linear(slopes=(1, 1, 0, 0)))
    X, y = linear(slopes=(1, 1, 0, 0), seed=1)
    unsettled = {"more_shuffles", "more_rows"}
    assert found(model, X, y, max_samples=8, n_repeats=2).keys() & unsettled == {"more_shuffles"}
    assert found(model, X[:12], y[:12], n_repeats=100).keys() & unsettled == {"more_rows"}
    assert not found(model, X, y, n_repeats=2).keys() & unsettled


def test_without_labels_only_the_columns_are_judged():
    X, y = make_limbs()
    assert set(found(Ridge().fit(X, y), X, None, scoring="prediction", n_repeats=5)) == {
        "correlated"
    }


def test_the_most_pressing_comes_first():
    X, y = make_limbs()
    result = permview.importance(
        Ridge().fit(X, y), X.assign(left_leg=160 - X["left_leg"]), y, n_repeats=5
    )
    kinds = [finding.kind for finding in result.findings]
    assert kinds == ["harms", "correlated"]
    assert set(result.findings[1].features) == {"left_leg", "right_leg"}
