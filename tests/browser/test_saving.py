"""What is saved is what was on screen, and the widget tells the truth about its run."""

from playwright.sync_api import expect

from tests.browser.lab import Lab


def test_a_reloaded_page_goes_on_saving_what_it_shows(lab):
    lab.python("delay = 0.1")
    widget = lab.show("w = endless(n_repeats=60); w")
    assert "<table" in lab.saves(1, "Unfinished", "income", "interrupt the kernel")
    lab.reload()
    widget.drawn()
    lab.python("delay = 0")
    widget.reaches("done")
    assert "Unfinished" not in lab.saves(1, "<img", "helps")

    widget.button("More").click()
    expect(widget.status).to_have_text("Done · 80 repeats")
    lab.saves(1, "<img", f"{lab.python(value='float(w.result().importances_mean.max())'):.4f}")
    for name in ("income", "sex"):
        widget.row(name).click()
    widget.button("Shuffle together").last.click()
    lab.saves(1, "<img", ">income + sex</text>")

    widget.root.get_by_label("Search").fill("zebra")
    expect(widget.root).to_contain_text("No feature matches")
    widget.button("Undo").click()
    html = lab.saves(1, ">income</text>", ">children</text>")
    assert "zebra" not in html
    assert "permview widget" not in lab.path.read_text()
    lab.python("delay = 0.01")


def test_an_interrupted_blocking_run_can_be_resumed_paused_and_saved(lab):
    widget = lab.show("endless(background=False)")
    lab.saves(1, "Unfinished", "income")
    lab.command("notebook:interrupt-kernel")
    widget.reaches("paused").button("Resume").click()
    widget.reaches("running").moves()
    widget.button("Pause").click()
    widget.reaches("paused")
    lab.saves(1, "<img", "(paused)", "income")


def test_a_click_that_waits_behind_a_cell_says_so(lab):
    widget = lab.show("w = endless(); w")
    waiting = lab.run("print('waiting'); w.result()")
    expect(waiting.locator(".jp-OutputArea")).to_contain_text("waiting")
    widget.button("Pause").click()
    expect(widget.root).to_contain_text("interrupt the kernel")
    lab.reload(wait=False)
    still = lab.cell(1).locator(".permview-still")
    expect(still.get_by_role("cell", name="income")).to_be_visible()
    expect(still).to_contain_text("interrupt the kernel")
    lab.interrupt()
    widget.reaches("paused")
    expect(widget.root).not_to_contain_text("interrupt the kernel")
    lab.saves(1, "<img", "(paused)")


def test_a_run_stops_when_its_last_view_is_removed(lab):
    lab.show("w = endless(); w")
    second = lab.show("w")
    lab.show("alone = endless(); alone")
    lab.on_cell(1, "notebook:clear-cell-output")
    lab.on_cell(3, "notebook:delete-cell")
    lab.until("alone.snapshot.status == 'paused'")
    second.moves()

    comparison = lab.show("permview.compare(a=w, b=alone.snapshot)")
    lab.on_cell(2, "notebook:clear-cell-output")
    lab.until("not w._on_view")
    comparison.moves()
    lab.on_cell(3, "notebook:clear-cell-output")
    lab.until("w.snapshot.status == 'paused'")
    lab.show("w").reaches("running").moves()


def test_a_run_that_is_shown_elsewhere_can_go_on_after_its_cell_runs_again(lab):
    lab.python("made = []")
    lab.show("made.append(endless()); made[-1]")
    old = lab.show("made[0]")
    lab.rerun(1)
    expect(old.root).to_contain_text("Stopped because the cell that started it ran again")
    lab.saves(2, "ran again")
    old.button("Resume").click()
    old.reaches("running").moves()
    lab.on_cell(2, "notebook:clear-cell-output")
    lab.until("made[0]._run.job is None")


def test_a_widget_knows_when_its_kernel_is_gone(page, server):
    lab = Lab(page, server)
    code = (
        "import atexit, permview, time\n"
        "X, y = permview.datasets.make_gate('and')\n"
        # An ending kernel deletes its variables. This leaves the model time to fail for that.
        "atexit.register(lambda: globals().pop('time').sleep(0.3))\n"
        "permview.explain(lambda X: time.sleep(0.05) or X.a & X.b, X, y, n_repeats=100_000)"
    )

    def crash():
        lab.run("import os; os._exit(1)")
        page.locator(".jp-Dialog").get_by_role("button").click()
        lab.wait_for_kernel()

    for end, cause in (lab.restart, "restarted"), (crash, "restarted"), (lab.shut_down, "was shut"):
        widget = lab.show(code).reaches("running")
        end()
        expect(widget.status).to_have_text("Stopped")
        expect(widget.root).to_contain_text(f"the kernel {cause}")
        expect(widget.button("Pause")).to_have_count(0)
        expect(widget.root.get_by_label("Search")).to_be_disabled()
    widget.button("Export").click()
    expect(widget.button("CSV")).to_be_disabled()
    with page.expect_download():
        widget.button("SVG").click()
