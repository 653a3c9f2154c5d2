"""The bar chart. `picture` turns records into plain data, and `specs` draws any such data."""

from typing import TYPE_CHECKING

from permview._importance.chart.lanes import Lanes
from permview._importance.chart.picture import picture
from permview._importance.chart.view import View

if TYPE_CHECKING:
    import altair as alt

__all__ = ["Lanes", "View", "chart", "picture"]


def chart(lanes: Lanes, top: int | None = None) -> "alt.TopLevelMixin":
    """The widget's first view, with its data inline."""
    from permview._importance.chart.specs import standalone

    return standalone(picture(lanes, View(top=top)))
