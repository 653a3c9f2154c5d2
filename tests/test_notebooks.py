"""Runs each lesson in a real kernel, then checks in that kernel what its prose claims."""

import inspect
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

LESSONS = sorted((Path(__file__).parents[1] / "example_notebooks").glob("*.ipynb"))

HELPERS = """
from pytest import approx

def table(shown):
    result = shown.result() if hasattr(shown, "result") else shown
    return result.to_frame().set_index("feature")
"""

CLAIMS = {
    "01": """
        assert "helps" in set(table(w.result()["neg_brier_score"]).verdict)
        assert "helps" not in set(table(w.result()["accuracy"]).verdict)
        size = list(w.result().findings[0].features)
        assert {name.split()[-1] for name in size} == {"radius", "perimeter", "area"}
        options = {"scoring": "neg_brier_score", "groups": {"size": size}}
        together = table(permview.importance(model, X_test, y_test, **options)).importance["size"]
        assert together > table(w.result()["neg_brier_score"]).importance[size].sum()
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
        assert [finding.kind for finding in xor.result().findings] == ["perfect_baseline"]
        assert list(table(shares).importance) == approx([0.25, 0.25], abs=0.02)
        assert list(strengths.values()) == approx([1, 1 / 3, 0], abs=0.01)
        assert set(table(linear).verdict) == {"no effect"}
    """,
    "04": """
        legs = ["left_leg", "right_leg"]
        together = table(grouped).importance["left_leg + right_leg"]
        assert together == approx(2 * table(single).importance[legs].sum(), rel=0.05)
        assert table(dropped).importance[legs].max() < 0.02
        pairs = {name: sorted(table(each).importance[legs]) for name, each in identical.items()}
        assert pairs["ridge"][0] == approx(pairs["ridge"][1])
        assert pairs["forest"][0] > 0.05
        for name in ("lasso", "boosting"):
            assert pairs[name][0] == approx(0, abs=1e-6) and pairs[name][1] > 1
        wild = permview.importance(*prepare(models["least squares"], 0.999999))
        assert wild.importances_mean.max() > 10
        assert wild.baseline == approx(identical["ridge"].baseline, abs=0.01)
        explore("forest", 0.5)
    """,
    "05": """
        useless = ["sex", "noise"]
        assert (table(today).importance[useless] < 0).all()
        assert (table(today).high[useless] > 0).all()
        assert 14 <= negative <= 26
        assert table(later).verdict["branch_rating"] == "harms"
        assert after > before + 0.02
        assert set(table(train).verdict[useless]) == {"helps"}
    """,
    "06": """
        assert (table(total).index[0], table(total).verdict.iloc[0]) == ("Total_Area", "helps")
        assert list(ideas.verdict[1:]) == ["unclear", "better"]
        assert abs(ideas.difference[1]) < 0.001
        assert table(log_lot).importance["Log_Lot_Area"] < table(total).importance["Total_Area"]
        assert "Log_Lot_Area" in kept and len(kept) < X.shape[1] / 2
        assert last.verdict[1] == "no worse"
    """,
}


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_the_lesson_runs_and_shows_what_it_claims(path):
    notebook = nbformat.read(path, as_version=4)
    claims = HELPERS + inspect.cleandoc(CLAIMS[path.name[:2]])
    notebook.cells.append(nbformat.v4.new_code_cell(claims))
    NotebookClient(notebook).execute()


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_the_lesson_is_saved_with_pictures_and_without_widget_state(path):
    notebook = nbformat.read(path, as_version=4)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("<img" in output.get("data", {}).get("text/html", "") for output in outputs)
    assert "widgets" not in notebook.metadata
