"""The messages of the widget of `select`. ``make bundle`` translates them to TypeScript."""

from typing import Literal, TypedDict

from permview._selection.picture import SizePicture
from permview._widget.messages import Advice


class Member(TypedDict):
    name: str
    fewest: int
    """The smallest measured size that has this feature. Every larger one has it too."""


class SelectionContent(TypedDict):
    picture: SizePicture
    findings: list[Advice]
    members: list[Member]


class ChooseSize(TypedDict):
    """A number of features in the curve of `select`, or None for the marked one."""

    type: Literal["size"]
    size: int | None


Command = ChooseSize
