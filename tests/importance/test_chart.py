"""`Result.chart()`, drawn by the real Vega."""

import io
import json
from xml.etree import ElementTree

import altair as alt
import numpy as np
import pytest
import vl_convert
from sklearn.linear_model import LinearRegression, LogisticRegression

import permview
from js.generate_charts import as_json
from permview._widget import bundle
from permview.datasets import make_credit, make_limbs


def drawn(result):
    svg = ElementTree.fromstring(vl_convert.vegalite_to_svg(result.chart().to_dict()))

    def marks(css_class):
        return [mark for g in svg.iter() if css_class in g.get("class", "").split() for mark in g]

    return marks


def span(bar):
    """The left and right of a rounded rectangle."""
    commands = bar.get("d").strip("MZ").replace("C", ",").replace("L", ",")
    xs = [float(number) for number in commands.split(",")[::2]]
    return min(xs), max(xs)


def test_bars_are_to_scale_and_negatives_lie_left_of_zero():
    model = LogisticRegression(max_iter=1000).fit(*make_credit())
    data = make_credit(drift=True, random_state=1)
    result = permview.importance(model, *data, features=["income", "children", "branch_rating"])
    marks, frame = drawn(result), result.to_frame()
    assert [name.text for name in marks("names_marks")] == frame["feature"].tolist()
    (zero, best), (_, second), (worst, end) = map(span, marks("bars_marks"))
    assert end == pytest.approx(zero, abs=0.01)
    lengths = np.array([best, second, worst]) - zero
    assert lengths / lengths[0] == pytest.approx(frame.importance / frame.importance[0], abs=1e-3)
    assert len(marks("negatives_marks")) == 1


@pytest.mark.parametrize("scale", [0, 1e-9, 1, 6000])
def test_the_axis_has_distinct_ticks_at_any_scale(scale):
    X = np.random.default_rng(0).normal(size=(100, 3))

    def model(rows):
        return scale * rows[:, 0]

    marks = drawn(permview.importance(model, X, model(X), scoring="neg_mean_absolute_error"))
    ticks = [label.text for label in marks("role-axis-label")]
    assert "0" in ticks
    assert len(set(ticks)) == len(ticks) >= 2
    assert len(marks("values_marks")) == 3


def test_ratios_start_from_one():
    X, y = make_limbs()
    options = {"scoring": "neg_mean_squared_error", "kind": "ratio", "n_repeats": 3}
    result = permview.importance(LinearRegression().fit(X, y), X, y, **options)
    spans = [span(bar) for bar in drawn(result)("bars_marks")]
    lengths = np.array([right - left for left, right in spans])
    effects = (result.to_frame()["importance"] - 1).abs()
    assert lengths / lengths[0] == pytest.approx(effects / effects[0], abs=1e-3)


def test_a_saved_page_keeps_names_as_text():
    X, y = make_limbs()
    names = ["</script><b>", "a.b", "x:Q", "w [kg]", "constructor"]
    X = X.to_numpy()
    result = permview.importance(
        LinearRegression().fit(X, y), X, y, feature_names=names, n_repeats=3
    )
    assert {name.text for name in drawn(result)("names_marks")} == set(names)
    assert names[0] not in result.chart().to_html()


@pytest.fixture(scope="module")
def result():
    X, y = make_limbs()
    return permview.importance(LinearRegression().fit(X, y), X, y, n_repeats=3)


def saved(result):
    file = io.StringIO()
    result.chart().save(file, format="svg")
    return file.getvalue()


def test_the_height_follows_the_rows_unless_the_user_sets_it(result):
    def height(chart):
        spec = chart.properties(title="").to_dict()  # the captions vary in length
        return int(ElementTree.fromstring(vl_convert.vegalite_to_svg(spec)).get("height"))

    assert height(result.chart(top=4)) - height(result.chart(top=3)) == 24
    assert height(result.chart().properties(height=300)) == height(result.chart()) + 300 - 5 * 24


def test_the_title_has_a_form_that_vegafusion_reads(result):
    """VegaFusion takes a list of one line for an expression, and fails to parse it."""
    assert not isinstance(result.chart().to_dict(format="vega")["title"]["text"], list)
    assert ">Permutation importance: R²" in saved(result)


@pytest.mark.parametrize("name", ["json", "csv", "vegafusion"])
def test_a_data_transformer_changes_nothing_and_stays_enabled(result, name):
    if name == "vegafusion":
        pytest.importorskip("vegafusion")
    expected = saved(result)
    with alt.data_transformers.enable(name):
        assert saved(result) == expected
        assert "url" not in result.chart().to_dict(format="vega")["data"][0]
        assert alt.data_transformers.active == name


@pytest.mark.parametrize("theme", ["dark", "carbong100", "urbaninstitute"])
def test_a_theme_hides_neither_the_title_nor_the_interval_caps(result, theme):
    with alt.theme.enable(theme):
        marks = drawn(result)
        assert alt.theme.active == theme
    assert [title.get("fill") for title in marks("role-title-text")] == ["#000"]
    assert {cap.get("stroke") for cap in marks("mark-symbol")} == {"#222222"}


def test_the_committed_charts_are_current_whatever_altairs_settings():
    with alt.theme.enable("dark"), alt.data_transformers.enable("vegafusion"):
        assert json.loads(as_json()) == json.loads(bundle.read("charts.json")), "run `make bundle`"
        assert (alt.theme.active, alt.data_transformers.active) == ("dark", "vegafusion")


def test_a_control_character_in_a_set_leaves_the_svg_valid():
    X, y = make_limbs()
    X.columns = [f"{name}\x01" for name in X]
    marks = drawn(permview.importance(LinearRegression().fit(X, y), X, y))
    assert [name.text.count(r"\x01") for name in marks("names_marks")] == [2, 2, 1]
