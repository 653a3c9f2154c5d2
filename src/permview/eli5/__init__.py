"""eli5's names for weights and permutation importance, with eli5's numbers.

Replace ``import eli5`` with ``from permview import eli5``.
"""

from permview.eli5 import base, formatters, permutation_importance, sklearn
from permview.eli5._explanation import (
    explain_weights,
    explain_weights_df,
    explain_weights_dfs,
    show_weights,
)
from permview.eli5._formats import (
    format_as_dataframe,
    format_as_dataframes,
    format_as_dict,
    format_as_html,
    format_as_text,
    format_html_styles,
)
from permview.eli5.permutation_importance import get_score_importances
from permview.eli5.sklearn import PermutationImportance

__all__ = [
    "PermutationImportance",
    "base",
    "explain_weights",
    "explain_weights_df",
    "explain_weights_dfs",
    "format_as_dataframe",
    "format_as_dataframes",
    "format_as_dict",
    "format_as_html",
    "format_as_text",
    "format_html_styles",
    "formatters",
    "get_score_importances",
    "permutation_importance",
    "show_weights",
    "sklearn",
]
