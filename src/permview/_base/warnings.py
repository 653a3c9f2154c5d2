"""Gathers the warnings of one thread, which `warnings.catch_warnings` cannot do."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from permview._base.finding import Finding
from permview._base.lock import Lock

Caught = dict[str, None]
"""Distinct warnings, in order."""

_MOST = 20
_caught: ContextVar[Caught | None] = ContextVar("heard", default=None)


class _Hook:
    """Stands in for `warnings.showwarning` while anyone listens, and passes on others' warnings."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._listeners = 0
        self._show = warnings.showwarning

    def __call__(self, message: Any, category: type[Warning], *where: Any, **rest: Any) -> None:
        if (caught := _caught.get()) is None:
            self._show(message, category, *where, **rest)
        elif len(caught) < _MOST:
            caught[f"{category.__name__}: {message}"] = None

    def __enter__(self) -> None:
        with self._lock:
            self._listeners += 1
            if warnings.showwarning is not self:
                self._show, warnings.showwarning = warnings.showwarning, self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._listeners -= 1
            if not self._listeners and warnings.showwarning is self:
                warnings.showwarning = self._show


_hook = _Hook()


@contextmanager
def catching(caught: Caught) -> Iterator[None]:
    """Put this thread's warnings in `caught` instead of showing them."""
    token = _caught.set(caught)
    try:
        with _hook:
            yield
    finally:
        _caught.reset(token)


def pass_on(caught: Caught) -> None:
    """Hand a worker's warnings to whoever listens here."""
    if (here := _caught.get()) is not None and len(here) < _MOST:
        here.update(caught)


def summary(caught: Caught) -> tuple[Finding, ...]:
    if not caught:
        return ()
    first, *others = list(caught)
    rest = f" (and {len(others)} more)" if others else ""
    text = " ".join(first.split())[:300].rstrip(".")
    message = f"The model or metric warned{rest}: {text}. Check that this is harmless."
    return (Finding("warning", (), message),)
