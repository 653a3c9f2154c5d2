"""The sets of related features that a default run shuffles, beside the same groups by hand."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split

import permview
from permview._importance.compute import sets
from tests import naive
from tests.samples import kinds

X, Y = permview.datasets.make_limbs(400)
MODEL = Ridge().fit(X, Y)
LEGS, ARMS = {"left_leg", "right_leg"}, {"left_arm", "right_arm"}


def shown(result):
    record = result._record
    return [set(record.sets.members[at]) for at in record.shown_sets()]


def test_the_limbs_read_as_both_legs_and_both_arms():
    result = permview.importance(MODEL, X, Y)
    assert shown(result) == [LEGS, ARMS]
    assert result.together.verdict.tolist() == ["helps", "helps"]
    assert result.to_frame().feature.sort_values().tolist() == sorted(X)
    repeats = result._record.sets.first.repeats[0]
    want = naive.importances(lambda X: r2_score(Y, MODEL.predict(X)), X, repeats, features=[[0, 1]])
    assert result.together.importance[0] == pytest.approx(want.mean())
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(result)).together, result.together)


@pytest.mark.parametrize(
    "options",
    [{"cv": 3}, {"clusters": np.arange(400) // 4}, {"by": X.noise > 0}, {"per_row": True}],
)
def test_sets_equal_the_same_group_by_hand_under_other_options(options):
    result = permview.importance(MODEL, X, Y, **options)
    *earlier, streamed = permview.stream(MODEL, X, Y, **options)
    pd.testing.assert_frame_equal(streamed.together, result.together)
    assert any(set(each.together.verdict) == {"pending"} for each in earlier)
    repeats = int(result._record.sets.first.repeats[0])
    group = permview.importance(
        MODEL, X, Y, groups={"legs": sorted(LEGS)}, n_repeats=repeats, **options
    )
    pairs = [(result, group), *zip(result.segments.values(), group.segments.values(), strict=True)]
    for ours, theirs in pairs:
        numbers = ["importance", "low", "high"]
        np.testing.assert_allclose(
            ours.together[numbers].iloc[0], theirs.to_frame()[numbers].iloc[0]
        )


@pytest.mark.parametrize(
    "options", [{"n_repeats": 5}, {"n_repeats": "exact"}, {"method": permview.Shapley()}]
)
def test_only_a_default_run_has_sets(options):
    together = permview.importance(MODEL, X, Y, **options).together
    assert together.empty and {"features", "importance", "low", "high", "verdict"} <= set(together)


def test_features_that_hide_each_other_help_together():
    X, test, y, y_test = train_test_split(
        *load_breast_cancer(return_X_y=True, as_frame=True), random_state=0
    )
    model = RandomForestClassifier(30, random_state=0).fit(X, y)
    result = permview.importance(model, test, y_test, scoring="neg_brier_score")
    assert any({"worst radius", "worst area", "worst perimeter"} <= each for each in shown(result))
    helping = {
        name for names in result.together.query("verdict == 'helps'").features for name in names
    }
    assert not helping & set(result.to_frame().query("verdict == 'negligible'").feature)


def test_a_set_that_harms_is_shown_and_named():
    rng = np.random.default_rng(0)
    a, shared, noise, *own = rng.normal(size=(15, 400))
    table = pd.DataFrame({"a": a} | {f"t{k}": shared + each / 10 for k, each in enumerate(own)})
    model = Ridge(100).fit(table, a + shared / 2)
    result = permview.importance(model, table, a - shared / 2 + noise / 2)
    twins = set(table) - {"a"}
    assert twins in shown(result) and "(together)" in str(result)
    assert result.together.verdict[result.together.features.map(set) == twins].item() == "harms"
    assert [set(each.features) for each in result.findings if each.kind == "harms"] == [twins]


def test_dummies_and_numbered_families_are_sets_although_they_hardly_correlate():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 40))).add_prefix("emb_")
    town = rng.integers(8, size=300)
    X = X.join(pd.get_dummies(town, prefix="town", dtype=float)).assign(age=rng.normal(size=300))
    slopes = np.r_[np.full(40, 0.12), np.linspace(-1, 1, 8), 1]
    result = permview.importance(lambda X: X @ slopes, X, X @ slopes + rng.normal(size=300))
    assert {"emb_0 to emb_39", "town"} == set(result.together.query("verdict == 'helps'").set)
    assert sorted(map(len, shown(result))) == [8, 40]


def test_a_loose_set_does_not_hide_a_member_that_helps_alone():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    X[:, 1] += 0.6 * X[:, 0]
    result = permview.importance(lambda X: X @ [1, 0.001, 0.001], X, X[:, 0] + rng.normal(size=500))
    assert result.together.empty
    assert result.to_frame().verdict.tolist() == ["helps", "negligible", "negligible"]


def test_more_repeats_give_the_same_whenever_they_are_asked_for():
    late = permview.explain(MODEL, X, Y)
    late.more(3)
    early = permview.explain(MODEL, X, Y, max_seconds=1e-9)
    early.more(3)
    pd.testing.assert_frame_equal(early.result().together, late.result().together)
    pd.testing.assert_frame_equal(early.result().to_frame(), late.result().to_frame())


def test_a_failed_search_for_sets_costs_no_result(monkeypatch):
    monkeypatch.setattr(sets, "related_sets", lambda *_: 1 / 0)
    result = permview.importance(MODEL, X, Y)
    assert result.status == "done" and "check_failed" in kinds(result)
