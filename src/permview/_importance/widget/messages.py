"""The messages of the bar chart's widgets. ``make bundle`` translates them to TypeScript."""

from typing import Literal, TypedDict

from permview._effects.marks import Drawing
from permview._effects.surface import SurfaceDrawing
from permview._importance.chart.data import BarPicture
from permview._importance.chart.view import Sort
from permview._widget.messages import Advice, Reply


class Choices(TypedDict):
    metric: str
    metrics: list[tuple[str, str]]
    """Each metric's name and label."""
    query: str
    sort: Sort
    sorts: list[Sort]
    top: int


class Point(TypedDict):
    repeat: int
    value: float
    mean: float


class Trace(TypedDict):
    """The repeats of the feature selected last."""

    feature: str
    summary: list[str]
    """Its importance, and what that is of."""
    title: str
    points: list[Point]
    caption: str


class BarContent(TypedDict):
    picture: BarPicture
    findings: list[Advice]
    saved: BarPicture | None
    """The whole picture, while a search narrows the one on view."""
    choices: Choices
    trace: Trace | None
    change: str
    """What Undo would take back."""
    together: str
    """The label of the buttons that make a group."""


class ViewChange(TypedDict, total=False):
    metric: str
    query: str
    sort: Sort
    top: int
    fold: bool
    opened: list[str]
    whole: bool


class Rerun(TypedDict):
    type: Literal["more", "exact", "undo"]


class ChangeView(TypedDict):
    type: Literal["view"]
    change: ViewChange


class Regroup(TypedDict):
    type: Literal["regroup"]
    features: list[str]


class AskCurve(TypedDict):
    type: Literal["curve"]
    id: str
    feature: str


class AskCall(TypedDict):
    type: Literal["call"]
    id: str


class AskWalk(TypedDict):
    type: Literal["walk"]
    id: str
    feature: str
    repeat: int
    """From 0."""


Command = Rerun | ChangeView | Regroup | AskCurve | AskCall | AskWalk

StepName = Literal["rows", "shuffle", "predict", "score", "repeat"]
ColumnRole = Literal["label", "source", "moved", "fixed", "result"]
"""A "source" column is the feature as it is, and a "moved" one the same after the shuffle."""


class WalkStep(TypedDict):
    name: StepName
    title: str
    text: str


class WalkColumn(TypedDict):
    head: str
    note: str
    """The heading's second line."""
    role: ColumnRole
    step: StepName
    """The step in which it appears."""
    cells: list[str]
    changed: list[bool]
    total: str


class Donor(TypedDict):
    label: str
    place: int | None
    """Its place among the rows that are shown, if it is one of them."""


class PairPoint(TypedDict):
    x: float
    y: float
    shuffled: bool


class Pairs(TypedDict):
    """A feature against its twin, in real and in shuffled rows."""

    names: tuple[str, str]
    points: list[PairPoint]


class Dot(TypedDict):
    value: float
    watched: bool


class Dots(TypedDict):
    title: str
    points: list[Dot]
    mean: float
    label: str
    """Of the line at the mean."""


class Listing(TypedDict):
    caption: str
    lines: list[tuple[str, str]]


class Walk(TypedDict):
    """One shuffle, step by step. It holds rows of X, so it travels only in a reply."""

    repeat: int
    count: int
    """How many shuffles can be watched."""
    steps: list[WalkStep]
    columns: list[WalkColumn]
    donors: list[Donor]
    pairs: Pairs | None
    score: Listing
    dots: Dots | None
    by_class: Listing | None


class CurveView(TypedDict):
    name: str
    title: str
    description: str
    warning: str
    drawing: Drawing


class DetailReply(Reply, total=False):
    walk: Walk
    curves: list[CurveView]
    surface: SurfaceDrawing
    note: str
    pending: bool
    """The answer is being worked out: ask again."""
