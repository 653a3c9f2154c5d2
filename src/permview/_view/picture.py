"""A chart's content as plain data, which a widget draws without Altair."""

from typing import TypedDict


class Picture(TypedDict):
    """Each question's subclass adds the chart's ``rows`` of data, and its ``params``."""

    chart: str
    """The name of the chart that draws it."""
    title: str
    summary: str
    verdicts: list[str]
    """Sentences that the widget shows under its title."""
    measured: bool
    """Whether it has any numbers yet."""
    notes: list[str]
    captions: list[str]
    """The lines under the title, in a picture that has no page around it."""
