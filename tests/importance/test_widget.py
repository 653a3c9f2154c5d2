"""The widget from Python. Its browser side is in ``tests/browser``."""

import gc
import json
import random
import signal
import subprocess
import sys
import threading
import time
import weakref
from typing import ClassVar

import ipywidgets
import numpy as np
import pytest
from sklearn.linear_model import Ridge

import permview
from permview.datasets import make_limbs

X, y = make_limbs(100)
MODEL = Ridge().fit(X, y)


@pytest.fixture(autouse=True)
def close_widgets():
    yield
    ipywidgets.Widget.close_all()


def test_the_widget_adds_only_the_promised_names():
    widget = permview.explain(MODEL, X, y)
    added = {name for name in set(dir(widget)) - set(dir(ipywidgets.DOMWidget)) if name[0] != "_"}
    assert added == {"more", "pause", "result", "resume", "selected", "snapshot"}


def test_an_unknown_selection_is_refused_with_the_nearest_name():
    widget = permview.explain(MODEL, X, y)
    with pytest.raises(ValueError, match="Did you mean 'left_leg'"):
        widget.selected = ["left leg"]


@pytest.mark.parametrize("flags", [[], ["-i"]], ids=["script", "prompt"])
def test_a_terminal_gets_the_table_once_and_never_imports_altair(flags):
    script = (
        "import sys, permview, sklearn.linear_model as m\n"
        "from permview.datasets import make_limbs\n"
        "X, y = make_limbs(100)\n"
        "permview.explain(m.Ridge().fit(X, y), X, y)\n"
        "print('altair' in sys.modules)\n"
    )
    command = [sys.executable, "-X", "utf8", *flags]
    ran = subprocess.run(command, input=script, capture_output=True, encoding="utf8")
    assert ran.stdout == f"{permview.importance(MODEL, X, y)}\nFalse\n"
    assert "Traceback" not in ran.stderr


def test_messages_grow_with_neither_repeats_nor_slices(monkeypatch):
    def sizes(n_repeats):
        widget = permview.explain(MODEL, X, y, n_repeats=1)
        widget.selected, sent = ["noise"], []
        monkeypatch.setattr(widget.comm, "send", lambda data, **_: sent.append(json.dumps(data)))
        started = time.monotonic()
        widget.more(n_repeats)
        widget.result()
        assert len(sent) <= 5 + 10 * (time.monotonic() - started)
        return [len(message) for message in sent]

    assert max(sizes(5000)) < 1.1 * max(sizes(100))


def test_regrouping_twice_keeps_the_sum_of_the_first_singles():
    widget = permview.explain(MODEL, X, y, n_repeats=3)
    singles = dict(zip(X, widget.result().importances_mean, strict=True))
    for features in (["left_leg", "right_leg"], ["left_leg + right_leg", "noise"]):
        widget._receive({"type": "regroup", "features": features}, [])
        widget.result()
    columns = ["left_leg", "right_leg", "noise"]
    expected = permview.importance(MODEL, X, y, n_repeats=3, groups={"all": columns})
    assert widget.result().importances == pytest.approx(expected.importances)
    apart = widget._state["picture"]["rows"][0]["apart"]
    assert apart == pytest.approx(sum(singles[column] for column in columns))


@pytest.mark.parametrize(
    ("other", "error", "message"),
    [
        (None, ValueError, "two or more"),
        (lambda: X, TypeError, "DataFrame"),
        (lambda: permview.importance(MODEL, X, y, scoring="neg_max_error"), ValueError, "scoring"),
        (lambda: permview.importance(MODEL, X, y, kind="relative"), ValueError, "kind"),
    ],
)
def test_compare_refuses_what_has_no_common_axis(other, error, message):
    with pytest.raises(error, match=message):
        permview.compare(permview.importance(MODEL, X, y), *([other()] if other else []))


class Tracked(Ridge):
    """Every live copy that has predicted is listed, and it can press Ctrl-C."""

    alive: ClassVar = weakref.WeakSet()
    interrupt = threading.Event()

    def predict(self, X):
        self.alive.add(self)
        if self.interrupt.is_set():
            self.interrupt.clear()
            signal.raise_signal(signal.SIGINT)
        return super().predict(X)


def test_a_soak_of_80_widgets_leaves_nothing_alive():
    rows, options = X.to_numpy(), {"n_repeats": 6, "engine": "plain"}
    expected = permview.importance(Ridge().fit(rows, y), rows, y, **options).importances
    threads, chance, widgets = set(threading.enumerate()), random.Random(0), weakref.WeakSet()
    for _ in range(80):
        widget = permview.explain(Tracked().fit(rows, y), rows, y, background=True, **options)
        widgets.add(widget)
        for _ in range(chance.randrange(4)):
            time.sleep(chance.random() / 200)
            chance.choice([widget.pause, widget.resume])()
        if chance.random() < 0.3:
            widget.pause()
            interrupt(widget)
        if chance.random() < 0.5:
            widget.resume()
            np.testing.assert_array_equal(widget.result().importances, expected)
        widget.close()
    del widget
    for thread in set(threading.enumerate()) - threads:
        thread.join(60)
        assert not thread.is_alive()
    gc.collect()
    assert not Tracked.alive
    assert not widgets


def interrupt(widget):
    try:
        widget.result()
        Tracked.interrupt.set()
        widget.resume()
        widget.result()
    except KeyboardInterrupt:
        pass
    Tracked.interrupt.clear()
