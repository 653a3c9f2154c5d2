"""The report's text. tests/browser/test_report.py opens it."""

import json
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import permview
from permview._ui.report import report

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
    chart = {"title": {"text": NASTY, "subtitle": [NASTY]}, "data": {"values": [{NASTY: np.nan}]}}
    texts = {name: [NASTY] for name in ("findings", "measured", "reading")}
    tables = {NASTY: pd.DataFrame({NASTY: [NASTY], "n": [np.nan]})}
    page = Page(report(f"{NASTY}!", summary=NASTY, charts=[chart], tables=tables, **texts))
    assert "img" not in page.tags
    assert page.texts.count(NASTY) == 9
    spec = json.loads(next(text for text in page.texts if text.startswith("{")))
    assert spec == {"data": {"values": [{NASTY: None}]}}


def test_a_path_is_checked():
    with pytest.raises(TypeError, match="path must be"):
        report("Title", path=3)
