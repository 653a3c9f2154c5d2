"""What a metric is, whatever it is called: its function, arguments and the values that it reads."""

import dis
import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from hashlib import sha256
from itertools import islice
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd

from permview._adapters.models.wrappers import layers
from permview._metrics import recognise
from permview._metrics.base import BoundMetric
from permview._metrics.custom import Metric
from permview._metrics.default import default_scoring, own_score
from permview._metrics.outputs.responses import Outputs
from permview._metrics.queries import PerQuery
from permview._metrics.resolve import is_several, metric_names

_DEEPEST, _MOST_WORDS = 12, 20_000
"""A scorer may hold anything, such as a model or itself."""
_INSTALLED = ("site-packages", "dist-packages")


def identity(metric: BoundMetric, scoring: Any, outputs: Outputs) -> str:
    """Equal for two runs only if they score alike. `scoring` is the option that gave `metric`."""
    if metric.scorer:
        return metric.scorer
    if isinstance(metric, PerQuery):
        wanted: Any = metric.ranking
    else:
        is_default = scoring is None or isinstance(scoring, str)
        wanted = _entry(default_scoring(outputs) if is_default else scoring, metric.name)
    if wanted is own_score:
        wanted = _score_methods(outputs.model.estimator)
    return sha256(repr([*islice(_words(wanted, _DEEPEST), _MOST_WORDS)]).encode()).hexdigest()[:8]


def _entry(scoring: Any, name: str) -> Any:
    """The scorer behind a label. A scorer that returns a dict stands for several labels."""
    listed = scoring.values() if isinstance(scoring, Mapping) else scoring
    listed = sorted(listed, key=str) if isinstance(listed, set) else listed
    entries = list(listed) if is_several(scoring) else [scoring]
    return dict(zip(metric_names(scoring), entries, strict=True)).get(name, (name, entries))


def _score_methods(estimator: Any) -> list[Any]:
    """What the model's ``score`` runs, and the settings that it reads."""
    found = []
    for each in layers(estimator):
        if not hasattr(each, "steps"):  # a pipeline only passes the call on
            method = getattr(type(each), "score", None)
            names = ["scoring", *getattr(getattr(method, "__code__", None), "co_names", ())]
            own = [getattr(each, "__dict__", {}).get(name) for name in names if name[-1] != "_"]
            found.append(
                (method, [x for x in own if isinstance(x, str | int | float) or x is own[0]])
            )
    return found


def _words(value: Any, depth: int) -> Iterator[str]:
    """`value` as text that is the same in every session."""
    if value is None or isinstance(value, str | bytes | int | float | np.generic):
        yield str(value)
    elif isinstance(value, np.ndarray | pd.Series | pd.DataFrame):
        cells = np.asarray(value).ravel()
        cells = cells[:: len(cells) // _MOST_WORDS + 1]
        yield sha256(repr(cells.tolist()).encode()).hexdigest()
    elif isinstance(value, set | frozenset):
        yield from sorted(repr(list(_words(each, depth - 1))) for each in value)
    elif depth > 0:
        yield "("
        for part in _parts(value):
            yield from _words(part, depth - 1)
        yield ")"


def _parts(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, Mapping):
        return [each for key in sorted(value, key=str) for each in (key, value[key])]
    if isinstance(value, Metric):
        return [value.fn, {}, not value.greater_is_better, value.response]
    if recipe := recognise.recipe(value):
        return list(recipe)
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, *value.co_consts]
    if inspect.isfunction(value):
        return _of_function(value)
    if inspect.ismodule(value) or inspect.isclass(value) or inspect.isroutine(value):
        return [value.__name__]
    kind, state = type(value), getattr(value, "__dict__", {})
    called = kind.__call__ if callable(value) else None
    return [kind.__name__, getattr(value, "__name__", ""), called, state]


def _of_function(function: Any) -> list[Any]:
    """A library's function goes by its name, so that an upgrade does not make it another."""
    code = getattr(inspect.unwrap(function), "__code__", function.__code__)
    if any(each in code.co_filename for each in _INSTALLED) and "<" not in function.__qualname__:
        return [function.__module__.partition(".")[0], function.__qualname__]
    cells = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # the variable has no value yet
            cells.append(cell.cell_contents)
    names = _names(function.__code__) & function.__globals__.keys()
    read = [function.__globals__[name] for name in sorted(names)]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, *cells, *read]


def _names(code: CodeType) -> set[str]:
    """The global names that it reads, in its inner functions too."""
    own = {each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"}
    return own.union(*(_names(each) for each in code.co_consts if isinstance(each, CodeType)))
