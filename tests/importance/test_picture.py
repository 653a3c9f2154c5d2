"""Which rows a picture has, and what they say."""

import json

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier

import permview
from permview._comparison.chart import lanes
from permview._importance.chart import Lanes, picture
from permview._importance.chart.view import View
from permview.datasets import make_credit, make_limbs


def look(result, pinned=(), **view):
    drawn = picture(Lanes.of(result._record), View(**view), pinned)
    json.dumps(drawn, allow_nan=False)
    return drawn


def names(drawn):
    return [row["name"] for row in drawn["rows"]]


@pytest.fixture(scope="module")
def drifted():
    model = LogisticRegression(max_iter=1000).fit(*make_credit())
    return permview.importance(model, *make_credit(drift=True, random_state=1))


@pytest.fixture(scope="module")
def tree():
    data = load_breast_cancer(return_X_y=True, as_frame=True)
    X_train, X, y_train, y = train_test_split(*data, random_state=42)
    model = DecisionTreeClassifier(max_depth=5, random_state=42).fit(X_train, y_train)
    return permview.importance(model, X, y, n_repeats=10)


def test_a_search_finds_a_group_by_a_member_and_is_named_in_the_title():
    X, y = make_limbs(100)
    groups = {"legs": ["left_leg", "right_leg"]}
    result = permview.importance(LinearRegression().fit(X, y), X, y, groups=groups, n_repeats=2)
    drawn = look(result, query="right_l")
    assert names(drawn) == ["legs"]
    assert "names that contain “right_l”" in " ".join(drawn["params"]["heading"])


def test_a_comparison_keeps_the_word_harms_and_counts_a_missing_feature_as_zero(drifted):
    model = LogisticRegression(max_iter=1000).fit(*make_credit())
    others = [name for name in drifted.feature_names if name != "income"]
    rest = permview.importance(model, *make_credit(drift=True, random_state=1), features=others)
    drawn = picture(
        lanes({"all": drifted._record, "rest": rest._record}, drifted.metric),
        View(sort="disagreement"),
    )
    assert names(drawn)[0] == "income"
    row = drawn["rows"][names(drawn).index("branch_rating")]
    assert [bar["note"] for bar in row["bars"]] == ["all · harms", "rest · harms"]


def test_the_cut_spares_what_harms_and_what_is_selected(drifted):
    drawn = look(drifted, pinned=["sex"], top=1)
    assert names(drawn) == ["income", "sex", "branch_rating"]
    assert drawn["rest"].startswith("2 more features")


def test_negatives_are_pale_until_they_harm(tree, drifted):
    X = np.random.default_rng(0).normal(size=(100, 8))
    noise = permview.importance(lambda rows: rows[:, 1:].sum(axis=1), X, X[:, 0], n_repeats=3)
    bars = [row["bars"][0] for result in (tree, drifted, noise) for row in look(result)["rows"]]
    looks = {(bar["note"], bar["opacity"] == 1) for bar in bars if bar["negative"]}
    assert looks == {("within noise", False), ("negligible", False), ("harms", True)}


def test_features_with_no_effect_fold_away_but_can_be_found(tree):
    frame = tree.to_frame()
    idle = frame.loc[frame["verdict"] == "no effect", "feature"].tolist()
    assert look(tree)["rest"] == f"{len(idle)} more features with no effect"
    assert not set(idle) & set(names(look(tree)))
    assert names(look(tree, query=idle[0].upper())) == [idle[0]]
    assert names(look(tree, top=30)) == frame["feature"].tolist()


def test_weights_show_beside_the_importances_or_a_note_says_why_not():
    X, y = make_limbs(200)
    linear = LinearRegression().fit(X, -y)
    result = permview.importance(linear, X, -y, n_repeats=3)
    cells = {row["name"]: row["weight"] for row in look(result)["rows"]}
    shares = [cells[name]["share"] for name in X]
    assert shares == pytest.approx(linear.coef_ / np.abs(linear.coef_).max())

    drawn = look(permview.importance(KNeighborsRegressor().fit(X, y), X, y))
    assert drawn["params"]["weightChars"] == 0
    assert any("weights" in note for note in drawn["notes"])


def test_a_rank_far_from_the_weights_is_marked():
    X = np.random.default_rng(0).normal(size=(300, 8)) * [1000, *[1] * 7]
    y = X @ [0.02, 7, 6, 5, 4, 3, 2, 1]  # the first matters most, and has the least weight
    rows = look(permview.importance(LinearRegression().fit(X, y), X, y))["rows"]
    assert [row["weight"]["shift"] for row in rows] == ["▼ #8"] + [""] * 7


def test_an_interval_from_a_few_rows_is_clipped():
    X = np.zeros((300, 1))
    X[0] = 1
    y = 10 * X[:, 0] + np.random.default_rng(0).normal(size=300)
    drawn = look(permview.importance(LinearRegression().fit(X, y), X, y))
    assert drawn["rows"][0]["bars"][0]["high"] > drawn["params"]["domain"][1]
    assert "a few rows" in drawn["rows"][0]["tip"]["95% interval"]


@pytest.mark.parametrize(
    "method", [permview.Multipass(), permview.Shapley(), permview.DropColumn(*make_limbs(200))]
)
def test_each_method_shows_its_own_words_and_order(method):
    X, y = make_limbs(100, random_state=1)
    result = permview.importance(LinearRegression().fit(*make_limbs(200)), X, y, method=method)
    drawn, record = look(result), result._record
    assert drawn["params"]["axisTitle"] == f"Drop in R² {record.method.action}"
    assert drawn["title"] != "Permutation importance"
    assert record.method.caveat in ["", *drawn["notes"]]
    steps = [f"{step}. {record.names[index]}" for step, index in enumerate(record.order, 1)]
    assert [row["label"] for row in drawn["rows"]][: len(steps)] == steps


@pytest.mark.parametrize(
    ("labels", "shown"),
    [
        (["", "north", "south"], ["(blank)", "north", "south"]),
        (["", " ", "south"], ["''", "' '", "'south'"]),
    ],
)
def test_a_blank_segment_is_one_lane_among_the_others(labels, shown):
    X, y = make_limbs(300)
    result = permview.importance(LinearRegression().fit(X, y), X, y, by=labels * 100, n_repeats=3)
    drawn = look(result)
    assert [key["text"] for key in drawn["params"]["legend"]] == shown
    best = drawn["rows"][0]
    at = result.feature_names.index(best["name"])
    expected = [result.segments[label].importances_mean[at] for label in labels]
    assert [bar["value"] for bar in best["bars"]] == pytest.approx(expected)
    assert "south" in json.dumps(result.chart().to_dict()["datasets"])
    assert f"\n{shown[0]}: R²" in repr(result)
