"""What the kernel sends to the widget of `select`. ``make bundle`` translates it to TypeScript."""

from typing import TypedDict

from permview._ui.selection.curve import Curve
from permview._ui.widget.messages import Advice, Controls


class Member(TypedDict):
    name: str
    fewest: int
    """The smallest measured size that has this feature. Every larger one has it too."""


class SelectionState(TypedDict):
    """The fields that `State` has too mean the same here, so the two widgets share their parts."""

    picture: Curve
    members: list[Member]
    controls: Controls
    findings: list[Advice]
    still: str
    poll: bool
    stage: str
    unseen: bool
