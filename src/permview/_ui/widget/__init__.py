"""The widgets: traits and messages, and no statistics."""

from permview._ui.widget.comparison import compare
from permview._ui.widget.start import launch, show
from permview._ui.widget.widget import Widget

__all__ = ["Widget", "compare", "launch", "show"]
