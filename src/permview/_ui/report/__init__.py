"""One HTML file that opens offline. `page` lays out any result, and `importances` fills it."""

from permview._ui.report.page import Destination, report

__all__ = ["Destination", "report"]
