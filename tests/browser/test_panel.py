"""The panel of a selection, the controls around it, and what is saved of them."""

import nbformat
import pytest
from playwright.sync_api import expect

from tests.browser.lab import Lab, Widget

XOR = """
from sklearn.tree import DecisionTreeClassifier
bits, xor = permview.datasets.make_gate("xor", 4)
tree = DecisionTreeClassifier().fit(bits, xor)
w = permview.explain(tree, bits, xor, scoring="accuracy", n_repeats="exact"); w
"""


def panel_of(widget):
    return widget.root.get_by_role("group", name="Selection")


def column(widget, selector):
    return widget.root.locator(f".pv-rows tbody td{selector} > :first-child").all_inner_texts()


def test_xor_is_watched_by_keyboard_and_none_of_it_is_saved(lab):
    widget = lab.show(XOR).reaches("done")
    widget.row("a").press("Enter")
    widget.button("Watch one shuffle").press("Enter")
    expect(widget.button("Next")).to_be_focused()
    a = lab.python(value="bits.a.astype(str).tolist()")
    assert (column(widget, ".pv-source"), column(widget, ".pv-moved")) == (a, [])

    keyboard, story = lab.page.keyboard, widget.root.locator(".pv-story")
    keyboard.press("Enter")
    assert column(widget, ".pv-moved") == a[-1:] + a[:-1]
    keyboard.press("ArrowRight")
    flips = sum(old != new for old, new in zip(a, a[-1:] + a[:-1], strict=True))
    expect(story).to_contain_text(f"changes in {flips} of the 4 rows")
    expect(widget.root.locator(".pv-rows mark")).to_have_count(flips)
    keyboard.press("ArrowRight")
    expect(panel_of(widget)).to_contain_text(f"1 − {flips} ÷ 4 = {1 - flips / 4:.3f}")
    keyboard.press("ArrowRight")
    expect(widget.marks("others")).to_have_count(3)
    expect(widget.marks("watched")).to_have_count(1)
    widget.button("Another shuffle").press("Enter")
    expect(panel_of(widget)).to_contain_text("2 of 4")
    lab.saves(1, "<img")
    assert "Truth" not in lab.path.read_text()

    widget.row("b").press("Enter")  # another feature's rows need another request
    expect(widget.button("Watch one shuffle")).to_have_attribute("aria-expanded", "false")
    expect(widget.root.locator(".pv-rows")).to_have_count(0)


@pytest.mark.parametrize("motion", ["reduce", "no-preference"])
def test_a_twin_is_shown_and_values_move_only_if_motion_is_wanted(lab, motion):
    lab.page.emulate_media(reduced_motion=motion)
    widget = lab.show("w = permview.explain(ridge, limbs, height); w").reaches("done")
    lab.python("w.selected = ['left_leg']")
    widget.button("Watch one shuffle").click()
    expect(widget.root.get_by_role("columnheader", name="right_leg twin")).to_be_visible()
    expect(widget.marks("real")).to_have_count(150)
    script = "(step) => (step.click(), step.closest('.pv-walk').getAnimations({ subtree: true }))"
    assert bool(widget.button("2 Shuffle").evaluate(script)) == (motion != "reduce")
    widget.button("5 Repeat").click()
    landing = "none" if motion == "reduce" else "pv-land"
    expect(widget.root.locator(".watched_marks")).to_have_css("animation-name", landing)


def test_all_of_the_panel_is_in_reach(lab):
    lab.page.set_viewport_size({"width": 1366, "height": 680})
    try:
        widget = lab.show("named([f'gene {i}' for i in range(300)], top=100)").reaches("done")
        widget.row("gene 2").click()
        last = widget.root.get_by_text("where the data lie")
        expect(last).to_be_attached()
        widget.root.locator(".pv-value").hover()
        lab.page.mouse.wheel(0, 200)
        expect(last).to_be_in_viewport(ratio=1)
        widget.button("Watch one shuffle").click()  # this makes room by itself
        widget.button("4 Score").click()
        expect(widget.root.get_by_text("Total of all rows")).to_be_in_viewport(ratio=1)
        expect(widget.row("gene 2")).to_be_in_viewport()
    finally:
        lab.page.set_viewport_size({"width": 1280, "height": 1400})


def test_the_panel_says_what_it_shows_of_segments_and_results(lab):
    widget = lab.show("w = permview.explain(linear, X, y, by='sex', n_repeats=3); w")
    widget.reaches("done").row("income").click()
    lab.python("results = w.result(), *w.result().segments.values()")
    whole, *parts = lab.python(value="[f'{r.importances_mean[0]:.3f}' for r in results]")
    expect(panel_of(widget)).to_contain_text(f"on all rows: {whole}")
    expect(widget.root.get_by_role("table", name="segment").get_by_role("cell")).to_contain_text(
        parts
    )

    widget = lab.show("permview.compare(old=w.result().segments[0], new=w.result().segments[1])")
    widget.row("income").click()
    rows = widget.root.get_by_role("table", name="each result").get_by_role("row")
    expect(rows).to_contain_text(["old", "new"])
    expect(rows).to_contain_text(parts)


def test_a_set_has_a_panel_and_a_shuffle_of_its_own(lab):
    widget = lab.show("w = permview.explain(ridge, limbs, height); w").reaches("done")
    name, joint = lab.python(value="w.result().together[['set', 'importance']].values[0].tolist()")
    widget.row(name).click()
    expect(widget.root.locator(".pv-value")).to_contain_text(f"{joint:.3f}")
    expect(widget.button("Shuffle together")).to_have_count(0)
    widget.button("Watch one shuffle").click()
    widget.button("2 Shuffle").click()
    headings = widget.root.locator("th.pv-moved")
    expect(headings).to_contain_text(["left_leg", "right_leg"])


def test_a_pair_shows_its_value_and_its_surface(lab):
    model = "lambda X: X.left_leg * X.left_arm"
    widget = lab.show(f"w = permview.explain({model}, limbs, method=permview.Interactions(3)); w")
    widget.reaches("done").row("left_leg × left_arm").click()
    strength = lab.python(value="float(w.result().importances_mean.max())")
    expect(widget.root.locator(".pv-value")).to_contain_text(f"{strength:.2g}"[:-1])
    expect(panel_of(widget).get_by_role("img", name="left_arm")).to_be_visible()
    widget.marks("cells").first.hover()
    expect(widget.root.locator(".pv-plot[title*='Mean: ']")).to_have_count(1)


def test_double_clicks_added_repeats_and_the_copied_call(lab):
    lab.python("fresh = Ridge().fit(limbs, height)")
    widget = lab.show("w = permview.explain(fresh, limbs, height, n_repeats=2); w").reaches("done")
    widget.button("Export").click()
    widget.button("Copy Python call").click()
    expect(widget.root).to_contain_text("Copied")
    widget.button("More").dblclick()
    expect(widget.status).to_have_text("Done · 22 repeats")
    expect(widget.root).not_to_contain_text("Copied")
    for pair in (["left_leg", "noise"], ["left_arm", "right_leg"]):
        lab.python(f"w.selected = {pair}")
        widget.button("Shuffle together").click()
        widget.row(" + ".join(pair))
    widget.button("Undo").dblclick()
    lab.until("len(w.result().feature_names) > 3")
    assert lab.python(value="w.result().importances.shape") == (4, 22)

    lab.python("fresh.fit(limbs[:50], height[:50])")
    widget.button("Copy Python call").click()
    expect(widget.root).to_contain_text("Copied")
    assert "(<model>, limbs, height" in lab.page.evaluate("navigator.clipboard.readText()")
    with lab.page.expect_download() as started:
        widget.button("CSV").click()
    assert started.value.suggested_filename == "permutation-importance-r2.csv"


def test_the_metric_menu_goes_to_the_models_own_score_and_back(lab):
    widget = lab.show("w = permview.explain(linear, X, y); w").reaches("done")
    summary = widget.root.locator(".pv-summary")
    for metric, start in ("accuracy", "accuracy"), ("d2_brier_score", "D² Brier"):
        widget.root.get_by_label("Metric").select_option(metric)
        lab.until(f"w.result().metric == {metric!r}")
        expect(summary).to_contain_text(start)


def test_a_header_that_is_paused_among_the_fits_counts_no_fold(lab):
    lab.python(
        "import threading\n"
        "fits = threading.Semaphore(1)\n"
        "class Waiting(Ridge):\n"
        "    def fit(self, X, y):\n"
        "        fits.acquire(timeout=60)\n"
        "        return super().fit(X, y)"
    )
    widget = Widget(lab.run("w = permview.explain(Waiting(), limbs, height, cv=3); w"))
    expect(widget.status).to_contain_text("fold 2 of 3")
    lab.python("w.pause(); fits.release()")
    expect(widget.status).to_have_text("Paused")
    expect(widget.root.locator(".pv-summary")).not_to_contain_text("fold")


def test_a_widget_in_a_box_is_saved_and_no_saved_table_is_running(page, server, analysis):
    lab = Lab(page, server)
    lab.python(f"{analysis}\nfrom ipywidgets import Label, VBox")
    boxed = lab.run("w = named(['first', 'second']); VBox([w, Label('under it')])")
    Widget(boxed).drawn()
    assert lab.saves(1, "<img", "<table").count("permview-still permview-") == 1
    expect(boxed.locator(".permview-still")).to_be_hidden()
    lab.python("w.close()")
    expect(boxed.get_by_text("under it", exact=True)).to_be_visible()
    lab.show("endless()")
    lab.saves(2, "Unfinished")

    lab.restart()
    lab.reload()
    expect(boxed.get_by_role("img")).to_be_visible()
    boxed.get_by_text("Table").click()
    expect(boxed.get_by_role("cell", name="second")).to_be_visible()
    expect(boxed.get_by_text("model not found")).to_be_hidden()
    expect(lab.cell(2).locator(".permview-still")).to_contain_text("(unfinished)")
    expect(page.get_by_text("is not trusted shows none").filter(visible=True)).to_have_count(0)


def test_an_untrusted_notebook_says_why_it_has_no_controls(page, server, analysis):
    lab = Lab(page, server)
    notebook = nbformat.read(lab.path, 4)
    shipped = nbformat.v4.new_output("display_data", {"text/html": "<b>from its author</b>"})
    notebook.cells[0].outputs = [shipped]
    nbformat.write(notebook, lab.path)
    page.reload()
    lab.wait_for_kernel()
    lab.python(analysis)
    lab.show("named(['first', 'second'])")
    lab.saves(1, "<img")
    lab.reload()
    expect(lab.cell(1).get_by_text("not trusted")).to_be_visible()
    expect(lab.cell(1).get_by_role("img")).to_be_visible()
    Widget(lab.rerun(1)).drawn()
