"""Round values to stand in a grid for those that only a few rows have."""

import datetime
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from permview._base.privacy import FEWEST_ROWS
from permview._base.types import Array, Floats
from permview._effects.record import Scale

_SECONDS = (1e-3, 0.01, 0.1, 1, 10, 60, 600, 3_600, 21_600)
_DAYS = np.array([*(each / 86_400 for each in _SECONDS), 1, 5, 10, 50, 100, 500, 1_000])
_NUDGES = np.array([0, 1, -1, 2, -2, 3, -3])


class Rounder:
    """For one column, from its `distinct` places and how many rows have each."""

    def __init__(self, column: pd.Series, scale: Scale, distinct: Floats, counts: Array) -> None:
        self._column, self._scale, self._distinct, self._counts = column, scale, distinct, counts
        self._example = column.iloc[int(np.argmax(column.notna().to_numpy()))]
        self._is_float = isinstance(self._example, float | np.floating)
        units = _DAYS if scale != "number" else 10.0 ** np.arange(-4, 1)
        with np.errstate(over="ignore"):  # some containers widen their float32 cells
            is_single = (distinct == distinct.astype(np.float32)).all() and (distinct % 1).any()
        self._eps = 2.0**-23 if is_single or isinstance(self._example, np.float32) else 2.0**-50
        fits = [unit for unit in units if unit <= 1 and self._are_multiples(distinct, unit)]
        self._unit = max(fits, default=0.0 if scale == "number" else _DAYS[0])
        """What the column is recorded in, such as whole numbers or days. 0 if it has all digits."""
        tens = 10.0 ** np.arange(1, 10) if scale == "number" else ()
        coarse = max((each for each in tens if not (distinct % each).any()), default=0.0)
        self._least_gap = min(5 * coarse, float(np.ptp(distinct)) / 4)
        """Rounding to thousands would not hide a salary that is in whole thousands."""

    def near(self, targets: Floats, gaps: Floats) -> list[float]:
        """For each target, a round place within about its gap that is no row's own, if any is.

        All are nudged alike if they can be. One that stood out would tell of a row beside it.
        """
        places = np.array([*map(self._choices, targets.tolist(), gaps.tolist())])
        held = np.vectorize(self._n_rows, [float])(places)
        held[(places < self._distinct[0]) | (places > self._distinct[-1])] = np.nan
        is_safe = (held == 0) | (held >= FEWEST_ROWS)
        suits_all = (is_safe | np.isnan(held)).all(axis=0)
        is_nudge = np.arange(places.shape[1]) < len(_NUDGES)
        # The last choice is a fraction. For times it is a whole day or hour, which names nobody.
        last = held == 0 if self._scale == "number" else held >= 0
        rank = np.select([is_safe & suits_all, is_safe & is_nudge, held > 1, last], [4, 3, 2, 1])
        chosen = places[np.arange(len(places)), rank.argmax(axis=1)]
        return list(chosen[rank.any(axis=1)].tolist())

    def _choices(self, target: float, gap: float) -> Floats:
        """A round place of the column's own kind, then its nudges, then any fractions."""
        step = max(self._step(max(gap, self._least_gap)), self._unit)
        start = round(target / step) * step
        places = start + _NUDGES * max(step / 10 if self._scale == "number" else 0, self._unit)
        if self._scale == "number":
            fractions = (
                start + np.array([0.5, -0.5]) * max(step / 10, self._unit) if self._is_float else []
            )
            digits = 2 - int(np.floor(np.log10(step)))
            places = np.array(
                [round(each, digits) for each in np.append(places, fractions).tolist()]
            )
        return np.asarray(places)

    def cell(self, place: float) -> Any:
        """`place` as a value of the column's type."""
        example = self._example
        if self._scale == "number":
            if isinstance(example, Decimal):
                return Decimal(str(place))
            return place if self._is_float or place % 1 else int(place)
        since = np.timedelta64(round(place * 86_400_000), "ms")
        if self._scale == "duration":
            span = pd.Timedelta(since)
            return span if isinstance(example, pd.Timedelta) else span.to_pytimedelta()
        time = pd.Timestamp(np.datetime64(0, "ms") + since)
        if isinstance(example, pd.Period):
            return pd.Period(time, example.freq)
        if not isinstance(example, datetime.datetime | np.datetime64):
            return time.date()
        if zone := getattr(example, "tzinfo", None):  # the places of objects are in UTC
            clock = "UTC" if self._column.dtype == object else zone
            time = time.tz_localize(clock, True, "shift_forward").tz_convert(zone)
        return time if isinstance(example, pd.Timestamp) else time.to_pydatetime()

    def _step(self, gap: float) -> float:
        steps = _DAYS
        if self._scale == "number":
            steps = np.array([1, 5]) * 10.0 ** np.floor(np.log10(gap))
        return float(steps[steps <= gap].max(initial=steps[0]))

    def _n_rows(self, place: float) -> int:
        slack = abs(place) * self._eps
        low, high = np.searchsorted(
            self._distinct, [place - slack, np.nextafter(place + slack, np.inf)]
        )
        return int(self._counts[low:high].max(initial=0))

    def _are_multiples(self, values: Floats, unit: float) -> bool:
        with np.errstate(over="ignore", invalid="ignore"):
            times = values / unit
            return bool((np.abs(times - times.round()) <= self._eps * np.abs(times)).all())
