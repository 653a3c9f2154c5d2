"""Sets and verdicts in the picture and in the tables."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import permview
from permview._comparison.chart import lanes
from permview._importance.chart import View, picture
from permview.datasets import make_limbs
from tests.importance.test_picture import look, names

X, Y = make_limbs()
MODEL = LinearRegression().fit(X, Y)
LEGS = {"left_leg", "right_leg"}


@pytest.fixture(scope="module")
def limbs():
    return permview.importance(MODEL, X, Y)


@pytest.fixture(scope="module")
def cancer():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X[::2], y[::2])
    return permview.importance(model, X[1::2], y[1::2]), model.score(X[1::2], y[1::2])


def legs(result):
    (row,) = (row for row in result.together.itertuples() if set(row.features) == LEGS)
    return row


@pytest.mark.parametrize(
    "options", [{}, {"cv": 3}, {"by": np.arange(len(X)) % 2}], ids=["plain", "cv", "by"]
)
def test_both_legs_are_the_first_bar(options):
    result = permview.importance(MODEL, X, Y, **options)
    first, *others = look(result)["rows"]
    assert set(first["members"]) == LEGS and LEGS.isdisjoint(row["name"] for row in others)
    for bar, own in zip(first["bars"], result.segments.values() or [result], strict=True):
        row = legs(own)
        assert (bar["value"], bar["low"], bar["high"]) == (row.importance, row.low, row.high)
        assert len(bar["folds"]) == options.get("cv", 0)


def test_a_closed_set_shows_a_selected_member_and_counts_as_one_row(limbs):
    name = legs(limbs).set
    drawn = look(limbs, top=1)
    assert names(drawn) == [name] and drawn["rest"].startswith("3 more features")
    assert names(look(limbs, ["left_leg"], top=1)) == [name, "left_leg"]
    assert names(look(limbs, LEGS, top=1)) == [name]
    assert set(names(look(limbs, query=name))) == {name, *LEGS}
    assert set(names(look(limbs, sort="weight"))) == set(X)


def test_a_set_hides_no_bars_of_a_result_that_lacks_it(limbs):
    plain = permview.importance(MODEL, X, Y, n_repeats=2)
    for other, n_rows in [(limbs, 3), (plain, 5)]:
        drawn = picture(lanes({"a": limbs._record, "b": other._record}, "r2"), View())
        assert len(drawn["rows"]) == n_rows


def test_tables_list_the_members_under_their_set(limbs):
    row = legs(limbs)
    title, *members = repr(limbs).splitlines()[2:5]
    assert title.startswith(f"{row.set} (together)") and f"{row.importance:.4f}" in title
    assert {tuple(line.split()[:2]) for line in members} == {("└", name) for name in LEGS}
    assert all(f"{row.set} (together)" in page for page in (limbs._repr_html_(), limbs.to_html()))


def test_segments_are_tabled_under_their_columns_name():
    result = permview.importance(MODEL, X, Y, by=pd.Series(["a", "b"] * 500, name="clinic"))
    assert all("clinic = b: R²" in text for text in (repr(result), result.to_html()))


def test_a_selection_takes_any_collection_and_a_sets_name(limbs):
    widget = permview.explain(limbs)
    for value in (X.columns[:2], pd.Series(X.columns[:2], index=[7, 3]), X.columns[:2].to_numpy()):
        widget.selected = []
        widget.selected = value
        assert widget.selected == list(X)[:2]
    widget.selected = [legs(limbs).set]
    assert set(widget.selected) == LEGS
    widget.close()


def test_the_header_has_the_models_own_score_and_the_caption_explains_d2(cancer):
    result, accuracy = cancer
    drawn = look(result)
    assert drawn["summary"].startswith(
        f"D² Brier score {result.baseline:.3f} (accuracy {accuracy:.3f})"
    )
    assert "D² is R² for probabilities" in drawn["notes"][0]


def test_a_line_that_clears_zero_but_is_unclear_is_marked(cancer):
    result, _ = cancer
    frame = result.to_frame().query("verdict == 'unclear' and (low > 0 or high < 0)")
    drawn = look(result, sort="weight", top=30)
    marked = {row["name"] for row in drawn["rows"] if row["bars"][0]["overruled"]}
    assert marked and marked == set(frame.feature)
    said = "clears 0, but among 30 features that can happen by chance."
    assert f"* The line {said}" in drawn["notes"] and said in repr(result)


@pytest.mark.parametrize(
    "options", [{}, {"cv": 2, "by": np.arange(len(X)) % 2}], ids=["plain", "both"]
)
def test_a_set_is_drawn_while_the_run_goes_on(options):
    running = [each for each in permview.stream(MODEL, X, Y, **options) if each.status == "running"]
    assert all(map(repr, running))
    assert LEGS in [set(row["members"]) for each in running for row in look(each)["rows"]]


def test_the_caption_says_what_was_assumed_of_the_rows(limbs):
    record, said = limbs._record, "Neighbouring rows are alike."
    series = permview.Result(replace(record, estimates=(replace(record.first, assumed=said),)))
    assert "treated as independent" in " ".join(look(limbs)["notes"])
    for text in (" ".join(look(series)["notes"]), repr(series)):
        assert f"test rows. {said}" in text and "independent" not in text
