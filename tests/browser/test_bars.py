"""Sets, steps, many segments and pairs in the bar chart, as a person sees them."""

from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

CASES = Path(__file__).with_name("bar_cases.py").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def _cases(lab):
    lab.python(CASES)


def texts(widget, layer):
    return widget.marks(layer).all_text_contents()


def fills(widget, layer):
    return widget.marks(layer).evaluate_all("marks => marks.map((m) => m.getAttribute('fill'))")


def boxes(marks):
    return marks.evaluate_all("marks => marks.map((m) => m.getBoundingClientRect().toJSON())")


def overlap(a, b):
    across = min(a["right"], b["right"]) - max(a["left"], b["left"])
    return across > 1 and min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) > 1


def download(lab, widget, kind):
    widget.button("Export").click()
    with lab.page.expect_download() as saving:
        widget.button(kind).click()
    return saving.value.path().read_text(encoding="utf-8")


def test_a_set_opens_onto_its_members_by_mouse_keyboard_and_search(lab):
    widget = lab.show("w = permview.explain(by_limbs, bodies, tall); w").reaches("done")
    expect(widget.rows).to_have_count(3)
    legs, arms, noise = closed = widget.names()
    assert sorted(legs.split(" + ")) == ["left_leg", "right_leg"]
    opened = [legs, *legs.split(" + "), arms, noise]

    widget.row(legs).click()
    widget.shows(opened)
    lab.until("sorted(w.selected) == ['left_leg', 'right_leg'] and w._selected_set(w._data())")
    expect(widget.row(legs)).to_have_attribute("aria-selected", "true")
    expect(widget.marks("trend")).to_have_count(1)
    ticks = boxes(widget.root.locator(".pv-chart .role-axis-label text"))
    assert ticks and boxes(widget.marks("trend"))[0]["bottom"] <= min(t["top"] for t in ticks)
    widget.row("left_leg").click()
    lab.until("w.selected == ['left_leg'] and not w._selected_set(w._data())")

    for key in ("Escape", "ArrowLeft", "ArrowLeft"):  # back to the set, which then closes
        lab.page.keyboard.press(key)
    widget.shows(closed)
    lab.page.keyboard.press("ArrowRight")
    widget.shows(opened)

    widget.root.get_by_label("Search").fill("  left_ar ")
    widget.shows([arms, "left_arm"])
    lab.python("w.selected = bodies.columns[-1:]")
    expect(widget.root.get_by_label("Search")).to_have_value("  left_ar ")
    widget.root.get_by_label("Search").fill("")
    expect(widget.row("noise")).to_have_attribute("aria-selected", "true")


def test_seven_results_lead_with_their_scores_and_stay_short(lab):
    widget = lab.show("permview.compare(**steps(7))")
    expect(widget.marks("steps")).to_have_count(7)
    assert texts(widget, "sincePreviousVerdicts")[:3] == ["better", "better", "unclear"]
    assert texts(widget, "sinceFirstVerdicts") == ["better"] * 6
    assert len(set(fills(widget, "steps"))) == 7
    assert set(fills(widget, "bars")) == set(fills(widget, "steps"))
    lines, dots = boxes(widget.marks("stepLines")), boxes(widget.marks("steps"))
    assert dots[0]["right"] < lines[0]["left"] < dots[1]["left"] < lines[0]["right"]
    assert widget.names()[:2] == ["debt", "age"]
    assert widget.root.bounding_box()["height"] < 1000
    assert widget.root.locator(".pv-summary").inner_text() == "7 results on 600 rows"
    widget.marks("stepTips").nth(3).hover()
    expect(widget.root.locator(".pv-overview .pv-tip")).to_contain_text("unclear (95% interval")


def test_a_feature_that_a_result_lacks_keeps_its_place_in_the_row(lab):
    widget = lab.show("permview.compare(before=step(1), after=step(2))")
    assert texts(widget, "notes") == ["before", "after"] * 2
    assert texts(widget, "values")[2] == "absent"
    (rule,), bars = boxes(widget.marks("separators")), boxes(widget.marks("bars"))
    assert bars[1]["bottom"] < rule["top"] < bars[2]["top"]


def test_twelve_segments_can_be_told_apart(lab):
    widget = lab.show("permview.explain(by_loans, loans, risk, by=month, top=2)").reaches("done")
    expect(widget.marks("legend")).to_have_count(12)
    assert texts(widget, "legendTitle") == ["R² by month"]
    assert len(set(fills(widget, "swatches"))) == len(set(texts(widget, "notes"))) == 12
    assert not any(overlap(*pair) for pair in combinations(boxes(widget.marks("legend")), 2))
    assert len(widget.root.locator(".pv-summary").inner_text()) < 50


def test_a_shuffle_against_a_refit_says_nothing_of_the_score(lab):
    widget = lab.show("shuffled_and_dropped()")
    expect(widget.root.locator(".pv-verdicts")).to_be_hidden()
    lines = widget.root.locator(".pv-caption").inner_text().splitlines()
    assert [line.partition(":")[0] for line in lines[-2:]] == ["For “shuffled”", "For “dropped”"]
    assert "scores the same" not in download(lab, widget, "Report")


def test_narrow_pairs_keep_their_sign_and_a_square_selects_its_pair(lab):
    widget = lab.show("w = long_pairs(); w.layout.width = '500px'; w").reaches("done")
    labels = texts(widget, "names")
    assert len(set(labels)) == 6 and all(" × " in label for label in labels)
    expect(widget.root).to_contain_text("a stronger pair has more colour")
    strongest = widget.names()[0]
    widget.marks("heat").first.click()
    expect(widget.root.locator(".pv-overview .pv-tip")).to_contain_text(strongest)
    lab.until(f"w.selected == [{strongest!r}]")
    widget.row(strongest).hover()
    expect(widget.root.locator(".pv-list .pv-tip")).to_contain_text(strongest)


def test_control_characters_leave_the_svg_valid(lab):
    widget = lab.show(
        r"odd = loans.iloc[:, :2].set_axis(['a\x01', 'b\x0b'], axis=1);"
        r"by = pd.Series(['x\x02', 'y'] * 600, name='c\x1b');"
        r"permview.explain(lambda X: X.sum(axis=1), odd, risk, scoring={'m\x03': 'r2'}, by=by)"
    ).reaches("done")
    drawn = list(ElementTree.fromstring(download(lab, widget, "SVG")).itertext())
    assert {r"a\x01", r"b\x0b", r"x\x02", r"m\x03 by c\x1b"} <= set(drawn)


def test_a_running_comparison_gives_its_report_at_once(lab):
    lab.python("w = endless()")
    widget = lab.show("permview.compare(before=w.snapshot, after=w)")
    assert "after: The run is not complete" in download(lab, widget, "Report")
    assert lab.python(value="w.snapshot.status") == "running"
