"""``select``: drop the weakest features, refit, and score each size."""

from permview._core.selection.elimination import Elimination

__all__ = ["Elimination"]
