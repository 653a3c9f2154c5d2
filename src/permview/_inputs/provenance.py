"""Notes down where a result comes from. It keeps no value of any row."""

import datetime
import inspect
import platform
import sys
from collections.abc import Mapping
from numbers import Number
from typing import Any

from permview._adapters.data import Table
from permview._adapters.models.wrappers import take_apart
from permview._base.finding import listed
from permview._base.provenance import VERSION, Provenance
from permview._inputs.options import Options, is_whole

_LIBRARIES = ("sklearn", "numpy", "pandas")
_MOST_NAMES = 12
_NAMES = ("scoring", "features", "target", "groups")
"""The options whose lists hold names. Any other list may have an entry for each row."""


def provenance_of(model: Any, y: Any, options: Options, table: Table) -> Provenance:
    last, given, seed = take_apart(model)[1], options.given(), options.random_state
    name = _name(model) if last is model else f"{_name(model)}, ending in {_name(last)}"
    given.pop("random_state", None)
    described = [f"{option}: {_described(option, value)}" for option, value in given.items()]
    return (
        ("Model", name),
        ("Target", _target(y)),
        ("Data", f"{table.n_rows:,} rows × {table.width:,} columns"),
        ("Options", "; ".join(described) or "the defaults"),
        ("Seed", str(seed) if is_whole(seed) else "not fixed"),
        ("Date", datetime.date.today().isoformat()),
        ("Software", _versions(model, last)),
    )


def _name(thing: Any) -> str:
    if not inspect.isroutine(thing):
        return type(thing).__name__
    if inspect.ismethod(thing):
        return f"{type(thing.__self__).__name__}.{thing.__name__}"
    return "a function" if thing.__name__ == "<lambda>" else f"the function {thing.__name__}"


def _target(y: Any) -> str:
    if y is None:
        return "not given"
    shape: Any = getattr(y, "shape", ())
    if len(shape) == 2 and shape[1]:
        names = getattr(y, "column_names", getattr(y, "columns", ["unnamed"]))
        return listed(list(names)) if len(names) > 1 else str(names[0])
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else "unnamed"


def _described(option: str, value: Any) -> str:
    """Numbers and names as they are. Of anything else, only what kind of thing it is."""
    if isinstance(value, str | Number):
        return str(value)
    if isinstance(value, Mapping):
        return listed(list(value), _MOST_NAMES) if value else "none"
    is_list = isinstance(value, list | tuple)
    if is_list and value and option in _NAMES and all(isinstance(each, str) for each in value):
        return listed(value, _MOST_NAMES)
    return "given" if is_list or hasattr(value, "shape") else _name(value)


def _versions(*models: Any) -> str:
    roots = [type(each).__module__.partition(".")[0] for each in models]
    versions = {"permview": VERSION, "Python": platform.python_version()}
    for root in (*roots, *_LIBRARIES):
        if version := getattr(sys.modules.get(root), "__version__", None):
            versions[root.replace("sklearn", "scikit-learn")] = version
    return ", ".join(f"{name} {version}" for name, version in versions.items())
