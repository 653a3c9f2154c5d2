"""Compiles kernels with numba, on first use and once for each installation."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from permview._predict.base import Unsupported

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` to run without the GIL, cached on disk if anywhere is writable."""
    try:
        return cast(Function, numba.njit(nogil=True, error_model="numpy", cache=True)(function))
    except RuntimeError:
        return cast(Function, numba.njit(nogil=True, error_model="numpy")(function))


def step(function: Function) -> Function:
    """A part of a kernel, compiled into it."""
    return cast(Function, numba.njit(error_model="numpy", forceinline=True)(function))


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
