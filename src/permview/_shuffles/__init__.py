"""Shuffles say which row donates to which."""

from typing import Any

from permview._shuffles.base import Draw, Shuffle
from permview._shuffles.conditional import Conditional
from permview._shuffles.simple import Blocks, Custom, Eli5Order, SklearnOrder, Within

__all__ = [
    "Blocks",
    "Conditional",
    "Custom",
    "Draw",
    "Eli5Order",
    "Shuffle",
    "SklearnOrder",
    "Within",
]


def as_shuffle(shuffle: Any) -> Shuffle:
    if shuffle is None:
        return SklearnOrder()
    if isinstance(shuffle, Shuffle):
        return shuffle
    if callable(shuffle) and not isinstance(shuffle, type):
        return Custom(shuffle)
    raise TypeError(
        "shuffle must be permview.Within(strata), permview.Blocks(size), permview.Conditional() "
        f"or a function (n_rows, rng) -> donor indices, not {shuffle!r}."
    )
