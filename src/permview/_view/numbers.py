"""Numbers as text, at any scale."""

import math
from collections.abc import Callable, Iterable

from permview._inputs.options import is_whole

Format = Callable[[float], str]


def column_format(values: Iterable[float], decimals: int = 4) -> Format:
    """One format for a whole column, so that its digits line up. NaN becomes empty text.

    A value too small for those digits gets more, as in ``0.00004``, so as not to look like 0.
    """
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0.0) or 0.1
    magnitude = math.floor(math.log10(largest))
    if -4 <= magnitude < 7:
        places = max(decimals - magnitude, 0) if magnitude > 0 else max(decimals, 2 - magnitude)
        pattern = f",.{places}f"
    else:
        pattern = ".2e"

    def text(value: float) -> str:
        if math.isnan(value):
            return ""
        value = value if abs(value) > 1e-12 * largest else 0.0  # else it is rounding error
        plain = format(value, pattern)
        if not value or plain.strip("-0."):
            return plain
        rounded = f"{value:.0e}"
        exponent = int(rounded.partition("e")[2])
        return f"{value:.{-exponent}f}" if exponent >= -6 else rounded.replace("e-0", "e-")

    return text


def number(value: float) -> str:
    """A number on its own, to about three figures."""
    return column_format([value], decimals=3)(value)


def interval(low: float, high: float, text: Format = number) -> str:
    return "" if math.isnan(low) else f"{text(low)} to {text(high)}"


def finite(value: float) -> float | None:
    """JSON has neither NaN nor infinity."""
    return float(value) if math.isfinite(value) else None


def check_top(top: int | None) -> None:
    """Of how many features a chart shows. None is its default."""
    if top is not None and not (is_whole(top) and top >= 1):
        raise ValueError(f"top must be a positive whole number, not {top!r}.")


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"
