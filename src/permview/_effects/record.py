"""The plain data behind `Effects`, and its pickled form. It holds no rows of X."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from permview._base.errors import check_format
from permview._base.finding import Finding
from permview._base.provenance import Provenance
from permview._base.types import Floats, Status

FORMAT = 2
"""Raised once in a release that changes a field. `load` reads every earlier format."""

Scale = Literal["number", "date", "duration", "category"]
Quantity = Literal["prediction", "probability", "decision value", "share"]


@dataclass(frozen=True)
class Grid:
    """The values that a feature is set to."""

    scale: Scale
    values: tuple[Any, ...]
    """Dates and durations are in ISO 8601. A last None stands for a missing value."""
    places: Floats
    """Each value but the missing one as a number: days for a duration, or days since 1970."""
    shares: Floats
    """The share of the rows that have each value, or are nearest to it."""
    histogram: Floats
    """Rows in equal bins from the first place to the last. Empty if no value was skipped."""
    left_out: int = 0
    """The number of categories that are too rare to show."""


@dataclass(frozen=True)
class Curve:
    """One feature's partial dependence. Arrays are grid values x outputs."""

    feature: str
    grid: Grid
    mean: Floats
    low: Floats
    high: Floats
    """With `low`, the middle 80% of the rows' own curves, each moved to the same average."""
    partner: str = ""
    """A tied column that could not be moved, so that the curve rests on unrealistic rows."""
    together: "Curve | None" = None
    """The curve on which the `tied` columns move with the feature."""
    tied: tuple[str, ...] = ()
    error: float = 0.0
    """The standard error, over the rows, of the first output's highest point less its lowest."""

    @property
    def first(self) -> "Curve":
        """The one that is drawn first, and that words describe."""
        return self.together or self

    @property
    def reach(self) -> float:
        """How far the first curve moves, in the output where it moves most."""
        return float(np.ptp(self.first.mean, axis=0).max())


@dataclass(frozen=True)
class Segment:
    """The curves over some of the rows, on the same grids as those over all."""

    label: Any
    n_rows: int
    curves: tuple[Curve, ...]


@dataclass(frozen=True)
class Surface:
    """The partial dependence of two features at once."""

    key: tuple[Any, ...]
    """What the user called them."""
    features: tuple[str, str]
    grids: tuple[Grid, Grid]
    mean: Floats
    """The first grid's values x the second's x outputs."""
    tied: tuple[str, ...] = ()
    """The other columns that are tied to either. They are held fixed."""

    @property
    def liveliest(self) -> int:
        """The output that moves most."""
        return int(np.ptp(self.mean, axis=(0, 1)).argmax())

    def frame(self, outputs: tuple[Any, ...]) -> pd.DataFrame:
        """A row for each two values. With several outputs, for each output as well."""
        rows = [
            (first, second, output, self.mean[i, j, line])
            for line, output in enumerate(outputs)
            for i, first in enumerate(_values(self.grids[0]))
            for j, second in enumerate(_values(self.grids[1]))
        ]
        own = ["output", "prediction"]
        names = [f"{name} (feature)" if name in own else name for name in self.features]
        frame = pd.DataFrame(rows, columns=names + own)
        return frame if len(outputs) > 1 else frame.drop(columns="output")


@dataclass(frozen=True)
class Curves:
    curves: tuple[Curve, ...]
    quantity: Quantity
    outputs: tuple[Any, ...]
    """The class or output behind each line. None if the model gives just one number."""
    n_rows: int
    n_folds: int
    status: Status
    engine: str
    findings: tuple[Finding, ...]
    surfaces: tuple[Surface, ...] = ()
    segments: tuple[Segment, ...] = ()
    by: str = ""
    """The column that the segments are of, if it was named."""
    provenance: Provenance = ()

    def frame(self) -> pd.DataFrame:
        """A row per feature, output and grid value."""
        rows = [
            (
                curve.feature,
                value,
                output,
                *(each[at, line] for each in arrays),
                share,
                curve.together.mean[at, line] if curve.together else np.nan,
            )
            for curve in self.curves
            for arrays, values in [((curve.mean, curve.low, curve.high), _values(curve.grid))]
            for line, output in enumerate(self.outputs)
            for at, (value, share) in enumerate(zip(values, curve.grid.shares, strict=True))
        ]
        names = ["feature", "value", "output", "prediction", "low", "high", "share", "together"]
        return pd.DataFrame(rows, columns=names)

    def frame_with_segments(self) -> pd.DataFrame:
        parts = [
            (None, self.frame()),
            *((own.label, self.of(own).frame()) for own in self.segments),
        ]
        whole = pd.concat([frame for _, frame in parts], ignore_index=True)
        labels = pd.Series([label for label, _ in parts], dtype=object)
        whole.insert(0, "segment", labels.repeat(len(parts[0][1])).reset_index(drop=True))
        return whole

    def of(self, segment: Segment) -> "Curves":
        return replace(self, curves=segment.curves, n_rows=segment.n_rows, surfaces=(), segments=())


def _values(grid: Grid) -> list[Any]:
    read = {"date": pd.Timestamp, "duration": pd.Timedelta}.get(grid.scale, lambda value: value)
    return [np.nan if value is None else read(value) for value in grid.values]


def dump(curves: Curves) -> dict[str, Any]:
    return {"format": FORMAT, "curves": asdict(curves)}


def load(state: dict[str, Any]) -> Curves:
    check_format("Effects", state["format"], FORMAT)
    fields = state["curves"]
    nested = {
        "curves": tuple(map(_curve, fields["curves"])),
        "segments": tuple(
            Segment(**each | {"curves": tuple(map(_curve, each["curves"]))})
            for each in fields.get("segments", ())
        ),
        "surfaces": tuple(
            Surface(**each | {"grids": tuple(Grid(**grid) for grid in each["grids"])})
            for each in fields.get("surfaces", ())
        ),
        "findings": tuple(Finding(**each) for each in fields["findings"]),
    }
    return Curves(**fields | nested)


def _curve(fields: dict[str, Any]) -> Curve:
    together = fields.get("together")
    nested: dict[str, Any] = {
        "grid": Grid(**fields["grid"]),
        "together": together and _curve(together),
    }
    return Curve(**fields | nested)
