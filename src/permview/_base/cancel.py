"""Lets long work be abandoned promptly, without threading a flag through every call."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_should_stop: ContextVar[Callable[[], bool]] = ContextVar("should_stop", default=lambda: False)


class Abandoned(BaseException):
    """The work in hand was dropped. Not an ``Exception``, so that no fallback swallows it."""


def checkpoint() -> None:
    """Raise `Abandoned` if the run was paused or closed, or is out of time."""
    if _should_stop.get()():
        raise Abandoned


@contextmanager
def stopping_when(should_stop: Callable[[], bool]) -> Iterator[None]:
    """Make `checkpoint` consult `should_stop` inside the block."""
    token = _should_stop.set(should_stop)
    try:
        yield
    finally:
        _should_stop.reset(token)
