"""Stands in for ``eli5.formatters.as_dataframe``."""

from permview.eli5._explanation import explain_weights_df, explain_weights_dfs
from permview.eli5._formats import format_as_dataframe, format_as_dataframes

__all__ = [
    "explain_weights_df",
    "explain_weights_dfs",
    "format_as_dataframe",
    "format_as_dataframes",
]
