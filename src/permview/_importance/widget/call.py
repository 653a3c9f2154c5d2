"""The Python call that repeats a run, in the user's own words where those still hold."""

import ast
import builtins
import inspect
import linecache
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from types import FrameType
from typing import Any

import numpy as np

from permview._inputs.options import MAX_REPEATS, Options

_POSITIONAL = ("model", "X", "y")
_PER_ROW = ("sample_weight", "clusters", "cv")
"""Their values would put the user's data into the page."""


@dataclass(frozen=True)
class _Expression:
    text: str
    holds: Callable[[], bool]
    """Whether each name in it still stands for the object that it stood for in the call."""


@dataclass(frozen=True)
class Call:
    function: str = "permview.explain"
    has_y: bool = True
    expressions: dict[str, _Expression] = field(default_factory=dict)

    @classmethod
    def under_way(cls) -> "Call":
        """The user's call of permview that led here."""
        entry = inspect.currentframe()
        while entry and entry.f_back and _is_ours(entry.f_back):
            entry = entry.f_back
        if entry is None or (caller := entry.f_back) is None:
            return cls()
        has_y = entry.f_locals.get("y", True) is not None
        if caller.f_code.co_flags & inspect.CO_OPTIMIZED or caller.f_locals is not caller.f_globals:
            return cls(has_y=has_y)  # local names would mean something else in a new cell
        with suppress(Exception):  # the source may be missing, or may not be what is running
            node, scope = _node(caller), caller.f_globals
            if _resolve(node.func, scope).__code__ is entry.f_code:
                return cls(ast.unparse(node.func), has_y, _expressions(node, scope))
        return cls(has_y=has_y)

    def text(self, options: Options, extra: int = 0) -> str:
        """`extra` repeats were added by More. A placeholder such as ``<X>`` cannot run."""
        given = options.given()
        given.pop("max_seconds", None)  # it decides only how much of the run is done
        if not isinstance(options.n_repeats, str) and options.n_repeats + extra <= MAX_REPEATS:
            given["n_repeats"], extra = options.n_repeats + extra, 0
        arguments = [self._own(name) for name in _POSITIONAL[: 2 + self.has_y]]
        arguments += [f"{name}={self._option(name, value)}" for name, value in given.items()]
        if "weights" in self.expressions:
            arguments.append(f"weights={self._own('weights')}")
        call = f"{self.function}({', '.join(arguments)})"
        return f"again = {call}\nagain.result()\nagain.more({extra})\nagain" if extra else call

    def _own(self, name: str, otherwise: str = "") -> str:
        expression = self.expressions.get(name)
        return expression.text if expression and expression.holds() else otherwise or f"<{name}>"

    def _option(self, name: str, value: object) -> str:
        """Plain values are spelled out, since a button may have changed them."""
        if name in _PER_ROW and not isinstance(value, str | int):
            return self._own(name)
        text = repr(value.item() if isinstance(value, np.generic) else value)
        if type(value).__module__ == "permview":
            return self._own(name, f"permview.{text}" if _is_plain_call(text) else "")
        with suppress(SyntaxError, ValueError):
            ast.literal_eval(text)
            return text
        return self._own(name)


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] == "permview"


def _is_plain_call(text: str) -> bool:
    """Whether it is like ``Blocks(5)``, which names no variable."""
    with suppress(SyntaxError):
        nodes = list(ast.walk(ast.parse(text)))
        is_cut = any(isinstance(node, ast.Constant) and node.value is ... for node in nodes)
        return not is_cut and sum(isinstance(node, ast.Name) for node in nodes) == 1
    return False


def _node(frame: FrameType) -> ast.Call:
    """The call that `frame` is in the middle of."""
    _, line, _, column = next(islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))
    tree = ast.parse("".join(linecache.getlines(frame.f_code.co_filename)))
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return next(node for node in calls if (node.end_lineno, node.end_col_offset) == (line, column))


def _resolve(node: Any, scope: dict[str, Any]) -> Any:
    """What a dotted name stands for."""
    is_name = isinstance(node, ast.Name)
    return scope[node.id] if is_name else getattr(_resolve(node.value, scope), node.attr)


def _expressions(call: ast.Call, scope: dict[str, Any]) -> dict[str, _Expression]:
    nodes = {each.arg: each.value for each in call.keywords if each.arg}
    if not any(isinstance(each, ast.Starred) for each in call.args):
        nodes.update(zip(_POSITIONAL, call.args, strict=False))
    return {name: _expression(node, scope) for name, node in nodes.items()}


def _expression(node: ast.expr, scope: dict[str, Any]) -> _Expression:
    parts = list(ast.walk(node))
    names = [each for each in parts if isinstance(each, ast.Name)]
    inner = {each.arg for each in parts if isinstance(each, ast.arg)}
    inner |= {each.id for each in names if isinstance(each.ctx, ast.Store)}
    outer = {each.id for each in names if each.id in scope or not hasattr(builtins, each.id)}
    checks = {name: _same_as(scope.get(name)) for name in outer - inner}
    return _Expression(
        ast.unparse(node),
        lambda: all(name in scope and same(scope.get(name)) for name, same in checks.items()),
    )


def _same_as(value: object) -> Callable[[object], bool]:
    """A test for that very object, which does not keep it alive."""
    try:
        reference = weakref.ref(value)
    except TypeError:  # a list, a dict or a number
        address = id(value)
        return lambda other: id(other) == address
    return lambda other: other is not None and other is reference()
