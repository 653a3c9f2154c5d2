"""Names for bands of a number or time. No name shows a value that only a few rows have."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from permview._base.privacy import FEWEST_ROWS
from permview._base.types import Floats, Indices

_TIME_UNITS = ("D", "h", "min", "s", "ms", "us", "ns")


def band_names(cells: pd.Series, numbers: Floats, cuts: Indices) -> list[str]:
    """`cells` and their `numbers` are sorted, and each band but the first starts at a cut.

    Bands are named by their lowest and highest values if those are common, or else by round
    values between the bands.
    """
    ends = np.array([(start, stop - 1) for start, stop in pairwise([0, *cuts, len(numbers)])])
    held = np.searchsorted(numbers, numbers[ends], "right") - np.searchsorted(
        numbers, numbers[ends]
    )
    if held.min() >= FEWEST_ROWS:
        return _by_ends([cells.iloc[each].tolist() for each in ends])
    is_number = isinstance(cells.iloc[0], int | float | np.number | Decimal)
    if is_number:
        edges = [_number_between(numbers[at - 1], numbers[at]) for at in cuts]
    else:
        edges = [_time_between(cells.iloc[at - 1], cells.iloc[at]) for at in cuts]
    first, last = ("under", "over") if is_number else ("before", "from")
    inner = [f"{low} to {high}" for low, high in pairwise(edges)]
    return [f"{first} {edges[0]}", *inner, f"{last} {edges[-1]}"]


def _by_ends(ends: list[list[Any]]) -> list[str]:
    for digits in range(4, 18):  # enough to tell neighbouring bands apart
        texts = [(_text(low, digits), _text(high, digits)) for low, high in ends]
        if all(one[1] != other[0] for one, other in pairwise(texts)):
            break
    return [low if low == high else f"{low} to {high}" for low, high in texts]


def _number_between(low: float, high: float) -> str:
    """The number with the fewest digits that is neither."""
    middle = float(np.nan_to_num(low) / 2 + np.nan_to_num(high) / 2)
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 17))
    edge = next((each for each in rounded if low < each < high), middle)
    return f"{edge:,.15g}" if float(f"{edge:.15g}") == edge else repr(edge)


def _time_between(low: Any, high: Any) -> str:
    """The roundest time between them. It is `high` only if that is the very next day or hour."""
    if isinstance(low, pd.Period):
        return str(low + ((high - low).n + 1) // 2)
    if isinstance(low, time):
        low, high = (datetime.combine(date(2000, 1, 1), each) for each in (low, high))
        return _time_between(low, high).removeprefix("2000-01-01 ")
    kind = pd.Timedelta if isinstance(low, timedelta) else pd.Timestamp
    low, high = kind(low), kind(high)
    if kind is pd.Timestamp:
        low, high = low.tz_localize(None), high.tz_localize(None)
    floors = (each.floor(unit) for unit in _TIME_UNITS for each in (low + (high - low) / 2, high))
    return _text(next((each for each in floors if each > low), high), 0)


def _text(value: Any, digits: int) -> str:
    if isinstance(value, int | float | np.floating | Decimal):
        value = float(value)
        return f"{value:,.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"
    value = pd.Timedelta(value) if isinstance(value, timedelta) else value
    return str(value).removesuffix(" 00:00:00")
