"""The plain data that the charts draw. ``make bundle`` translates these types to TypeScript."""

from typing import NotRequired, TypedDict

from permview._view.picture import Picture


class Bar(TypedDict):
    """One result's estimate for one feature."""

    lane: int
    """Its place in the row, from the top. Each segment or compared result has one."""
    value: float | None
    low: float | None
    high: float | None
    folds: list[float]
    """Each fold's own value, after cross-validation."""
    negative: bool
    color: str
    opacity: float
    text: str
    note: str
    brief: str
    """The note in a narrow chart."""
    harms: bool


class WeightCell(TypedDict):
    share: float
    """The model's own weight divided by the largest absolute weight, from -1 to 1."""
    shade: float
    text: str
    spread: str
    shift: str
    """Marks a rank by weight that is far from the rank by importance."""


class Cell(TypedDict):
    """One square of the heat map of pairs."""

    row: int
    column: int
    shade: float | None
    """From 0 to 1. None if the pair has no value."""
    label: str
    """The row's feature, in the cells of the diagonal."""
    tip: dict[str, str]


class Row(TypedDict):
    name: str
    label: str
    short: NotRequired[list[str]]
    """Labels for narrower columns, where cutting off the end would not tell it from others."""
    slot: int
    """The row's position, from 0 at the top."""
    bars: list[Bar]
    weight: WeightCell | None
    heat: list[Cell]
    """The heat map. The first row carries it, so that its names are escaped as all data are."""
    apart: float | None
    """For a group, the sum of its members' single importances."""
    tip: dict[str, str]
    spark: NotRequired[str]
    """The feature's curve, as an SVG path within -1 to 1."""


class Key(TypedDict):
    """A line of the legend."""

    text: str
    color: str


class BarParams(TypedDict):
    """The values of the chart's parameters. `specs` computes all sizes in pixels from them."""

    domain: list[float]
    neutral: float
    rowCount: int
    laneCount: int
    heatCount: int
    """The number of features in the heat map, or 0."""
    valueChars: int
    """The length of the longest text in the column, as are the next three."""
    noteChars: int
    weightChars: int
    spreadChars: int
    sparks: NotRequired[bool]
    """Whether to leave room for sparklines."""
    axisTitle: str
    weightTitle: str
    legend: list[Key]
    heading: list[str]
    """The lines of a standalone chart's title."""


class BarPicture(Picture):
    rows: list[Row]
    params: BarParams
    rest: str
    """A line such as "10 more features", about those that are not drawn."""
