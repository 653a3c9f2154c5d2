"""Compiles kernels with numba, on first use and once for each installation."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
from numba.core import event, serialize

from permview._base.errors import Unsupported
from permview._predict.jit.cache import KernelFiles
from permview._predict.jit.loading import compile_elsewhere

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile `function` to run without the GIL, cached on disk if anywhere is writable."""
    try:
        compiled = numba.njit(nogil=True, cache=True, **_OPTIONS)(function)
        # numba has no public way to replace its files. If this one goes, nothing is cached.
        if hasattr(compiled._cache, "_cache_file"):
            compiled._cache._cache_file = _Files(function, compiled.stats.cache_path)
            return cast(Function, compiled)
    except (AttributeError, OSError, RuntimeError):
        pass
    return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))


def step(function: Function) -> Function:
    """A part of a kernel, compiled into it."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


def part(function: Function) -> Function:
    """A larger part, which stays a function of its own. Python must not call it."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


class _Files:
    """Stands in for numba's `IndexDataCacheFile`."""

    def __init__(self, function: Callable[..., Any], folder: str) -> None:
        self._function, self._files = function, KernelFiles(function, folder, numba.__version__)

    def load(self, key: Any) -> Any:
        """After None, numba compiles the kernel in this process."""
        if (payload := self._files.read(key)) is None:
            read = partial(self._files.read, key)
            compile_elsewhere(self._function.__module__, self._function.__name__, key[0], read)
            payload = read()
        return serialize.loads(payload) if payload else None

    def save(self, key: Any, compiled: Any) -> None:
        self._files.write(key, serialize.dumps(compiled))


class _Announcer(event.Listener):  # type: ignore[misc]
    def __init__(self, announce: Callable[[str], None]) -> None:
        self._announce: Callable[[str], None] | None = announce

    def on_start(self, _: Any) -> None:
        announce, self._announce = self._announce, None
        if announce:
            announce("compiling")

    def on_end(self, _: Any) -> None:
        pass


def first_call(call: Callable[[], Any], announce: Callable[[str], None]) -> Any:
    """Make a call that may have to compile, and say so if it does."""
    try:
        with event.install_listener("numba:compile", _Announcer(announce)):
            return call()
    except Unsupported:
        raise
    except Exception as error:
        raise Unsupported(f"numba could not compile ({type(error).__name__})") from error
