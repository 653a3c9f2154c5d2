"""Live permutation feature importance for Jupyter: ``permview.explain(model, X_test, y_test)``."""

import importlib as _importlib
import typing as _typing

from permview._adapters.weights import weights
from permview._base.finding import Finding
from permview._base.moved import alias_moved_modules as _alias_moved_modules
from permview._base.provenance import VERSION as _VERSION
from permview._effects.api import effects
from permview._effects.result import Effects
from permview._importance.api import explain, importance, stream
from permview._importance.methods import DropColumn, Interactions, Multipass, Shapley
from permview._importance.result import Result
from permview._metrics.custom import Metric
from permview._shuffles import Blocks, Conditional, Within
from permview._view.report import report

if _typing.TYPE_CHECKING:
    from permview import datasets, eli5
    from permview._comparison.widget import compare
    from permview._importance.estimator import PermutationImportance
    from permview._importance.widget import Widget
    from permview._selection.api import select
    from permview._selection.result import Selection
    from permview._selection.selector import PermutationSelector

__all__ = [
    "Blocks",
    "Conditional",
    "DropColumn",
    "Effects",
    "Finding",
    "Interactions",
    "Metric",
    "Multipass",
    "PermutationImportance",
    "PermutationSelector",
    "Result",
    "Selection",
    "Shapley",
    "Widget",
    "Within",
    "compare",
    "datasets",
    "effects",
    "eli5",
    "explain",
    "importance",
    "report",
    "select",
    "stream",
    "weights",
]

__version__ = _VERSION

_ON_FIRST_USE = {
    "PermutationImportance": "_importance.estimator",
    "PermutationSelector": "_selection.selector",
    "Selection": "_selection.result",
    "Widget": "_importance.widget",
    "compare": "_comparison.widget",
    "select": "_selection.api",
}
_alias_moved_modules()


def __getattr__(name: str) -> object:
    if name in _ON_FIRST_USE:
        return getattr(_importlib.import_module(f"permview.{_ON_FIRST_USE[name]}"), name)
    if name in __all__:
        return _importlib.import_module(f"permview.{name}")
    raise AttributeError(f"module 'permview' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
