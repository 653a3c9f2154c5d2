"""A Result's text and HTML."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

import permview
from permview._view.numbers import column_format


@pytest.fixture(scope="module")
def result():
    X = np.random.default_rng(0).normal(size=(200, 25))
    y = X @ np.linspace(3, 0.1, 25)
    names = ["<img src=x>", "two\nlines", *(f"x{index}" for index in range(23))]
    scoring = ["r2", "neg_mean_absolute_error"]
    model = LinearRegression().fit(X, y)
    return permview.importance(model, X, y, feature_names=names, scoring=scoring, n_repeats=3)


def test_the_html_has_a_table_per_metric_with_names_as_text(result):
    tables = ElementTree.fromstring(f"<p>{result._repr_html_()}</p>").findall(".//tbody")
    for table, (_, frame) in zip(
        tables, result.to_frame().groupby("metric", sort=False), strict=True
    ):
        assert [row[0].text for row in table] == frame["feature"][:20].tolist()
        assert [float(row[1].text) for row in table] == pytest.approx(
            frame.importance[:20], abs=1e-4
        )


def test_the_text_has_a_line_per_feature_and_counts_the_rest(result):
    lines = repr(result["r2"]).splitlines()
    assert lines[0] == "Permutation importance: R² 1.000 on 200 rows"
    assert len({len(line) for line in lines[1:22]}) == 1
    assert lines[22] == "… and 5 more features."
    assert "Rise in mean absolute error" in repr(result)


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([0.25, -0.0, np.nan], ["0.2500", "0.0000", ""]),
        ([6600.25, 3], ["6,600.2", "3.0"]),
        ([0.00123, 0.0001], ["0.00123", "0.00010"]),
        ([2e-9], ["2.00e-09"]),
    ],
)
def test_a_column_keeps_its_figures_at_any_scale(values, texts):
    assert list(map(column_format(values), values)) == texts


def test_a_value_too_small_for_its_column_does_not_look_like_zero():
    values = [1.5, -4.6e-4, 4e-5, -2e-8, -1e-19, 0.0]
    assert list(map(column_format(values, 3), values)) == [
        "1.500",
        "-0.0005",
        "0.00004",
        "-2e-8",
        "0.000",
        "0.000",
    ]


def test_the_chart_draws_as_many_rows_as_asked(result):
    assert len(json.loads(result.chart(top=22).data["values"])) == 22
    with pytest.raises(ValueError, match="top must be a positive"):
        result.chart(top=0)
