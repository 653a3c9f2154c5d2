"""Stands in for ``eli5.formatters.fields``: common values of ``show``."""

from permview.eli5._formats import ALL, INFO, WEIGHTS

__all__ = ["ALL", "INFO", "WEIGHTS"]
