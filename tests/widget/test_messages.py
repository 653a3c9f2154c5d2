"""The messages between the kernel and the browser."""

import gzip
import io
import json
import threading
import time
from typing import get_args, get_type_hints

import ipywidgets
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

import permview
from js import generate_messages
from permview._importance.api import _job
from permview._importance.widget import progress
from permview._widget import bundle, static_output
from permview.datasets import make_limbs

X, y = make_limbs(100)
MODEL = Ridge().fit(X, y)
LEGS = ["left_leg", "right_leg"]


class Browser:
    """Sends commands to a widget, and keeps what it sends back, which must be strict JSON."""

    def __init__(self, widget):
        self.widget, self.state, self.reply = widget, None, None
        widget.comm.send = self._receive

    def _receive(self, data, buffers=None):
        self.buffers = buffers
        data = json.loads(json.dumps(data, allow_nan=False))
        self.state = data.get("state", {}).get("_state", self.state)
        self.reply = data.get("content", self.reply)

    def send(self, name, **fields):
        content = {"type": name, **fields}
        self.widget._handle_msg(
            {"content": {"data": {"method": "custom", "content": content}}, "buffers": []}
        )

    def reaches(self, status):
        self.waits(lambda state: state["controls"]["status"] == status)

    def waits(self, condition):
        deadline = time.monotonic() + 30
        while not (self.state and condition(self.state)):
            assert time.monotonic() < deadline, self.state and self.state["controls"]
            time.sleep(0.01)

    def names(self):
        return [row["name"] for row in self.state["picture"]["rows"]]


@pytest.fixture
def finished():
    scoring = ["r2", "neg_mean_squared_error"]
    widget = permview.explain(MODEL, X, y, n_repeats=3, scoring=scoring)
    widget.result()
    widget.selected = ["noise"]
    yield Browser(widget)
    widget.close()


@pytest.fixture
def running():
    widget = permview.explain(MODEL, X, y, n_repeats=100_000, engine="plain", background=True)
    yield Browser(widget)
    widget.close()


def test_the_committed_typescript_types_are_current():
    committed = generate_messages.TARGET.read_text(encoding="utf-8")
    assert committed == generate_messages.typescript(), "run `make bundle`"


def test_each_command_has_a_test():
    for command in generate_messages.COMMANDS:
        for name in get_args(get_type_hints(command)["type"]):
            assert any(test.startswith(f"test_{name}_") for test in globals()), name


def test_pause_stops_the_run(running):
    running.reaches("running")
    running.send("pause")
    running.reaches("paused")


def test_resume_continues_the_run(running):
    running.widget.pause()
    running.widget.result()
    running.send("resume")
    assert running.state["controls"]["status"] == "running"


def test_more_adds_20_repeats(finished):
    finished.send("more")
    finished.widget.result()
    assert finished.state["controls"]["text"] == "Done · 23 repeats"


def test_report_is_the_result_s(finished):
    finished.send("report", id="1")
    assert finished.reply["html"] == finished.widget.result().to_html()


def test_curve_is_sent_for_the_selected_feature(finished):
    finished.widget.selected = LEGS[:1]
    finished.send("curve", id="1", feature=LEGS[0])
    assert finished.reply.keys() & {"curves", "pending"}  # tests/effects waits for them


def test_poll_sends_the_state(finished):
    finished.send("poll")
    assert finished.state["trace"]["feature"] == "noise"


def test_view_changes_the_metric_and_the_rows(finished):
    finished.widget.selected = []
    finished.send("view", change={"metric": "neg_mean_squared_error", "query": "LEG"})
    assert finished.state["choices"]["metric"] == "neg_mean_squared_error"
    assert sorted(finished.names()) == LEGS
    finished.send("view", change={"query": "", "sort": "weight", "top": 1})
    assert finished.names() == [X.columns[abs(MODEL.coef_).argmax()]]


def test_regroup_shuffles_the_features_together(finished):
    finished.send("regroup", features=LEGS)
    finished.widget.result()
    assert set(finished.names()) == set(X) - set(LEGS) | {"left_leg + right_leg"}


def test_size_chooses_the_features_of_a_selection():
    browser = Browser(permview.select(Ridge(), X, y, cv=2))
    marked = browser.widget.result().features
    browser.send("size", size=1)
    assert [row["size"] for row in browser.state["picture"]["rows"] if row["chosen"]] == [1]
    assert len(browser.widget.result().features) == 1
    browser.send("csv", id="1")
    assert pd.read_csv(io.StringIO(browser.reply["csv"])).chosen.iloc[-1]
    browser.send("size", size=None)
    assert browser.widget.result().features == marked
    browser.widget.close()


def test_exact_averages_over_all_shuffles(finished):
    finished.send("exact")
    expected = permview.importance(MODEL, X, y, n_repeats="exact").importances_mean
    assert finished.widget.result().importances_mean == pytest.approx(expected)


def test_exact_stays_on_offer_when_the_pace_drops():
    delay = [0.0]

    def model(rows):
        time.sleep(delay[0])
        return MODEL.predict(rows)

    def offers_exact():
        browser.widget.result()
        browser.send("poll")
        return "exact" in browser.state["controls"]["actions"]

    options = {"scoring": "r2", "n_repeats": 1, "engine": "plain"}
    browser = Browser(permview.explain(model, X, y, **options))
    assert offers_exact()
    delay[0] = 0.15
    browser.widget.more(1)
    assert offers_exact()
    assert browser.widget._run.job.exact_seconds > progress._CHEAP_SECONDS
    browser.widget.close()

    browser = Browser(permview.explain(model, X, y, **options))
    assert not offers_exact()
    browser.widget.close()


def test_undo_restores_the_features_and_the_selection(finished):
    finished.send("regroup", features=LEGS)
    assert "undo" in finished.state["controls"]["actions"]
    finished.send("undo")
    assert set(finished.names()) == set(X)
    assert finished.widget.selected == ["noise"]


def test_drawn_puts_the_picture_in_the_static_output(finished, monkeypatch):
    shown = []
    monkeypatch.setattr(static_output, "publish_display_data", lambda data, **_: shown.append(data))
    finished.widget._show_static()
    finished.send("drawn", svg="<svg>bars</svg>")
    assert ["<svg>bars</svg>" in data["text/html"] for data in shown] == [False, True]


def test_drawn_is_ignored_once_the_numbers_have_moved_on(finished):
    finished.send("poll")
    stage = finished.state["stage"]
    finished.widget.more(1)
    finished.widget.result()
    finished.widget._show_static()
    finished.send("drawn", svg="<svg>bars</svg>", stage=stage)
    assert "<svg>" not in finished.widget._static.data["text/html"]


def test_still_replies_with_the_static_output(finished):
    finished.widget._show_static()
    finished.send("still")
    assert "left_leg" in finished.reply["still"]["text/html"]


def test_code_replies_with_the_front_end(finished):
    finished.send("code")
    assert gzip.decompress(finished.buffers[0]).decode() == bundle.read("app.js")


def test_gone_stops_the_run_until_its_result_is_asked_for():
    def slow(rows):
        time.sleep(0.01)
        return MODEL.predict(rows)

    options = {"scoring": "r2", "n_repeats": 10, "engine": "plain", "background": True}
    browser = Browser(permview.explain(slow, X, y, **options))
    browser.send("gone")
    browser.reaches("paused")
    assert "output was removed" in browser.state["controls"]["note"]
    assert browser.widget.result().status == "done"
    browser.widget.close()


def test_seen_resumes_a_run_unless_the_user_paused_it(running):
    running.send("gone")
    running.reaches("paused")
    running.send("seen")
    running.reaches("running")
    running.send("pause")
    running.reaches("paused")
    running.send("gone")
    running.send("seen")
    assert running.widget.snapshot.status == "paused"


def test_the_last_change_before_a_long_fit_is_sent():
    fits = threading.Semaphore(0)

    class Waiting(Ridge):
        def fit(self, X, y):
            fits.acquire(timeout=60)
            return super().fit(X, y)

    browser = Browser(permview.explain(Waiting(), X, y, cv=3, n_repeats=2, background=True))
    assert browser.widget._state["picture"]["notes"] == [
        "The bars appear once the folds' models are fitted."
    ]
    fits.release(2)
    browser.waits(lambda state: state["controls"]["text"].startswith("fitting fold 3 of 3"))
    fits.release()
    browser.reaches("done")
    assert browser.state["controls"]["text"] == "Done · 3 folds · 2 repeats"
    browser.widget.close()


def test_csv_replies_with_every_feature_and_metric(finished):
    finished.send("csv", id="1")
    frame, expected = (
        pd.read_csv(io.StringIO(finished.reply["csv"])),
        finished.widget.result().to_frame(),
    )
    assert finished.reply["id"] == "1"
    assert frame["feature"].tolist() == expected["feature"].tolist()
    assert frame["importance"].tolist() == pytest.approx(expected["importance"].tolist())


def test_walk_replies_with_rows_that_nothing_else_holds(finished):
    finished.widget._show_static()
    finished.send("walk", id="2", feature="left_leg", repeat=0)
    assert finished.reply["id"] == "2"
    [cells] = [own["cells"] for own in finished.reply["walk"]["columns"] if own["role"] == "source"]
    finished.send("poll")
    kept = json.dumps([finished.state, finished.widget._static.data])
    assert len(cells) == 6
    assert not [cell for cell in cells if cell in kept]


def test_call_replies_with_the_python_call(finished):
    finished.send("call", id="1")
    assert "n_repeats=3" in finished.reply["call"]


def test_boxed_starts_a_static_output_that_no_cell_displayed(finished):
    assert not finished.widget._static.data
    finished.send("boxed")
    assert "left_leg" in finished.reply["still"]["text/html"]


def test_more_repeats_outlast_a_regrouping(finished):
    finished.send("more")
    finished.widget.result()
    finished.send("regroup", features=LEGS)
    assert finished.widget.result().importances.shape == (4, 23)


def test_the_csv_has_segments_and_sets():
    side = pd.Series(["east", "west"] * 50, name="=side")
    browser = Browser(permview.explain(MODEL, X, y, by=side))
    result = browser.widget.result()
    browser.send("csv", id="1")
    browser.send("poll")
    frame = pd.read_csv(io.StringIO(browser.reply["csv"])).fillna({"'=side": "all"})
    singles = frame[frame.set_members.isna()].set_index(["'=side", "feature"]).importance
    for label, own in {"all": result, **result.segments}.items():
        assert singles[label][own.feature_names].tolist() == pytest.approx(own.importances_mean)
    sets = frame[frame.set_members.notna() & (frame["'=side"] == "all")]
    assert sets.set_members.tolist() == result.together.features.map("; ".join).tolist() != []
    assert sets.importance.tolist() == pytest.approx(result.together.importance.tolist())
    assert browser.state["file"] == "permutation-importance-r2-by-side"
    browser.widget.close()


@pytest.mark.parametrize("cv", [None, 2])
def test_the_metric_menu_offers_the_models_own_score_and_the_way_back(cv):
    tall = y > y.median()
    model = LogisticRegression(max_iter=1000).fit(X, tall)
    browser = Browser(permview.explain(model, X, tall, cv=cv, n_repeats=2))
    first = browser.widget.result()
    for scoring, metric in (None, "accuracy"), ("auto", "d2_brier_score"):
        browser.send("view", change={"metric": metric})
        expected = permview.importance(model, X, tall, cv=cv, n_repeats=2, scoring=scoring)
        pd.testing.assert_frame_equal(browser.widget.result().to_frame(), expected.to_frame())
        choices = browser.state["choices"]
        assert [name for name, _ in choices["metrics"]] == [first.metric, "accuracy"]
        assert choices["metric"] == metric
    assert "undo" not in browser.state["controls"]["actions"]
    browser.widget.close()


def test_a_paused_header_counts_no_fold_before_there_are_bars():
    job = _job(Ridge(), X, y, {"cv": 3, "n_repeats": 1}, live=True)
    amounts = [progress.amount(job.snapshot("paused")) for _ in job.steps()]
    assert amounts[:4] == [""] * 4  # three fits, and the baseline
    assert progress.amount(job.snapshot("paused")) == "3 folds"


def test_a_selection_has_only_what_any_run_has():
    widget = permview.select(Ridge(), X, y, cv=2)
    added = {name for name in set(dir(widget)) - set(dir(ipywidgets.DOMWidget)) if name[0] != "_"}
    assert added == {"pause", "result", "resume", "snapshot"}
    widget.close()
