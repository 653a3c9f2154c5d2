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
    verdict: str
    overruled: bool
    """Whether its line clears zero, and only the number of features keeps it unclear."""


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
    name: str | None
    """The pair's row among the bars, if it has one."""
    selected: bool
    tip: dict[str, str]


class Row(TypedDict):
    name: str
    label: str
    short: NotRequired[list[str]]
    """Labels for narrower columns, where cutting off the end would not tell it from others."""
    slot: int
    """The row's position, from 0 at the top."""
    members: list[str]
    """The features of a set. Empty for any other row."""
    open: bool
    """Whether it is a set with members drawn under it."""
    parent: str | None
    """The set that it is drawn under."""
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
    detail: str
    color: str


class Change(TypedDict):
    """A difference in score."""

    text: str
    verdict: str
    sign: str
    """The verdict in a narrow chart."""
    clear: bool


class Step(TypedDict):
    """A compared result's score. Its places run from 0 to 1, along the small chart's axis."""

    label: str
    short: list[str]
    color: str
    score: str
    place: float | None
    before: float | None
    """The place of the step before, if the two can be compared."""
    low: float | None
    high: float | None
    """With `low`, the interval of the change, counted from `before`."""
    changes: list[Change]
    """Against the step before, and against the first."""
    tip: dict[str, str]


class BarParams(TypedDict):
    """The values of the chart's parameters. `specs` computes all sizes in pixels from them."""

    domain: list[float]
    neutral: float
    rowCount: int
    laneCount: int
    heatCount: int
    """The number of features in the heat map, or 0."""
    hasPairs: bool
    hasSets: bool
    labelChars: int
    """The length of the longest text in the column, as are the other ``Chars``."""
    valueChars: int
    noteChars: int
    weightChars: int
    spreadChars: int
    keyChars: int
    scoreChars: int
    changeChars: int
    sparks: NotRequired[bool]
    """Whether to leave room for sparklines."""
    axisTitle: str
    weightTitle: str
    legendTitle: str
    """Over the legend, or over the steps."""
    legend: list[Key]
    steps: list[Step]
    heading: list[str]
    """The lines of a standalone chart's title."""


class BarPicture(Picture):
    rows: list[Row]
    params: BarParams
    laneNotes: list[str]
    """Paragraphs of the caption that hold only for some of the lanes."""
    rest: str
    """A line such as "10 more features", about those that are not drawn."""
