"""Gets kernels ready. numba is slow to load, slower to compile, and may be broken or absent.

A run that somebody watches must show bars and obey Pause meanwhile, so its kernels are compiled
into the cache by another process. In a thread of this one, numba would hold the GIL, which makes a
forest's `predict` some 30 times slower.
"""

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from permview._base.cancel import checkpoint
from permview._predict.base import Unsupported

_COMPILE = """
import importlib, pickle, sys
sys.path[:] = pickle.load(sys.stdin.buffer)
module, name, signature = pickle.load(sys.stdin.buffer)
getattr(importlib.import_module(module), name).compile(signature)
"""
_MOST_SECONDS = 300
_NOT_READY = "the compiled code was not ready yet"


@dataclass
class Watcher:
    """Somebody who watches a run. What they put off raises `Unsupported`, so a slower path runs."""

    announce: Callable[[str], None]
    puts_off_import: bool = False
    puts_off_compiling: bool = False
    put_off: list[threading.Thread | None] = field(default_factory=list)
    """The threads that wait for compilers, and None for an import."""


_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_compilers: dict[str, threading.Thread] = {}


@contextmanager
def watched_by(watcher: Watcher | None) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def load(name: str) -> Any:
    """A module of `_predict` that needs numba."""
    watcher = _watcher.get()
    if watcher and watcher.puts_off_import and f"{__package__}.compiler" not in sys.modules:
        watcher.put_off.append(None)
        raise Unsupported(_NOT_READY)
    try:
        return import_module(f"permview._predict.{name}")
    except Exception as error:  # a numba that does not match numpy or LLVM fails in many ways
        raise Unsupported(
            f"numba could not be loaded ({type(error).__name__}: {error})", "numba"
        ) from error


def compile_elsewhere(module: str, name: str, signature: Any) -> None:
    """Try once to have a kernel compiled into the cache, if somebody watches."""
    watcher, key = _watcher.get(), f"{module}.{name}{signature}"
    if watcher is None or getattr(sys, "frozen", False):  # a frozen app has no Python to start
        return
    if key not in _compilers:
        job = pickle.dumps(sys.path) + pickle.dumps((module, name, signature))
        _compilers[key] = threading.Thread(target=_compile, args=(job,), daemon=True)
        with suppress(RuntimeError):  # there may be no threads
            _compilers[key].start()
    if not (compiler := _compilers[key]).is_alive():
        return
    watcher.announce("compiling")
    if watcher.puts_off_compiling:
        watcher.put_off.append(compiler)
        raise Unsupported(_NOT_READY)
    while compiler.is_alive():
        checkpoint()
        compiler.join(0.02)


def _compile(job: bytes) -> None:
    with suppress(Exception):  # the kernel is then compiled in this process, which reports errors
        subprocess.run(
            [sys.executable, "-P", "-c", _COMPILE],
            input=job,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_MOST_SECONDS,
            start_new_session=True,  # an interrupt pauses the run, and should spare the compiler
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
