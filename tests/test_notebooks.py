"""Runs each lesson in a real kernel, then checks in that kernel what its prose claims."""

import inspect
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

LESSONS = sorted((Path(__file__).parents[1] / "example_notebooks").glob("*.ipynb"))

HELPERS = """
from pathlib import Path

import numpy as np
from pytest import approx

def table(shown):
    result = shown.result() if hasattr(shown, "result") else shown
    return result.to_frame().set_index("feature")

def walk(widget, feature):
    reply = widget._obey({"type": "walk", "feature": feature, "repeat": 0})
    return [step["text"] for step in reply["walk"]["steps"]]
"""

CLAIMS = {
    "01": """
        result = w.result()
        [first, *_] = result._record.shown_sets()
        size = list(result._record.sets.members[first])
        assert {name.split()[-1] for name in size} == {"radius", "perimeter", "area"}
        together = result.together.set_index("set").loc[result._record.sets.names[first]]
        assert together.verdict == "helps"
        assert together.importance > result.importances_mean.max()
        assert together.importance > 1.5 * table(w).importance[size].sum()
        by_accuracy = permview.importance(model, X_test, y_test, scoring=None)
        assert "helps" not in set(table(by_accuracy).verdict)
    """,
    "02": """
        answers = [by_hand, measured.feature_importances_[position]]
        answers.append(theirs.importances_mean[position])
        assert answers == approx([0.189, 0.278, 0.243], abs=5e-4)
        assert drops.std() == approx(0.03, abs=0.005)
        rows = table(exact)
        assert rows.importance[column] == approx(0.2499, abs=5e-5)
        assert rows.high[column] - rows.low[column] > 0.05
        assert rows.weight["worst texture"] > rows.weight["worst radius"]
        assert rows.importance["worst texture"] < rows.importance["worst radius"]
    """,
    "03": """
        assert costs["xor"] == approx((0.5, 0.5, 0.5))
        assert costs["and"] == costs["or"] == approx((0.25, 0.25, 0.375))
        assert sorted(table(xor).weight) == [0, 1]
        assert list(table(xor).importance) == [0.5, 0.5] and xor.result().baseline == 1
        assert "all 4 test rows" in walk(xor, "a")[0] and "4 dots, 0.5" in walk(xor, "a")[4]
        assert set(table(xor).verdict) == {"unclear"} and not xor.result().findings
        assert list(table(shares).importance) == approx([0.25, 0.25], abs=0.02)
        assert list(strengths.values()) == approx([1, 1 / 3, 0], abs=0.01)
        assert set(table(linear).verdict) == {"no effect"}
    """,
    "04": """
        legs = ["left_leg", "right_leg"]
        sets = limbs.result().together
        assert [set(each) for each in sets.features] == [set(legs), {"left_arm", "right_arm"}]
        assert set(sets.verdict) == {"helps"}
        assert sets.importance[0] == approx(2 * table(limbs).importance[legs].sum(), rel=0.15)
        assert "pair that no real row has" in walk(limbs, "left_leg")[1]
        assert abs(X_test.left_leg - X_test.right_leg).max() < 3 < 10 < np.ptp(X_test.left_leg) / 2
        assert table(dropped).importance[legs].max() < 0.02
        pairs = {name: sorted(table(each).importance[legs]) for name, each in identical.items()}
        assert pairs["ridge"][0] == approx(pairs["ridge"][1])
        assert pairs["forest"][0] > 0.05
        for name in ("lasso", "boosting"):
            assert pairs[name][0] == approx(0, abs=1e-6) and pairs[name][1] > 1
        wild = permview.importance(*prepare(models["least squares"], 0.999999))
        assert wild.importances_mean.max() > 10
        assert wild.baseline == approx(identical["ridge"].baseline, abs=0.01)
        assert wild.together.importance[0] == approx(sets.importance[0], rel=0.1)
        explore("forest", 0.5)
    """,
    "05": """
        useless = ["sex", "noise"]
        assert (table(today).low[useless] < 0).all() and (table(today).high[useless] > 0).all()
        assert 14 <= negative <= 26
        assert table(later).verdict["branch_rating"] == "harms"
        assert after > before + 0.02
        assert set(table(train).verdict[useless]) == {"helps"}
    """,
    "06": """
        assert X.isna().any().any() and table(steps["raw"]).index[0] == "Amount"
        assert table(steps["raw"]).verdict["Income"] == "helps"
        assert table(steps["Spare"]).verdict["Spare"] == "helps"
        assert list(comparison.scores().verdict[2:]) == ["better", "better"]
        assert list(by_step.verdict[1:]) == ["unclear", "better", "unclear"]
        assert abs(by_step.difference[3]) < 0.002
        income = curves.to_frame().query("feature == 'Income'").dropna(subset=["value", "together"])
        assert income.together.iloc[-1] > income.together.iloc[0] + 0.2
        assert list(small.feature_names_in_) == chosen.features
        assert len(chosen.features) < richer.shape[1]
        assert last.scores(tolerance=0.03).verdict[1] == "no worse"
        assert 1e5 < Path("credit-model.html").stat().st_size < 1e6
    """,
}


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_the_lesson_runs_and_shows_what_it_claims(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    claims = HELPERS + inspect.cleandoc(CLAIMS[path.name[:2]])
    notebook.cells.append(nbformat.v4.new_code_cell(claims))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_the_lesson_is_saved_with_pictures_and_without_widget_state(path):
    notebook = nbformat.read(path, as_version=4)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("<img" in output.get("data", {}).get("text/html", "") for output in outputs)
    assert "widgets" not in notebook.metadata
