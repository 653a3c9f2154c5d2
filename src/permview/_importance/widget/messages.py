"""The messages of the bar chart's widgets. ``make bundle`` translates them to TypeScript."""

from typing import Literal, TypedDict

from permview._effects.marks import Drawing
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


class AskExamples(TypedDict):
    type: Literal["examples"]
    id: str
    feature: str


Command = Rerun | ChangeView | Regroup | AskCurve | AskExamples


class ExampleTable(TypedDict):
    caption: str
    head: list[str]
    body: list[list[str]]


class CurveView(TypedDict):
    name: str
    title: str
    description: str
    warning: str
    drawing: Drawing


class DetailReply(Reply, total=False):
    tables: list[ExampleTable]
    curves: list[CurveView]
    note: str
    pending: bool
    """The answer is being worked out: ask again."""
