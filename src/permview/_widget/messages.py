"""The messages of every widget. ``make bundle`` translates them to TypeScript."""

from typing import Literal, NotRequired, TypedDict

from permview._base.types import Status
from permview._view.picture import Picture


class Controls(TypedDict):
    """The run's status, and the actions that are available."""

    status: Status
    text: str
    fraction: float
    actions: list[str]
    """The commands on offer: "pause" or "resume", and the question's own."""
    error: str
    note: str
    """Why the run stopped, or what would make it faster."""


class Advice(TypedDict):
    """A finding."""

    message: str


class State(TypedDict):
    """A full snapshot, so that a view that missed earlier ones loses nothing."""

    question: str
    """Which view in ``js/src/questions.ts`` shows it."""
    controls: Controls
    refusal: str
    """Why the last command failed."""
    still: str
    """The CSS class of the static output that the live view replaces."""
    file: str
    """The name of exported files, without an extension."""
    poll: bool
    """Whether the browser must ask for updates."""
    stage: str
    """Names the numbers in the picture, so that a drawing of older ones is not saved."""
    unseen: bool
    """Whether the kernel knows of no view. Any view that reads this corrects it."""


class Content(TypedDict):
    """What a question must add to the `State`. It may add more."""

    picture: Picture
    findings: list[Advice]
    saved: NotRequired[Picture | None]
    """The picture to save, if it is not the one on view."""


class Button(TypedDict):
    type: Literal["pause", "resume", "poll"]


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


class Boxed(TypedDict):
    """The widget is shown inside another, so the page itself must add the static output."""

    type: Literal["boxed"]


class Export(TypedDict):
    type: Literal["csv", "report"]
    id: str


Command = Button | Drawn | Presence | Fetch | Boxed | Export


class Reply(TypedDict, total=False):
    """The answer to the command with the same `id`. Unlike `State`, notebooks never save it."""

    id: str
    csv: str
    html: str
    call: str
    """The Python call that gives this view."""
    error: str
    heard: bool
    """Sent alone, as soon as the kernel is free to read a command."""
    code: bool
    """Sent alone, with the gzipped front end as its buffer."""
    still: dict[str, str]
    """Sent alone: the static output, by MIME type."""
