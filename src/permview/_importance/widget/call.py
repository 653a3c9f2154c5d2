"""The Python call that repeats a run, in the user's own words where those still hold."""

import ast
import builtins
import inspect
import linecache
import pickle
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from types import FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

from permview._inputs.options import MAX_REPEATS, Options

_POSITIONAL = ("model", "X", "y")
_PER_ROW = ("sample_weight", "clusters", "cv", "by", "fit_params")
"""Their values would put the user's data into the page."""
_MOST_BYTES = 500_000_000
"""A larger variable gets a placeholder, as reading it would delay the run."""


@dataclass(frozen=True)
class _Expression:
    text: str
    scope: dict[str, Any]
    checksums: dict[str, int | None]
    """Of what each name in it stood for in the call."""

    def holds(self) -> bool:
        """Whether it would give the same again."""
        return all(
            old is not None and old == _checksum(name, self.scope)
            for name, old in self.checksums.items()
        )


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
        if isinstance(value, np.random.RandomState):  # the run has drawn from it
            return f"<{name}>"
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
    checksums = {name: _checksum(name, scope) for name in outer - inner}
    return _Expression(ast.unparse(node), scope, checksums)


def _checksum(name: str, scope: dict[str, Any]) -> int | None:
    """Of a variable's contents, since a refit or an edit leaves it the same object.

    None if they cannot be read, or if each use of it draws other random numbers.
    """
    value = scope.get(name)
    source = getattr(value, "random_state", None) if hasattr(type(value), "split") else value
    if name not in scope or isinstance(source, np.random.RandomState | np.random.Generator):
        return None
    with suppress(Exception):  # objects refuse to be pickled in many ways
        _Pickler(crc := _Crc(), scope).dump(value)
        return crc.value
    return None


class _Crc:
    """A file that keeps only the checksum of what is written to it."""

    value = size = 0

    def write(self, data: Any) -> None:
        raw = pickle.PickleBuffer(data).raw()
        self.size += len(raw)
        if self.size > _MOST_BYTES:
            raise OverflowError
        self.value = zlib.crc32(raw, self.value)


class _Pickler(pickle.Pickler):
    def __init__(self, file: _Crc, scope: dict[str, Any]) -> None:
        super().__init__(file, protocol=5)
        self.scope = scope

    def reducer_override(self, value: Any) -> Any:
        """Code counts by its identity, and the user's functions also by the variables they read."""
        if isinstance(value, FunctionType) and value.__globals__ is self.scope:
            read = inspect.getclosurevars(value)
            return int, (id(value),), (dict(read.globals), dict(read.nonlocals))
        return (
            (int, (id(value),)) if isinstance(value, FunctionType | ModuleType) else NotImplemented
        )
