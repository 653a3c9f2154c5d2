"""Stands in for ``eli5.formatters``."""

from permview.eli5._formats import (
    format_as_dataframe,
    format_as_dict,
    format_as_html,
    format_as_text,
)
from permview.eli5.formatters import as_dataframe, fields

__all__ = [
    "as_dataframe",
    "fields",
    "format_as_dataframe",
    "format_as_dict",
    "format_as_html",
    "format_as_text",
]
