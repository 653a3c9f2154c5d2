"""Each finding on a real run in which it must fire, and on its nearest innocent neighbour."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier

import permview
from permview.datasets import make_credit, make_limbs


def found(model, X, y, **options):
    findings = permview.importance(model, X, y, **options).findings
    return {finding.kind: finding for finding in reversed(findings)}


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


def test_correlated():
    finding = held_out(Ridge(), *make_limbs(correlation=0.9))["correlated"]
    assert set(finding.features) == {"left_leg", "right_leg"}
    assert held_out(Ridge(), *make_limbs(correlation=0.5)) == {}


def test_twins_that_are_dealt_with_are_not_raised_again():
    X, y = make_limbs()
    assert held_out(Ridge(), X, y, groups="correlated") == {}
    assert "correlated" not in held_out(Ridge(), X, y, shuffle=permview.Conditional())
    left = held_out(Ridge(), X, y, groups={"legs": ["left_leg", "right_leg"]})["correlated"]
    assert set(left.features) == {"left_arm", "right_arm"}


def test_twins_that_the_model_ignores_are_not_raised():
    X, _ = make_limbs()
    assert "correlated" not in held_out(DecisionTreeClassifier(max_depth=1), X, X["noise"] > 0)


def test_twins_are_explained_in_the_methods_own_terms():
    X, y = make_limbs()
    finding = held_out(Ridge(), X, y, method=permview.DropColumn(X[:500], y[:500]))["correlated"]
    assert "refitted" in finding.message


def test_duplicate():
    assert "duplicate" in held_out(Ridge(), *make_limbs(correlation=1))
    assert "duplicate" not in held_out(Ridge(), *make_limbs(correlation=0.995))


def test_a_category_can_duplicate_another():
    X, y = linear()
    X = X.assign(size=pd.qcut(X["a"], 3, labels=list("SML")))
    X = X.assign(code=X["size"].map({"S": "x", "M": "z", "L": "y"}))
    kinds = found(lambda X: 2 * X["b"], X.drop(columns="a"), y)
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
    kinds = found(LogisticRegression().fit(X, signal), X, signal)
    assert len(kinds["duplicate"].features) == 50
    assert "neg_log_loss" in kinds["all_zero"].message
    smooth = found(LogisticRegression().fit(X, signal), X, signal, scoring="neg_log_loss")
    assert "all_zero" not in smooth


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


def test_rare_class():
    X, y = linear()
    model = LogisticRegression().fit(X, np.where(y > 5, "ill", "well"))
    rows = np.r_[np.flatnonzero(y > 5)[:5], np.flatnonzero(y <= 5)[:95]]
    few = found(model, X.iloc[rows], np.where(y[rows] > 5, "ill", "well"))
    assert '"ill" has only 5 of the 100 rows' in few["rare_class"].message
    assert "rare_class" not in found(model, X, np.where(y > 5, "ill", "well"))


def test_imbalanced():
    X, y = linear(3_000)
    model = LogisticRegression(class_weight="balanced")
    assert "roc_auc" in held_out(model, X, y > 7)["imbalanced"].message
    assert "imbalanced" not in held_out(model, X, y > 7, scoring="roc_auc")
    assert "imbalanced" not in held_out(model, X, y > 2)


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
    assert "inflates" in held_out(LinearRegression(), X, y)["correlated"].message
    assert "inflates" not in held_out(Ridge(), *make_limbs())["correlated"].message


def test_perfect_baseline():
    X, y = linear()
    tree = DecisionTreeClassifier(random_state=0)
    assert "perfect_baseline" not in held_out(tree, X, y > 0)
    assert "perfect_baseline" in found(tree, X[:500], y[:500] > 0)


def test_more_shuffles_and_more_rows():
    model = Ridge().fit(*linear(slopes=(1, 1, 0, 0)))
    X, y = linear(slopes=(1, 1, 0, 0), seed=1)
    unsettled = {"more_shuffles", "more_rows"}
    assert found(model, X, y, max_samples=8, n_repeats=2).keys() & unsettled == {"more_shuffles"}
    assert found(model, X[:12], y[:12], n_repeats=100).keys() & unsettled == {"more_rows"}
    assert not found(model, X, y, n_repeats=2).keys() & unsettled


def test_without_labels_only_the_columns_are_judged():
    X, y = make_limbs()
    assert set(found(Ridge().fit(X, y), X, None, scoring="prediction")) == {"correlated"}


def test_the_most_pressing_comes_first():
    X, y = make_limbs()
    result = permview.importance(Ridge().fit(X, y), X.assign(left_leg=160 - X["left_leg"]), y)
    kinds = [finding.kind for finding in result.findings]
    assert kinds == ["harms", "correlated", "correlated"]
    assert set(result.findings[1].features) == {"left_leg", "right_leg"}
