"""A lock that an interrupt never leaves held."""

from _thread import RLock
from contextlib import suppress


class Lock(RLock):  # type: ignore[misc]
    """A re-entrant lock, for use in a ``with`` statement.

    Python 3.14 can raise an interrupt after a built-in `__enter__` and before the block, and then
    skips `__exit__`. It does not do so after an `__enter__` that is written in Python. `__exit__`
    has to stay built in, since a Python function can be interrupted before its first line.
    """

    def __enter__(self) -> None:  # type: ignore[override]
        try:
            self.acquire()
        except BaseException:
            with suppress(RuntimeError):  # it was still waiting for another thread
                self.release()
            raise
