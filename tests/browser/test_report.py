"""The report, opened from a file by a browser that has no network."""

import pandas as pd
from playwright.sync_api import expect

import permview
from tests.browser import harness

NASTY = "</script><img src=x onerror=alert(1)>"


def opened(browser, path, **options):
    page = harness.new_page(browser, offline=True, **options)
    page.goto(path.as_uri())
    return page


def test_it_draws_offline_and_reads_without_scripts(browser, tmp_path):
    X = pd.DataFrame({NASTY: range(40), "b": [0, 1] * 20})
    path = tmp_path / "report.html"
    permview.importance(lambda X: X[NASTY] + X.b, X, X[NASTY] + 0.5, n_repeats=3).to_html(path)

    page = opened(browser, path, color_scheme="dark", viewport={"width": 400, "height": 800})
    expect(page.locator(".chart[data-drawn] .bars_marks > *")).to_have_count(2)
    name = page.locator(".names_marks text").first
    expect(name).to_contain_text("</script>")
    expect(name).to_have_css("fill", "rgb(230, 230, 230)")
    assert page.evaluate("document.documentElement.scrollWidth") == 400
    assert (page.blocked, page.errors, page.locator("img").count()) == ([], [], 0)
    page.context.close()

    page = opened(browser, path, java_script_enabled=False)
    expect(page.get_by_role("cell", name=NASTY)).to_be_visible()
    page.context.close()
