"""Writes the widgets' Altair charts, in Vega-Lite, to ``charts.json``."""

import json
from pathlib import Path

import altair as alt

from permview._effects import chart as effects
from permview._importance.chart import specs as importance
from permview._importance.widget import charts as walk
from permview._selection import chart as selection

MODULES = (importance, walk, effects, selection)
TARGET = Path(__file__).parents[1] / "src" / "permview" / "_widget" / "static" / "charts.json"


def as_json() -> str:
    charts = {name: chart for module in MODULES for name, chart in module.live_charts().items()}
    with alt.theme.enable("none"), alt.data_transformers.enable("default"):
        specs = {name: chart.to_dict() for name, chart in charts.items()}
    for spec in specs.values():
        del spec["$schema"]  # it would tie the file to one release of Altair
    return json.dumps(specs, sort_keys=True, separators=(",", ":"))


if __name__ == "__main__":
    TARGET.write_text(as_json() + "\n", encoding="utf-8")
