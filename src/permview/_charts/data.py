"""The plain data that the charts draw. ``js/src/messages.ts`` mirrors these types."""

import math
from typing import Any, TypedDict


class Bar(TypedDict):
    """One result's estimate for one feature."""

    lane: float
    """Where in its row the bar lies, from 0 at the top to 1."""
    value: float | None
    low: float | None
    high: float | None
    negative: bool
    color: str
    opacity: float
    text: str
    note: str


class WeightCell(TypedDict):
    share: float
    """The model's own weight over the largest, from -1 to 1."""
    shade: float
    text: str
    spread: str
    shift: str
    """Marks a rank by weight that is far from the rank by importance."""


class Row(TypedDict):
    name: str
    label: str
    slot: int
    bars: list[Bar]
    weight: WeightCell | None
    apart: float | None
    """For a group, the sum of its members' single importances."""
    tip: dict[str, str]


class Params(TypedDict):
    """The values of the chart's parameters. Widths are in pixels."""

    domain: list[float]
    neutral: float
    rowCount: int
    barHeight: int
    valueWidth: int
    noteWidth: int
    weightWidth: int
    spreadWidth: int
    axisTitle: str
    weightTitle: str
    heading: list[str]
    """The lines of a standalone chart's title."""


class Picture(TypedDict):
    title: str
    summary: str
    rows: list[Row]
    rowHeight: int
    params: Params
    rest: str
    """Counts the features that are not drawn."""
    notes: list[str]
    captions: list[str]
    """The lines of a standalone chart's subtitle."""
    page: dict[str, Any]
    """The size and background of a standalone chart."""


def finite(value: float) -> float | None:
    """JSON has neither NaN nor infinity."""
    return float(value) if math.isfinite(value) else None
