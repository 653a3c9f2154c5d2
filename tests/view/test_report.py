"""The report's text. tests/browser/test_report.py opens it."""

import json
from dataclasses import replace
from html.parser import HTMLParser

import altair as alt
import numpy as np
import pandas as pd
import pytest

import permview
from permview._view.document import Column, Document, Table
from permview._view.render import as_html, report

NASTY = "</script><img src=x onerror=alert(1)><!--"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, text):
        self.texts.append(text)


def test_a_result_gives_one_small_file_without_rows(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 30))).add_prefix("x")
    X.index = [f"patient-{row}" for row in range(60)]
    scoring = ["r2", "neg_mean_absolute_error"]
    result = permview.importance(lambda X: X.x0, X, X.x0, scoring=scoring, per_row=True)
    assert result.to_html(tmp_path / "report.html") is None
    html = (tmp_path / "report.html").read_bytes().decode()
    assert html == result.to_html()
    assert len(html.encode()) < 600_000
    assert "patient-" not in html
    assert "University of Washington" in html  # Vega's licence
    page = Page(html)
    assert (page.tags.count("figure"), page.tags.count("tr")) == (2, 62)
    assert {finding.message for finding in result.findings} <= set(page.texts)


def test_text_stays_text():
    def chart():
        title = alt.Title(NASTY, subtitle=[NASTY])
        return alt.Chart({"values": [{NASTY: np.nan}]}, title=title).mark_point()

    texts = {name: [NASTY] for name in ("notes", "findings", "measured", "reading")}
    tables = [Table([Column(NASTY, [NASTY])], NASTY, [NASTY])]
    document = Document(f"{NASTY}!", NASTY, tables=tables, **texts)
    page = Page(report([replace(document, charts=[chart])]))
    assert "img" not in page.tags
    assert page.texts.count(NASTY) == 10
    spec = json.loads(next(text for text in page.texts if text.startswith('{"')))
    assert list(spec["datasets"].values()) == [[{NASTY: None}]]

    output = Page(as_html(document))
    assert "img" not in output.tags
    assert sum(text.count(NASTY) for text in output.texts) == 7


def test_a_page_holds_several_documents_and_one_copy_of_vega():
    X, y = permview.datasets.make_gate("and", 40)
    results = permview.importance(lambda X: X.a, X, y), permview.effects(lambda X: 2.5 * X.a, X)
    html = report([each._document(full=True) for each in results], title="Review")
    page = Page(html)
    assert [page.tags.count(tag) for tag in ("h1", "h2", "figure")] == [1, 2, 2]
    assert {"Review", "Permutation importance", "Partial dependence"} <= set(page.texts)
    assert len(html) < 1.1 * len(results[0].to_html())


def test_a_path_is_checked():
    with pytest.raises(TypeError, match="path must be"):
        report([Document("Title")], path=3)
