"""The main job, in JupyterLab."""

import pytest
from playwright.sync_api import expect

from tests.browser.harness import IPYKERNEL_6, wait_until
from tests.browser.lab import Lab, Widget


@pytest.mark.parametrize(("kernel", "version"), [("python3", 7), ("old", 6)])
def test_a_run_from_first_bars_to_saved_notebook(page, server, analysis, missing, kernel, version):
    if kernel == "old" and not IPYKERNEL_6.exists():
        missing("ipykernel 6 is not installed; `make test` installs it")
    lab = Lab(page, server, kernel)
    lab.python(analysis)
    if kernel == "old":
        assert lab.python("import ipykernel", "ipykernel.version_info[0]") == version
    widget = lab.show("w = endless(); w")
    widget.moves()
    expect(widget.status).to_contain_text("left")

    widget.button("Pause").click()
    widget.reaches("paused")
    assert lab.python(value="w.snapshot.status") == "paused"
    paused_at = lab.python(value="repeats(w)")
    expect(widget.marks("values").filter(has_text="−")).not_to_have_count(0)
    negatives = lab.python(value="int((w.snapshot.importances_mean < 0).sum())")
    expect(widget.marks("negatives")).to_have_count(negatives)

    box = widget.marks("bars").first.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    lab.until("w.selected == ['income']")
    assert lab.python(value="repeats(w)") == paused_at

    widget.button("Resume").click()
    widget.reaches("running").moves()
    lab.reload()
    widget.drawn().moves()
    expect(widget.row("income")).to_have_attribute("aria-selected", "true")

    finished = lab.show("permview.explain(forest, X, y)").reaches("done")
    still = lab.cell(2).locator(".permview-still")
    expect(still.locator("img")).to_be_attached()
    expect(still).to_be_hidden()
    lab.command("docmanager:save")
    lab.shut_down()
    page.reload()
    expect(still.locator("img")).to_be_visible()
    expect(finished.root).to_have_count(0)
    assert "widget" not in lab.cell(2).inner_text()  # no "Error displaying widget"
    assert not page.blocked


def test_a_finished_run_shows_its_numbers_weights_and_verdicts(lab):
    widget = lab.show("w = permview.explain(forest, X, y, n_repeats=5); w").reaches("done")
    frame = lab.python(value="w.result().to_frame().fillna(0).to_dict('list')")
    widget.shows(frame["feature"])
    values = [f"{value:.3f}".replace("-", "−") for value in frame["importance"]]
    expect(widget.marks("values")).to_have_text(values)
    expect(widget.marks("weights")).to_have_text([f"{weight:.4f}" for weight in frame["weight"]])
    expect(widget.marks("notes").last).to_have_text("harms")
    baseline, own = lab.python(value="[w.snapshot.baseline, forest.score(X, y)]")
    expect(widget.root).to_contain_text(f"D² Brier score {baseline:.3f} (accuracy {own:.3f})")

    widget.row("income").hover()
    expect(widget.root.locator(".pv-tip:visible")).to_contain_text("helps")
    widget.button("More").click()
    expect(widget.status).to_have_text("Done · 25 repeats")


def test_the_metric_switch_and_the_exact_button(lab):
    code = "w = permview.explain(forest, X, y, scoring=['accuracy', 'neg_brier_score']); w"
    widget = lab.show(code).reaches("done")
    widget.root.get_by_label("Metric").select_option("neg_brier_score")
    expect(widget.root).to_contain_text("Rise in Brier score when shuffled")
    best = lab.python(value="float(w.result()['neg_brier_score'].importances_mean.max())")
    expect(widget.marks("values").first).to_have_text(f"{best:.3f}")

    widget.button("Exact").click()
    expect(widget.root).to_contain_text("Exact permutation importance")
    exact = "permview.importance(forest, X, y, scoring=None, n_repeats='exact').importances"
    assert lab.python(value=f"bool(np.allclose(w.result().importances, {exact}))")


def test_rows_hold_still_under_the_pointer(lab):
    widget = lab.show("w = permview.explain(forest, X, y, n_repeats=1, max_samples=12); w")
    widget.reaches("done")
    order = "w.result().to_frame()['feature'].tolist()"
    before = lab.python(value=order)
    widget.shows(before)
    widget.rows.first.hover()
    after = lab.python("w.more(200)", order)
    assert after != before
    expect(widget.status).to_have_text("Done · 201 repeats")
    assert widget.names() == before
    lab.page.mouse.move(0, 0)
    widget.shows(after)


def test_a_failure_shows_in_the_widget_and_keeps_the_repeats(lab):
    lab.python(
        "broken = []\n"
        "def fragile(rows):\n"
        "    if broken: raise RuntimeError('<b>out of memory</b>')\n"
        "    return slow(rows)"
    )
    options = "scoring='accuracy', n_repeats=10_000, engine='plain'"
    widget = lab.show(f"w = permview.explain(fragile, X, y, {options}); w")
    lab.until("repeats(w) >= 2")
    lab.python("broken.append(True)")
    widget.reaches("failed")
    expect(widget.root.get_by_role("alert")).to_contain_text("<b>out of memory</b>")
    expect(widget.marks("bars")).to_have_count(5)
    widget.button("Resume").click()  # it fails again at once
    expect(widget.button("Resume")).to_be_visible()
    lab.python("broken.clear()")
    widget.reaches("failed").button("Resume").click()
    widget.reaches("running").moves()


def test_interrupting_a_wait_pauses_the_run(lab):
    widget = lab.show("w = endless(); w")
    waiting = lab.run("print('waiting'); w.result()")
    expect(waiting.locator(".jp-OutputArea")).to_contain_text("waiting")
    widget.moves()  # while another cell runs
    lab.command("notebook:interrupt-kernel")
    expect(waiting).to_contain_text("KeyboardInterrupt")
    widget.reaches("paused").button("Resume").click()
    widget.reaches("running").moves()


def test_running_a_cell_again_stops_its_old_runs_only(lab):
    lab.python("import gc, threading, weakref; made, engines = [], []")
    other = lab.show("other = endless(); other")
    lab.show("w = endless(); made.append(w); engines.append(weakref.ref(w._run.job)); w")
    for count in range(2, 11):
        lab.rerun(2)
        lab.until(f"len(made) == {count}")
    running = lab.python(value="[each.snapshot.status == 'running' for each in made]")
    assert running == [False] * 9 + [True]
    lab.until("gc.collect() >= 0 and sum(engine() is not None for engine in engines) == 1")
    Widget(lab.cell(2)).drawn().moves()
    other.moves()


def test_a_quick_run_shown_later_and_twice_survives_a_reload(lab):
    names = lab.python("w = named(['a', 'b', 'c']); w.result()", "w.snapshot.feature_names")
    views = [lab.show("w"), lab.show("w")]
    lab.reload()
    for view in views:
        view.reaches("done").shows(names)
    views[0].row("b").click()
    expect(views[1].row("b")).to_have_attribute("aria-selected", "true")


def test_closing_removes_the_widget_and_leaves_the_table(lab):
    widget = lab.show("w = endless(); w")
    lab.python("w.close()")
    expect(widget.root).to_have_count(0)
    expect(lab.cell(1).get_by_role("cell", name="income")).to_be_visible()
    again = lab.run("print('before' * 2); w")
    expect(again.get_by_role("cell", name="income")).to_be_visible()
    expect(again.get_by_text("beforebefore")).to_be_visible()


def test_a_blocking_run_streams_and_then_shows_once(lab):
    options = "scoring='accuracy', n_repeats=10_000, engine='plain', background=False"
    lab.show(f"permview.explain(slow, X, y, {options})").moves()
    lab.command("notebook:interrupt-kernel")
    expect(lab.cell(1)).to_contain_text("KeyboardInterrupt")
    # The kernel drops any cell that it gets before it has answered the one that failed.
    expect(lab.cell(1).locator(".jp-InputPrompt")).not_to_contain_text("*")

    cell = lab.run("permview.explain(forest, X, y, background=False)")
    expect(cell.locator(".permview-still")).to_be_attached()
    wait_until(lambda: cell.locator(".permview[data-status=done]").count() == 1, "one view")
