"""The curves that a widget sends. tests/browser/test_curves.py looks at them."""

import json
import threading
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import permview
from permview._widget import host
from permview.datasets import make_limbs
from tests.widget.test_messages import Browser

X, y = make_limbs(100)
MODEL = Ridge().fit(X, y)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def asked(browser, feature):
    browser.send("curve", id="1", feature=feature)
    return browser.reply


def curves(widget, feature):
    browser, widget.selected = Browser(widget), [feature]
    until(lambda: not asked(browser, feature).get("pending"))
    return browser.reply


def line(view, kind="line"):
    return [mark["y"] for mark in view["drawing"]["marks"] if mark["kind"] == kind]


@pytest.mark.parametrize("options", [{}, {"cv": 3}], ids=["fitted", "cv"])
def test_a_curve_is_that_of_effects(options):
    widget = permview.explain(MODEL, X, y, n_repeats=2, **options)
    [view] = curves(widget, "left_leg")["curves"]
    expected = permview.effects(MODEL, X, y=y, features=["left_leg"], **options).to_frame()
    np.testing.assert_allclose(line(view), expected.together)
    np.testing.assert_allclose(line(view, "held line"), expected.prediction)
    assert not view["warning"]
    widget.close()


def test_a_group_gets_a_curve_for_each_column():
    widget = permview.explain(MODEL, X, y, n_repeats=2, groups={"legs": ["left_leg", "right_leg"]})
    assert [view["name"] for view in curves(widget, "legs")["curves"]] == ["left_leg", "right_leg"]
    widget.close()


def test_a_pair_is_drawn_as_its_surface():
    gates, _ = permview.datasets.make_gate("xor")
    widget = permview.explain(lambda X: X.a ^ X.b, gates, method=permview.Interactions())
    marks = curves(widget, widget.result().feature_names[0])["surface"]["marks"]
    tips = [mark["tip"] for mark in marks if mark["kind"] == "cell"]
    expected = {"a: 0, b: 0": 0, "a: 0, b: 1": 1, "a: 1, b: 0": 1, "a: 1, b: 1": 0}
    assert {tip["title"]: float(tip["Mean"]) for tip in tips} == expected
    widget.close()


def test_a_slow_model_blocks_nothing_and_its_error_is_shown():
    gate, broken = threading.Event(), []

    def model(rows):
        gate.wait(60)
        assert not broken, "the service is down"
        return MODEL.predict(rows)

    gate.set()
    widget = permview.explain(model, X, y, n_repeats=2)
    gate.clear()
    browser, widget.selected = Browser(widget), ["left_leg"]
    assert asked(browser, "left_leg")["pending"]
    broken.append(True)
    gate.set()
    assert "the service is down" in curves(widget, "left_leg")["error"]
    broken.clear()
    assert curves(widget, "left_leg")["curves"]
    widget.close()


def test_the_saved_state_has_sparklines_and_no_values(monkeypatch):
    monkeypatch.setattr(host, "detect", lambda: host.Host("live"))
    monkeypatch.setattr(
        "permview._importance.widget.curves._SPARK_SECONDS", 600
    )  # on a busy machine too
    rows = pd.DataFrame({"up": X.left_leg, "down": y, "city": ["Oslo", "Rome"] * 50})

    def model(rows):
        return rows.up - rows.down + (rows.city == "Oslo")

    widget = permview.explain(model, rows, model(rows), n_repeats=2)
    until(lambda: widget._state["picture"]["params"].get("sparks"))
    trends = {row["name"]: row["tip"].get("Trend", "") for row in widget._state["picture"]["rows"]}
    assert ("rises" in trends["up"], "falls" in trends["down"], trends["city"]) == (True, True, "")
    assert "Oslo" in json.dumps(curves(widget, "city"))
    assert "Oslo" not in json.dumps(widget._state)
    widget.close()
