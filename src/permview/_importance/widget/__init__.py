"""The widget that `explain` returns."""

from permview._importance.widget.widget import Widget, launch, show

__all__ = ["Widget", "launch", "show"]
