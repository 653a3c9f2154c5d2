"""Copies of a fitted model, and whether a copy can be trusted to stand alone."""

import copy
import inspect
from typing import Any, NamedTuple

from permview._adapters.models.wrappers import LIBRARIES, class_name

_PLAIN = ("builtins", "collections", "ctypes", "functools", "joblib", "numpy", "pandas", "scipy")
_KNOWN = {*LIBRARIES, *_PLAIN, "torch"}


class Copy(NamedTuple):
    estimator: Any
    stands_alone: bool
    """False if it holds code of the user's, which may refer to objects that were not copied."""


def deep_copy(estimator: Any) -> Copy:
    """Raises whatever a part that cannot be copied raises."""
    copies: dict[int, Any] = {}
    twin = copy.deepcopy(estimator, copies)
    originals = copies.get(id(copies), [])  # where deepcopy keeps them alive
    for part in originals:
        if "lightgbm.Booster" in map(class_name, type(part).__mro__):
            copies[id(part)].best_iteration = part.best_iteration  # its copies forget where to stop
    return Copy(twin, all(map(_is_known, [estimator, *originals])))


def _is_known(part: Any) -> bool:
    """Functions are shared, not copied, so they are looked for in the containers that hold them."""
    is_listed = isinstance(part, list | tuple | set)
    members = part.values() if isinstance(part, dict) else part if is_listed else ()
    functions = (each for each in (part, *members) if inspect.isfunction(each))
    return all(
        str(each.__module__).partition(".")[0] in _KNOWN for each in (type(part), *functions)
    )
