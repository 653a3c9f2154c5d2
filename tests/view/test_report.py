"""The report's text. tests/browser/test_report.py opens it."""

import datetime
import itertools
import json
import tomllib
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import altair as alt
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import permview
from permview._base.finding import with_tip, without_tip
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
    assert {without_tip(finding.message) for finding in result.findings} <= set(page.texts)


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
    html = permview.report(results, title="Review")
    page = Page(html)
    assert [page.tags.count(tag) for tag in ("h1", "h2", "figure")] == [1, 2, 2]
    assert {"Review", "1. Permutation importance", "2. Partial dependence"} <= set(page.texts)
    assert len(html) < 1.1 * len(results[0].to_html())


def test_a_path_is_checked():
    with pytest.raises(TypeError, match="path must be"):
        report([Document("Title")], path=3)


def test_labels_notes_and_widgets():
    X, y = permview.datasets.make_gate("and", 40)
    widget = permview.explain(lambda X: X.a, X, y, n_repeats=2)
    assert permview.report(widget) == widget.result().to_html()
    page = Page(permview.report({NASTY: widget}, notes=["One.\n\nTwo.", f"3{NASTY}\x00"]))
    assert {"One.", "Two.", f"3{NASTY}\\x00", f"{NASTY} "} <= set(page.texts)
    assert "img" not in page.tags
    widget.close()


@pytest.mark.parametrize(
    ("results", "options", "message"),
    [
        ([], {}, "results is empty"),
        (pd.DataFrame({"a": [1]}), {}, "cannot show a DataFrame"),
        ("report.html", {}, "cannot show a str"),
        ([], {"title": 7}, "title must be text"),
        ([], {"notes": [7]}, "notes must be text"),
    ],
)
def test_refusals(results, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        permview.report(results, **options)


def test_only_a_report_leaves_out_a_tip():
    document = Document("Title", findings=[with_tip("Rows repeat.", "Pass clusters=.")])
    assert "Pass clusters=." in as_html(document)
    assert "Rows repeat." in Page(report([document])).texts
    assert "clusters" not in "".join(Page(report([document])).texts)


def test_provenance_names_things_and_has_no_value_of_a_row():
    X, y = permview.datasets.make_limbs(60)
    model = make_pipeline(StandardScaler(), Ridge()).fit(X, y)
    options = {"sample_weight": [1.234567] * 60, "max_samples": 30, "features": ["left_leg"]}
    texts = Page(permview.effects(model, X, y=y.rename("cm"), **options).to_html()).texts
    said = dict(itertools.pairwise(texts))
    assert (said["Model"], said["Target"]) == ("Pipeline, ending in Ridge", "cm")
    assert said["Options"] == 'features: "left_leg"; sample_weight: given; max_samples: 30'
    assert abs(datetime.date.fromisoformat(said["Date"]) - datetime.date.today()).days <= 1
    assert f"scikit-learn {sklearn.__version__}" in said["Software"]


def test_the_version_is_that_of_the_package():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert permview.__version__ == project["version"]
