"""From a Result to a picture.

`picture` turns Results into plain data, and `specs` holds the Altair charts that draw
any such data. Only `specs` imports Altair, which can take seconds.
"""

from typing import TYPE_CHECKING

from permview._ui.charts.picture import picture
from permview._ui.charts.view import View

if TYPE_CHECKING:
    import altair as alt

    from permview._results.record import Record


def chart(records: "dict[str, Record]", top: int) -> "alt.TopLevelMixin":
    """The widget's first view of these records, with its data inline. A lone one is labelled ""."""
    from permview._ui.charts.specs import standalone

    return standalone(picture(records, View(top=top)))
