"""Controls do what they say."""

from xml.etree import ElementTree

from playwright.sync_api import expect

START = "customer_lifetime_value_in_the_trailing_window_of_"


def exported_texts(lab, widget):
    widget.button("Export").click()
    with lab.page.expect_download() as started:
        widget.button("SVG").click()
    return list(ElementTree.parse(started.value.path()).getroot().itertext())


def test_the_copied_call_has_the_users_own_words_and_the_added_repeats(lab):
    lab.python("from sklearn.metrics import make_scorer, r2_score; scorer = make_scorer(r2_score)")
    widget = lab.show("w = permview.explain(ridge, limbs[99:], height[99:], scoring=scorer); w")
    before = widget.reaches("done").status.inner_text()
    widget.button("More").click()
    expect(widget.status).not_to_have_text(before)
    widget.reaches("done").button("Export").click()
    expect(widget.root.locator(".pv-call")).to_contain_text("again.more(20)")
    lab.show(widget.root.locator(".pv-call").inner_text()).reaches("done")
    assert lab.python(value="again.result().to_frame().equals(w.result().to_frame())")


def test_groups_in_a_search_and_in_a_comparison(lab):
    widget = lab.show("w = named(['radius 1', 'radius 2', 'size 3', 'size 4']); w").reaches("done")
    comparison = lab.show("permview.compare(a=w.result(), b=w)")
    widget.root.get_by_label("Search").fill("size")
    widget.shows(["size 3", "size 4"])
    assert "contain “size”" in " ".join(exported_texts(lab, widget))
    lab.python("w.selected = w.snapshot.feature_names")
    widget.button("Shuffle together").click()
    widget.shows(["radius 1 + 3 more"])
    expect(widget.root.get_by_label("Search")).to_have_value("size")
    expect(comparison.rows).to_have_count(5)
    widget.reaches("done").button("Undo").click()
    expect(comparison.rows).to_have_count(4)


def test_a_double_click_does_not_press_what_moves_under_the_pointer(lab):
    widget = lab.show("w = permview.explain(ridge, limbs, height, n_repeats=2); w").reaches("done")
    lab.python("w.selected = ['left_leg', 'noise']")
    widget.button("Shuffle together").click()
    expect(widget.button("Undo")).to_be_visible()
    widget.reaches("done").button("Undo").hover()
    lab.page.mouse.down(click_count=2)
    lab.page.mouse.up(click_count=2)
    widget.root.get_by_label("Top").fill("1")  # the kernel would read this after the click
    expect(widget.root).to_contain_text("more features")
    assert lab.python(value="len(w.result().feature_names)") == 4

    widget.root.get_by_label("Top").fill("0")
    expect(widget.root.get_by_role("alert")).to_contain_text("Top must be a whole number")


def test_the_panel_of_the_top_bar_opens_in_view(lab):
    widget = lab.show("named([f'gene {i}' for i in range(90)], top=90)").reaches("done")
    widget.row("gene 0").click()
    expect(widget.root.locator(".pv-detail")).to_be_in_viewport(ratio=0.9)
    widget.row("gene 1").click()  # it covers neither row
    expect(widget.root).to_contain_text("2 selected")


def test_long_names_and_labels_can_be_told_apart(lab):
    widget = lab.show(
        f"r = named([f'{START}{{n}}_days' for n in (7, 14, 30)]).result()\n"
        f"c = permview.compare({START}2023=r, {START}2024=r); c.layout.width = '400px'; c"
    )
    expect(widget.marks("legend")).to_contain_text(["2023", "2024"])
    assert len(set(widget.marks("names").all_text_contents())) == 3
    assert len(set(widget.marks("notes").all_text_contents())) == 2
    texts = exported_texts(lab, widget)
    assert all(any(text.endswith(f"{n}_days") for text in texts) for n in (7, 14, 30))


def test_drop_column_offers_to_drop_features_together(lab):
    code = "permview.explain(ridge, limbs, height, method=permview.DropColumn(limbs, height))"
    widget = lab.show(code).reaches("done")
    for name in ("left_leg", "noise"):
        widget.row(name).click()
    expect(widget.button("Drop together")).to_be_visible()
    expect(widget.button("Shuffle together")).to_have_count(0)


def test_a_long_run_on_a_slow_path_says_what_would_speed_it_up(lab):
    options = "X, y, scoring='accuracy', n_repeats=50_000"
    widget = lab.show(f"permview.explain(lambda rows: forest.predict(rows), {options})")
    expect(widget.root.locator(".pv-note")).to_contain_text("pass the estimator itself")
