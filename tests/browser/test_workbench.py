"""Regrouping, details, search, export and comparison, by mouse and by keyboard."""

import io
from xml.etree import ElementTree

import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.harness import wait_until
from tests.browser.lab import Widget

AWKWARD = [
    "a.b",
    "w [kg]",
    "it's",
    "x:Q",
    "__proto__",
    "constructor",
    "<img src=x onerror=alert(1)>",
    "$a$ and $b$",
    "=1+1",
    "身長",
    "long " * 16,
]


@pytest.fixture(params=["mouse", "keyboard"])
def use(request):
    """Operates a button or a row."""
    return lambda control: control.click() if request.param == "mouse" else control.press("Enter")


def download(lab, use, button):
    with lab.page.expect_download() as started:
        use(button)
    return started.value.path().read_bytes()


def test_regrouping_copying_the_call_and_undoing(lab, use):
    widget = lab.show("w = permview.explain(ridge, limbs, height, n_repeats=5); w").reaches("done")
    singles = lab.python(value="w.result().to_frame().set_index('feature').importance.to_dict()")
    lab.python("w.selected = ['left_leg', 'right_leg']")
    use(widget.button("Shuffle together"))
    lab.until("len(w.result().feature_names) == 4")
    joint = lab.python(value="float(w.result().importances_mean.max())")
    apart = singles["left_leg"] + singles["right_leg"]
    expect(widget.root).to_contain_text(f"{joint:.3f} together; the singles sum to {apart:.3f}")
    expect(widget.marks("sums")).to_have_count(1)

    use(widget.button("Export"))
    use(widget.button("Copy Python call"))
    expect(widget.root).to_contain_text("Copied")
    call = lab.page.evaluate("navigator.clipboard.readText()")
    assert lab.python(value=f"{call}.result().to_frame().equals(w.result().to_frame())")

    use(widget.button("Undo"))
    lab.page.mouse.move(0, 0)
    widget.shows(singles)


def test_shuffling_selected_rows_together(lab, use):
    widget = lab.show("w = named(['a', 'b', 'c']); w").reaches("done")
    use(widget.row("a"))
    use(widget.row("c"))
    use(widget.button("Shuffle together"))
    lab.page.mouse.move(0, 0)
    widget.shows(["a + c", "b"])
    use(widget.button("Undo"))
    lab.until("w.selected == ['a', 'c']")


def test_the_detail_view_sends_rows_only_on_request(lab, use):
    widget = lab.show("w = permview.explain(forest, X, y, n_repeats=7); w").reaches("done")
    use(widget.row("income"))
    expect(widget.root.locator(".pv-repeats .mark-symbol > *")).to_have_count(7)
    expect(widget.root.get_by_role("table")).to_have_count(0)
    state = lab.python(value="w.get_state('_state')")

    use(widget.button("Watch one shuffle"))
    cells = widget.root.get_by_role("table", name="Rows before").locator("tbody tr").first
    expect(cells).to_be_visible()
    row, income, *_ = cells.locator("th, td").all_inner_texts()
    assert float(income) == lab.python(value=f"float(X['income'].iloc[{row}])")
    use(widget.button("5 Repeat"))
    expect(widget.root.get_by_role("table", name="true class").get_by_role("row")).to_have_count(2)
    assert lab.python(value="w.get_state('_state')") == state


def test_the_keyboard_walks_the_rows_without_moving_the_notebook(lab):
    widget = lab.show("w = named(['a', 'b', 'c']); w").reaches("done")
    widget.button("Export").focus()
    for key in ("Tab", "ArrowDown", "Space", "End", "Space"):
        lab.page.keyboard.press(key)
    lab.until("w.selected == ['b', 'c']")
    expect(widget.root.locator(".pv-tip strong")).to_have_text("c")
    lab.page.keyboard.press("Escape")
    lab.until("w.selected == []")
    widget.button("Export").press_sequentially("ab")  # elsewhere, these insert cells
    widget.root.get_by_label("Search").press_sequentially("ab")
    expect(widget.root).to_contain_text("No feature matches")
    expect(lab.page.locator(".jp-Cell")).to_have_count(2)


def test_search_top_and_export_among_1500_features(lab, use):
    widget = lab.show("w = named([f'gene {i}' for i in range(1500)]); w").reaches("done")
    expect(widget.rows).to_have_count(20)
    expect(widget.root).to_contain_text("1,480 more features")
    use(widget.button("Show more"))
    expect(widget.rows).to_have_count(70)
    widget.root.get_by_label("Top").fill("3")
    expect(widget.rows).to_have_count(3)
    widget.root.get_by_label("Search").press_sequentially("GENE 1499")
    widget.shows(["gene 1499"])
    use(widget.button("Export"))
    assert len(pd.read_csv(io.BytesIO(download(lab, use, widget.button("CSV"))))) == 1500


def test_sorting_by_weight(lab):
    widget = lab.show("w = permview.explain(forest, X, y, n_repeats=3); w").reaches("done")
    widget.root.get_by_label("Sort").select_option("weight")
    widget.shows(lab.python(value="X.columns[np.argsort(-forest.feature_importances_)].tolist()"))
    widget.root.get_by_label("Sort").press("ArrowDown")
    expect(widget.root.get_by_label("Sort")).to_have_value("disagreement")
    expect(widget.rows.first).to_have_attribute("data-name", "branch_rating")


def test_awkward_names_stay_text_on_the_page_and_in_exports(lab, use):
    widget = lab.show(f"w = named({AWKWARD!r}); w").reaches("done")
    wait_until(lambda: sorted(widget.names()) == sorted(AWKWARD), "every name")
    assert set(AWKWARD[:-1]) <= set(widget.marks("names").all_text_contents())
    for name in AWKWARD:
        widget.row(name).hover()
        expect(widget.root.locator(".pv-tip strong")).to_have_text(name)
    table = lab.run("w.result()").get_by_role("table")
    expect(table).to_contain_text("$a$ and $b$")
    expect(lab.page.locator("img[src=x]")).to_have_count(0)

    use(widget.button("Export"))
    features = pd.read_csv(io.BytesIO(download(lab, use, widget.button("CSV"))))["feature"]
    assert set(features) == {name.replace("=1+1", "'=1+1") for name in AWKWARD}
    svg = ElementTree.fromstring(download(lab, use, widget.button("SVG")))
    assert set(AWKWARD[:-1]) <= set(svg.itertext())
    assert download(lab, use, widget.button("PNG")).startswith(b"\x89PNG")


def test_layouts_observe_and_a_selection_set_from_python(lab):
    cell = lab.run(
        "import ipywidgets\n"
        "first, second, label = named(['a', 'b']), named(['c', 'd']), ipywidgets.Label()\n"
        "first.observe(lambda change: setattr(label, 'value', f'chose {change.new}'), 'selected')\n"
        "ipywidgets.VBox([ipywidgets.Tab([first, second], titles=['One', 'Two']), label])"
    )
    Widget(cell).drawn().row("b").click()
    expect(cell).to_contain_text("chose ['b']")
    lab.python("second.selected = ['d']")
    cell.get_by_role("tab", name="Two").click()
    hidden_at_first = Widget(cell, 1).drawn()
    expect(hidden_at_first.row("d")).to_have_attribute("aria-selected", "true")
    assert hidden_at_first.marks("bars").first.bounding_box()["width"] > 200


def test_a_comparison_follows_a_running_widget(lab, use):
    lab.python("w = endless()")
    options = "features=['income', 'sex'], scoring='accuracy'"
    lab.python(f"old = permview.importance(linear, *make_credit(), {options})")
    widget = lab.show("c = permview.compare(before=old, after=w); c")
    widget.moves()
    use(widget.button("Export"))
    assert b"children" in download(lab, use, widget.button("Report"))  # it does not wait
    lab.python("w.pause()")
    widget.reaches("paused")
    expect(widget.marks("bars")).to_have_count(7)
    use(widget.row("children"))
    lab.until("c.selected == ['children']")
    expect(widget.root.locator(".pv-list .pv-tip")).to_contain_text("not in this result")


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_axe_finds_nothing_serious(lab, theme):
    lab.theme(theme)
    widget = lab.show("named(['left_leg', 'left_arm', 'noise'], scoring=['r2', 'neg_max_error'])")
    for name in ("left_arm", "noise"):
        widget.reaches("done").row(name).click()
    widget.button("Shuffle together").click()
    expect(widget.button("Undo")).to_be_visible()
    widget.reaches("done").row("left_leg").click()
    widget.button("Watch one shuffle").click()
    widget.button("4 Score").click()
    widget.button("Export").click()
    expect(widget.root.get_by_role("table").first).to_be_visible()
    report = Axe().run(lab.page, context=".permview").response
    assert not [each for each in report["violations"] if each["impact"] in ("serious", "critical")]


@pytest.mark.parametrize("width", [320, 700, 1100])
def test_nothing_is_cut_off(lab, width):
    widget = lab.show(f"w = named({AWKWARD!r}); w.layout.width = '{width}px'; w").reaches("done")
    overflowing = """(root) => {
        const { left, right } = root.getBoundingClientRect();
        return [...root.querySelectorAll("text, button, input, select, p")].filter((el) => {
            const box = el.getBoundingClientRect();
            return box.width && (box.left < left - 1 || box.right > right + 1);
        }).map((el) => el.textContent);
    }"""
    assert widget.root.bounding_box()["width"] <= width
    assert widget.root.evaluate(overflowing) == []
