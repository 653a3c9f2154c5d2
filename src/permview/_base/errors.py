"""Errors, and pieces of their messages."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Literal

Obstacle = Literal["scorer", "numba", "column_order", "other_columns", "subclass"]
"""A cause of a slow run that the user can remove."""


class Unsupported(Exception):
    """A shortcut cannot be taken. The message says why, and ends up in `Result.engine`."""

    def __init__(self, message: str, *obstacles: Obstacle) -> None:
        super().__init__(message)
        self.obstacles = frozenset(obstacles)


def some(items: Iterable[object], limit: int = 6) -> str:
    """The first few items, quoted, with a count of the rest."""
    texts = [repr(getattr(item, "item", lambda item=item: item)()) for item in items]
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


def nearest(wrong: object, valid: Iterable[object]) -> str:
    """A sentence offering the closest valid name, or else the first few."""
    valid = list(valid)
    close = get_close_matches(str(wrong), [each for each in valid if isinstance(each, str)], n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from {some(valid)}."


def error_text(error: BaseException) -> str:
    """An error's type, message and notes, on one line."""
    return " ".join([f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())])


def check_format(name: str, saved: int, newest: int) -> None:
    """Refuse a pickle of the class `name` that a later release wrote."""
    if saved > newest:
        raise ValueError(
            f"This {name} object was saved in format {saved}, and this permview reads up to "
            f"format {newest}. Upgrade permview."
        )
