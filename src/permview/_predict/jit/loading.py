"""Gets kernels ready. numba is slow to load, slower to compile, and may be broken or absent.

A run should get on with its work meanwhile, so its kernels are compiled into the cache by another
process, which may outlive this one. In a thread of this one, numba would hold the GIL, which makes
a forest's `predict` some 30 times slower.
"""

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from permview._base.cancel import checkpoint
from permview._base.errors import Unsupported
from permview._predict.jit.cache import is_empty_for

_COMPILE = """
import pickle, sys
sys.path[:], job = pickle.load(sys.stdin.buffer)
pickle.loads(job)()
"""
_MOST_SECONDS = 300
NOT_READY = "the compiled code was not ready yet"


@dataclass
class Watcher:
    """Somebody who watches a run. What they put off raises `Unsupported`, so a slower path runs."""

    announce: Callable[[str], None]
    puts_off_import: bool = False
    puts_off_compiling: bool = False
    put_off: list[threading.Thread | None] = field(default_factory=list)
    """The threads that wait for compilers, and None for an import."""


class Rehearsal(NamedTuple):
    """A small run that calls all kernels of a fast path, so that one process compiles them all."""

    name: str
    make_job: Callable[[], Callable[[], None]]


_rehearsal: ContextVar[Rehearsal | None] = ContextVar("rehearsal", default=None)
_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_compilers: dict[str, threading.Thread] = {}


@contextmanager
def watched_by(watcher: Watcher | None) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def rehearsed_by(rehearsal: Rehearsal) -> Iterator[None]:
    token = _rehearsal.set(rehearsal)
    try:
        yield
    finally:
        _rehearsal.reset(token)


def load(name: str) -> Any:
    """A module of `_predict` that needs numba."""
    watcher, name = _watcher.get(), f"permview._predict.{name}"
    if watcher and f"{__package__}.compiler" not in sys.modules:
        if watcher.puts_off_import:
            watcher.put_off.append(None)
            raise Unsupported(NOT_READY)
        # With nothing cached, the import would take time and give nothing yet.
        if is_empty_for(name) and find_spec("numba"):
            _rehearse()
    try:
        return import_module(name)
    except Exception as error:  # a numba that does not match numpy or LLVM fails in many ways
        raise Unsupported(
            f"numba could not be loaded ({type(error).__name__}: {error})", "numba"
        ) from error


def compile_elsewhere(module: str, name: str, signature: Any, is_ready: Callable[[], Any]) -> None:
    """Try once to have a kernel compiled into the cache, if somebody watches."""
    _rehearse()
    if not is_ready():
        job = partial(_compile_kernel, module, name, signature)
        _run_once(f"{module}.{name}{signature}", lambda: job)


def wait_for_compilers() -> None:
    for compiler in list(_compilers.values()):
        _wait(compiler)


def _rehearse() -> None:
    if rehearsal := _rehearsal.get():
        _run_once(*rehearsal)


def _compile_kernel(module: str, name: str, signature: Any) -> None:
    getattr(import_module(module), name).compile(signature)


def _run_once(key: str, make_job: Callable[[], Callable[[], None]]) -> None:
    """Start a job in another process. While it runs, wait or raise as the watcher wishes."""
    watcher = _watcher.get()
    if watcher is None or getattr(sys, "frozen", False):  # a frozen app has no Python to start
        return
    if key not in _compilers:
        try:
            job = pickle.dumps((sys.path, pickle.dumps(make_job())))
            compiler = threading.Thread(target=_compile, args=(job,), daemon=True)
            compiler.start()
        except Exception:  # a model may not pickle, and there may be no threads
            return
        _compilers[key] = compiler
    if not (compiler := _compilers[key]).is_alive():
        return
    watcher.announce("compiling")
    if watcher.puts_off_compiling:
        watcher.put_off.append(compiler)
        raise Unsupported(NOT_READY)
    _wait(compiler)


def _wait(compiler: threading.Thread) -> None:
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
