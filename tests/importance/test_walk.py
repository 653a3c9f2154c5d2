"""What "Watch one shuffle" shows is a real repeat of the run."""

import json
from itertools import permutations

import ipywidgets
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import accuracy_score, r2_score, recall_score
from sklearn.tree import DecisionTreeClassifier

import permview
from permview._importance.widget.walk_table import texts
from permview.datasets import make_gate, make_limbs
from tests import naive
from tests.samples import numbers


@pytest.fixture(autouse=True)
def close_widgets():
    yield
    ipywidgets.Widget.close_all()


def watch(widget, feature, repeat=0):
    widget.result()
    walk = widget._obey({"type": "walk", "feature": feature, "repeat": repeat})["walk"]
    return json.loads(json.dumps(walk, allow_nan=False))


def column(walk, head, note=""):
    [own] = [each for each in walk["columns"] if (each["head"], each["note"]) == (head, note)]
    return own["cells"]


def value(text):
    return float(text.split()[-1].replace("−", "-").replace(",", ""))


def score_lines(walk):
    return [value(text) for _, text in walk["score"]["lines"]]


def test_a_regression_equals_a_naive_shuffle():
    X, y = numbers()
    model = LinearRegression().fit(X, y)
    walk = watch(permview.explain(model, X, y, n_repeats=3), "x1", 2)

    donors = list(naive.donors(len(X), 3))[2]
    table = naive.shuffled(X, [1], donors)
    rows = [int(label) for label in column(walk, "Row")]
    assert np.abs(table[:, 1] - X[:, 1]).argmax() in rows
    assert [int(each["label"]) for each in walk["donors"]] == donors[rows].tolist()
    assert sum(each["place"] is None for each in walk["donors"]) <= 1
    for head, note, expected in [
        ("x1", "", X[:, 1]),
        ("x1", "shuffled", table[:, 1]),
        ("Prediction", "after", model.predict(table)),
        ("Loss", "after", (model.predict(table) - y) ** 2),
    ]:
        shown = list(map(value, column(walk, head, note)))
        assert shown == pytest.approx(expected[rows], abs=1e-2)
    before, after = (r2_score(y, model.predict(each)) for each in (X, table))
    assert score_lines(walk) == pytest.approx([before, after, before - after], abs=1e-3)
    assert walk["by_class"] is None


def test_classes_and_flips_equal_a_naive_shuffle():
    X, y = numbers("multiclass")
    model = LogisticRegression().fit(X, y)
    walk = watch(permview.explain(model, X, y, scoring="f1_macro", n_repeats=2), "x0")

    tables = [naive.shuffled(X, [0], rows) for rows in naive.donors(len(X), 5)]
    recalls = [recall_score(y, model.predict(table), average=None) for table in (X, *tables)]
    assert "drop in recall" in walk["by_class"]["caption"]
    assert [value(text) for _, text in walk["by_class"]["lines"]] == pytest.approx(
        recalls[0] - np.mean(recalls[1:], axis=0), abs=1e-3
    )
    before, after = model.predict(X), model.predict(tables[0])
    assert f"changes in {(before != after).sum()} of the {len(X)} rows" in walk["steps"][2]["text"]
    rows = [int(label) for label in column(walk, "Row")]
    assert column(walk, "Prediction", "after") == list(map(str, after[rows]))


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("binary", {}),
        ("multiclass", {}),
        ("binary", {"cv": 3}),
        ("binary", {"cv": 3, "scoring": "roc_auc"}),
        ("binary", {"scoring": "neg_log_loss", "kind": "ratio"}),
        ("binary", {"scoring": lambda model, X, y: model.score(X, y)}),
        ("regression", {"cv": 3}),
        ("regression", {"max_samples": 40}),
        ("regression", {"kind": "relative", "shuffle": permview.Blocks(5)}),
        ("regression", {"shuffle": permview.Conditional(), "scoring": "neg_mean_absolute_error"}),
        ("regression", {"weighted": True, "segments": True}),
    ],
)
def test_each_shuffle_is_that_repeat_of_the_result(task, options):
    X, y = numbers(task)
    model = (LinearRegression() if task == "regression" else LogisticRegression()).fit(X, y)
    if "weighted" in options:
        options = {"sample_weight": np.arange(len(X)) % 3 + 1.0, "by": np.arange(len(X)) % 2}
    widget = permview.explain(model, X, y, n_repeats=3, **options)
    result = widget.result()
    for repeat in (0, 2):
        walk = watch(widget, "x0", repeat)
        before, _, importance = score_lines(walk)
        assert importance == pytest.approx(result.importances[0, repeat], rel=2e-3, abs=1e-3)
        if "max_samples" not in options:
            assert abs(before) == pytest.approx(abs(result.baseline), rel=2e-3, abs=1e-3)
        points = walk["dots"]["points"]
        assert [each["value"] for each in points] == result.importances[0].tolist()
        assert [each["watched"] for each in points].index(True) == repeat
        assert "vary between calls" not in walk["steps"][-1]["text"]


def test_xor_in_exact_mode_can_be_checked_by_pencil():
    X, y = make_gate("xor", 4)
    model = DecisionTreeClassifier().fit(X, y)
    widget = permview.explain(model, X, y, n_repeats="exact", scoring="accuracy")
    drops = []
    for repeat in range(4):
        walk = watch(widget, "a", repeat)
        moved, b = (np.array(column(walk, *name), int) for name in [("a", "shuffled"), ("b",)])
        assert moved.tolist() == np.roll(X.a, repeat + 1).tolist()
        assert column(walk, "Prediction", "after") == list(map(str, moved ^ b))
        wrong = int(((moved ^ b) != y).sum())
        assert walk["score"]["lines"][1] == ["After", f"1 − {wrong} ÷ 4 = {1 - wrong / 4:.3f}"]
        drops.append(wrong / 4)
    assert [each["value"] for each in walk["dots"]["points"]] == drops
    scores = [accuracy_score(y, X.a.to_numpy()[[*each]] ^ X.b) for each in permutations(range(4))]
    assert np.mean(drops) == walk["dots"]["mean"] == 1 - np.mean(scores)


def test_a_twin_stays_put_and_a_set_moves_as_one():
    X, y = make_limbs(100)
    X.index = [f"person {at}" for at in X.index]
    widget = permview.explain(LinearRegression().fit(X, y), X, y)
    walk = watch(widget, "left_leg")
    twin = list(map(value, column(walk, "right_leg", "twin")))
    assert twin == pytest.approx(X.right_leg[column(walk, "Row")].tolist(), abs=0.01)
    points = pd.DataFrame(walk["pairs"]["points"]).set_index("shuffled")
    assert sorted(zip(*points.loc[False].T.values, strict=True)) == sorted(
        zip(X.left_leg, X.right_leg, strict=True)
    )
    assert abs(points.loc[True].corr().x.y) < 0.4

    together = widget.result().together
    legs = together[together.features.map(set) == {"left_leg", "right_leg"}].iloc[0]
    walk = watch(widget, legs["set"], 1)
    donors = [each["label"] for each in walk["donors"]]
    for leg in legs.features:
        moved = list(map(value, column(walk, leg, "shuffled")))
        assert moved == pytest.approx(X[leg][donors].tolist(), abs=0.01)
    dots = [each["value"] for each in walk["dots"]["points"]]
    assert score_lines(walk)[2] == pytest.approx(dots[1], abs=1e-3)
    assert np.mean(dots) == pytest.approx(legs.importance)


@pytest.mark.parametrize("options", [{"method": permview.Shapley()}, {"scoring": "prediction"}])
def test_no_dot_is_claimed_where_a_repeat_is_not_one_shuffle(options):
    X, y = numbers()
    widget = permview.explain(LinearRegression().fit(X, y), X, y, n_repeats=2, **options)
    walk = watch(widget, "x0")
    assert (walk["dots"], walk["count"]) == (None, 1)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_target_class_keeps_its_name(task):
    X, y = numbers(task)
    model = LogisticRegression().fit(X, y)
    target = model.classes_[0].item()
    walk = watch(permview.explain(model, X, y, target=target, n_repeats=1), "x0")
    rows = [int(label) for label in column(walk, "Row")]
    chances = list(map(value, column(walk, f"P({target})", "before")))
    assert chances == pytest.approx(model.predict_proba(X)[rows, 0], abs=1e-3)
    assert column(walk, "Truth") == [f"{'not ' * int(own != target)}{target}" for own in y[rows]]


def test_cells_keep_their_kind():
    cells = np.array([1.5, np.nan, 20.0, "a\nb", None, 2024], dtype=object)
    assert texts(cells) == ["1.5", "nan", "20.0", "a\\nb", "None", "2024"]
    assert texts(np.array([0.0, 100.0])) == ["0", "100"]
