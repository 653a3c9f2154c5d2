"""The messages between kernel and browser. ``make bundle`` translates them to TypeScript."""

from typing import Literal, NotRequired, TypedDict

from permview._base.types import Status
from permview._ui.charts.curves import Drawing
from permview._ui.charts.data import Picture
from permview._ui.charts.view import Sort

Action = Literal["pause", "resume", "more", "exact", "undo", "regroup", "examples"]


class Controls(TypedDict):
    """The run's status, and the actions that are available."""

    status: Status
    text: str
    fraction: float
    actions: list[Action]
    error: str
    change: str
    """What Undo would take back."""
    call: str
    """The Python call that gives this view."""
    note: NotRequired[str]
    """Why the run stopped, or what would make it faster."""
    together: NotRequired[str]
    """The label of the buttons that make a group, if it is not "Shuffle together"."""


class Choices(TypedDict):
    metric: str
    metrics: list[tuple[str, str]]
    """Each metric's name and label."""
    query: str
    sort: Sort
    sorts: list[Sort]
    top: int


class Advice(TypedDict):
    message: str
    regroup: list[str]
    """The features that its button would shuffle together, if it has one."""


class Point(TypedDict):
    repeat: int
    value: float
    mean: float


class Trace(TypedDict):
    """The repeats of the feature selected last."""

    feature: str
    points: list[Point]
    caption: str


class State(TypedDict):
    """A full snapshot, so that a view that missed earlier ones loses nothing."""

    picture: Picture
    controls: Controls
    choices: Choices
    findings: list[Advice]
    trace: Trace | None
    still: str
    """The CSS class of the static output that the live view replaces."""
    poll: bool
    """Whether the browser must ask for updates."""
    stage: str
    """Names the numbers in the picture, so that a drawing of older ones is not saved."""
    unsearched: Picture | None
    """The picture to save, while a search narrows the one on view."""
    unseen: bool
    """Whether the kernel knows of no view. Any view that reads this corrects it."""


class ViewChange(TypedDict, total=False):
    metric: str
    query: str
    sort: Sort
    top: int
    fold: bool


class Button(TypedDict):
    type: Literal["pause", "resume", "more", "exact", "undo", "poll"]


class ChangeView(TypedDict):
    type: Literal["view"]
    change: ViewChange


class Regroup(TypedDict):
    type: Literal["regroup"]
    features: list[str]


class ChooseSize(TypedDict):
    """A number of features in the curve of `select`, or None for the marked one."""

    type: Literal["size"]
    size: int | None


class Drawn(TypedDict):
    """The browser's drawing of a finished picture, for the static output."""

    type: Literal["drawn"]
    svg: str
    stage: NotRequired[str]


class Presence(TypedDict):
    """The page has a view of the widget, or its last one was removed."""

    type: Literal["seen", "gone"]


class Fetch(TypedDict):
    """The loader's request for the front end, or for the static output."""

    type: Literal["code", "still"]


class AskCsv(TypedDict):
    type: Literal["csv"]
    id: str


class AskReport(TypedDict):
    type: Literal["report"]
    id: str


class AskCurve(TypedDict):
    type: Literal["curve"]
    id: str
    feature: str


class AskExamples(TypedDict):
    type: Literal["examples"]
    id: str
    feature: str


Command = (
    Button
    | ChangeView
    | Regroup
    | ChooseSize
    | Drawn
    | Presence
    | Fetch
    | AskCsv
    | AskReport
    | AskCurve
    | AskExamples
)


class Table(TypedDict):
    caption: str
    head: list[str]
    body: list[list[str]]


class CurveView(TypedDict):
    name: str
    title: str
    description: str
    warning: str
    drawing: Drawing


class Reply(TypedDict, total=False):
    """The answer to the command with the same `id`. Unlike `State`, notebooks never save it."""

    id: str
    csv: str
    html: str
    tables: list[Table]
    curves: list[CurveView]
    note: str
    pending: bool
    """The answer is being worked out: ask again."""
    error: str
    heard: bool
    """Sent alone, as soon as the kernel is free to read a command."""
    code: bool
    """Sent alone, with the gzipped front end as its buffer."""
    still: dict[str, str]
    """Sent alone: the static output, by MIME type."""
