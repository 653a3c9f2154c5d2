"""Private modules that pickles from release c2dfff3 name, and where their classes are now."""

import sys
from importlib import import_module

_MOVED = {
    "permview._data": "permview._adapters.data",
    "permview._data.arrays": "permview._adapters.data.arrays",
    "permview._data.frames": "permview._adapters.data.frames",
    "permview._data.matrices": "permview._adapters.data.matrices",
    "permview._data.truth": "permview._adapters.data.truth",
    "permview._estimator": "permview._importance.estimator",
    "permview._methods": "permview._importance.methods",
    "permview._methods.drop": "permview._importance.methods.drop",
    "permview._methods.shapley": "permview._importance.methods.shapley",
    "permview._methods.stepwise": "permview._importance.methods.stepwise",
    "permview._record": "permview._base.finding",
}


def alias_moved_modules() -> None:
    """Let `pickle` find them under their old names."""
    sys.modules.update({old: import_module(new) for old, new in _MOVED.items()})
