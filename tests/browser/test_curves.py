"""Curves in JupyterLab, and the report that Export saves."""

from playwright.sync_api import expect

import permview
from tests.browser.test_report import opened


def test_a_click_opens_the_curve_and_export_saves_the_report(lab, browser, tmp_path):
    lab.python("import permview._importance.widget.curves as live; live._SPARK_SECONDS *= 100")
    widget = lab.show("permview.explain(ridge, limbs, height, n_repeats=3)").reaches("done")
    expect(widget.marks("sparks").first).to_be_attached()
    lab.python("live._SPARK_SECONDS /= 100")
    widget.row("left_leg").click()
    expect(widget.marks("curve")).to_have_count(1)
    expect(widget.marks("bins").first).to_be_attached()
    expect(widget.root.locator(".pv-curve")).to_contain_text("moves with right_leg")
    expect(widget.marks("held_curve")).to_have_count(1)

    widget.button("Export").click()
    with lab.page.expect_download() as download:
        widget.button("Report").click()
    download.value.save_as(tmp_path / "report.html")
    page = opened(browser, tmp_path / "report.html")
    expect(page.locator(".bars_marks > *")).to_have_count(len(widget.names()))
    page.context.close()


def test_small_multiples_fit_a_narrow_report(browser, tmp_path):
    X, _ = permview.datasets.make_limbs(50)
    permview.effects(lambda X: X.left_leg, X).to_html(tmp_path / "curves.html")
    page = opened(browser, tmp_path / "curves.html", viewport={"width": 400, "height": 800})
    expect(
        page.locator(".chart[data-drawn] .mark-line > path:not([stroke-dasharray])")
    ).to_have_count(X.shape[1])
    assert not "".join(page.locator(".role-title-text").all_text_contents())  # panels' numbers
    assert page.locator(".chart").evaluate("chart => chart.scrollWidth <= chart.clientWidth")
    assert (page.blocked, page.errors) == ([], [])
    page.context.close()


def test_curves_show_in_a_cell_with_and_without_vl_convert(lab):
    lab.python("import sys; curves = permview.effects(ridge, limbs)")
    image = lab.run("curves").locator("img")
    expect(image).to_be_visible()
    assert image.evaluate("async (image) => { await image.decode(); return image.naturalWidth }")

    lab.python("converter, sys.modules['vl_convert'] = sys.modules['vl_convert'], None")
    try:
        for cell in (lab.run("curves"), lab.run("curves")):
            lines = cell.locator(".chart[data-drawn] .mark-line > path:not([stroke-dasharray])")
            expect(lines).to_have_count(lab.python(value="limbs.shape[1]"))
    finally:
        lab.python("sys.modules['vl_convert'] = converter")
