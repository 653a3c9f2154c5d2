"""The messages between the kernel and the browser."""

import json

from sklearn.linear_model import Ridge

import permview
from js import generate_messages
from permview.datasets import make_limbs

COMMANDS = [
    *({"type": name} for name in ("more", "pause", "resume", "poll")),
    {"type": "view", "change": {"query": "i", "sort": "weight", "top": 2, "fold": False}},
    {"type": "regroup", "features": ["left_leg", "right_leg"]},
    {"type": "exact"},
    {"type": "undo"},
    {"type": "drawn", "svg": "<svg/>"},
    {"type": "csv", "id": "1"},
    {"type": "examples", "id": "2", "feature": "noise"},
]


def test_the_committed_typescript_types_are_current():
    committed = generate_messages.TARGET.read_text(encoding="utf-8")
    assert committed == generate_messages.typescript(), "run `make bundle`"


def test_the_widget_obeys_each_command_and_sends_strict_json():
    X, y = make_limbs(100)
    widget = permview.explain(Ridge().fit(X, y), X, y)
    widget.selected = ["noise"]
    for command in COMMANDS:
        widget._obey(command)
        widget.result()
        json.dumps(widget.get_state()["_state"], allow_nan=False)
    widget.close()
