"""A selection as a result, in words, and as the data of its chart."""

from permview._ui.selection.result import Selection

__all__ = ["Selection"]
