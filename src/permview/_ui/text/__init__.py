"""A Result in words and tables."""

from permview._ui.text.tables import as_html, as_text

__all__ = ["as_html", "as_text"]
