"""What a reviewer sees with no network: a report of several results, and charts in cells."""

from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from playwright.sync_api import expect
from sklearn.linear_model import Ridge

import permview
from tests.browser.test_report import opened

# Ames's MS_SubClass.
HOUSES = [
    "One_Story_1946_and_Newer_All_Styles",
    "One_Story_1945_and_Older",
    "One_Story_PUD_1946_and_Newer",
    "One_and_Half_Story_Finished_All_Ages",
    "One_and_Half_Story_Unfinished_All_Ages",
    "Two_Story_1946_and_Newer",
    "Two_Story_1945_and_Older",
    "Two_Story_PUD_1946_and_Newer",
]


def test_a_report_of_four_results_is_small_and_opens_offline(browser, tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 30))).add_prefix("x")
    y, path = (X.x0 + X.x1 + X.x2.abs()).rename("risk"), tmp_path / "review.html"
    model = Ridge().fit(X, y)
    one, other = (permview.importance(each, X, y, n_repeats=2) for each in (model, lambda X: X.x0))
    curves = permview.effects(model, X, y=y, pairs=[("x0", "x1")])
    chosen = permview.select(Ridge(), X.iloc[:, :3], y, cv=2, n_repeats=1).result()
    results = [one, curves, chosen, permview.compare(ridge=one, simple=other)]
    permview.report(results, path, title="Model 7", notes="For March.")
    assert path.stat().st_size < 1_000_000

    page = opened(browser, path, color_scheme="dark")
    expect(page.locator(".chart[data-drawn] svg")).to_have_count(page.locator("figure").count())
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_count(4)
    expect(page.locator("#part-2 .mark-line > path")).to_have_count(30)
    expect(page.locator("#part-2 [class*=cells_marks] > path")).to_have_count(
        len(curves.pairs["x0", "x1"])
    )
    for part in page.locator("article dl").all():
        expect(part).to_contain_text("Ridge")
        expect(part).to_contain_text("risk")
        expect(part).to_contain_text("100 rows")
    assert (page.locator("article dl").count(), page.blocked, page.errors) == (4, [], [])
    page.context.close()


def test_long_categories_differ_and_have_tooltips(browser, tmp_path):
    X = pd.DataFrame({"MS_SubClass": HOUSES * 5})
    permview.effects(lambda X: X.MS_SubClass.str.len() / 3, X).to_html(tmp_path / "ames.html")
    page = opened(browser, tmp_path / "ames.html")
    labels = page.locator(".chart[data-drawn] [class*=ticks_marks] text")
    expect(labels).to_have_count(len(HOUSES))
    assert len(set(labels.all_text_contents())) == len(HOUSES)
    for at in (0, 4):
        labels.nth(at).hover()
        expect(page.locator(".chart")).to_have_attribute("title", HOUSES[at])
    page.context.close()


def test_control_characters_break_no_page_or_image(browser, tmp_path):
    X = pd.DataFrame({"a\x00\x0b<": np.arange(40) % 4, "b\x1b": ["x\x01", "y\ufffe"] * 20})
    X["c\x08"] = 2.5 * X.iloc[:, 0]
    y = X.iloc[:, 0].rename("y\x02") + 0.5
    curves = permview.effects(lambda X: X.iloc[:, 0] + 0.5, X, y=y, pairs=[(0, 1)], by="b\x1b")
    result = permview.importance(lambda X: X.iloc[:, 0] + 0.5, X, y, n_repeats=2)
    images = curves._repr_html_().split("data:image/svg+xml,")[1:]
    assert len(images) == 2
    for image in images:
        ElementTree.fromstring(unquote(image.partition('"')[0]))
    for each in (curves, result):
        each.chart().save(tmp_path / "chart.svg")
        ElementTree.parse(tmp_path / "chart.svg")

    permview.report({"k\x03": curves, "r": result}, tmp_path / "odd.html", title="t\x04")
    page = opened(browser, tmp_path / "odd.html")
    expect(page.locator(".chart[data-drawn] svg")).to_have_count(3)
    assert all(letter in "\n\t" or letter >= " " for letter in page.locator("main").inner_text())
    expect(page.get_by_role("cell", name="a\\x00\\x0b<", exact=True).first).to_be_visible()
    assert page.errors == []
    page.context.close()


def test_every_chart_shows_in_a_cell_without_the_network(lab):
    lab.python(
        "import altair as alt; one = permview.importance(ridge, limbs, height, n_repeats=2)\n"
        "two = permview.compare(a=one, b=one)\n"
        "chosen = permview.select(ridge, limbs, height, cv=2, n_repeats=1, background=False)\n"
        "curves = permview.effects(ridge, limbs, pairs=(0, 1))"
    )
    for name in ("one", "two", "chosen.result()", "curves"):
        cell = lab.run(f"{name}.chart().properties(title='Mine')")
        expect(cell.locator(".chart[data-drawn] .role-title-text").last).to_have_text("Mine")
    assert lab.python(value="isinstance(curves.chart(), alt.VConcatChart)")
    assert "cdn" in lab.python(value="alt.Chart().mark_point()._repr_mimebundle_()['text/html']")
