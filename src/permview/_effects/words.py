"""Curves in words and tables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from permview._effects.record import Curve, Curves, Grid, Surface
from permview._view.labels import listed, printable
from permview._view.numbers import column_format, count

TITLE = "Partial dependence"
MOST_BANDS = 3
"""With more lines, bands would hide each other."""


def axis_title(curves: Curves) -> str:
    """As in ``Mean probability of class 1``."""
    one, quantity = curves.outputs[0] if len(curves.outputs) == 1 else None, curves.quantity
    which = "each class" if len(curves.outputs) > 1 else f"class {one}"
    if quantity == "share":
        return f"Share of rows predicted as {which}"
    if quantity == "prediction" or curves.outputs in ((None,), ()):
        return f"Mean {quantity}{'' if one is None else f' for target {one}'}"
    return f"Mean {quantity} of {which}"


def summary(curves: Curves) -> str:
    """As in ``mean prediction over 500 rows``."""
    title = axis_title(curves)
    folds = f" in {count(curves.n_folds, 'fold')}" if curves.n_folds else ""
    status = f" ({curves.status})" if curves.status != "done" else ""
    return f"{title[0].lower()}{title[1:]}, over {count(curves.n_rows, 'row')}{folds}{status}"


def legend(curves: Curves, has_ties: bool) -> list[str]:
    """What the marks mean."""
    band = (
        "Shading: the middle 80% of the rows' own curves, moved to the same average. "
        "It is wide where the effect depends on other features."
    )
    ties = (
        "Tied columns, such as a ratio, move with it. On the dashed line or the rings they are "
        "held fixed, which makes rows that never occur."
    )
    return [
        "Each point sets the feature to that value in every row.",
        *([ties] if has_ties else []),
        *([band] if len(curves.outputs) <= MOST_BANDS else []),
        "Grey bars: where the data lie.",
    ]


def value_labels(grid: Grid) -> list[str]:
    known = [value for value in grid.values if value is not None]
    if grid.scale == "date":
        is_daily = all(value[11:19] == "00:00:00" for value in known)
        texts = [value[: 10 if is_daily else 19].replace("T", " ") for value in known]
    elif grid.scale == "duration":
        texts = [str(pd.Timedelta(value)).removesuffix(" 00:00:00") for value in known]
    elif grid.scale == "number":
        texts = short_numbers(known)
    else:
        texts = list(map(str, known))
    return texts + ["missing"] * (len(grid.values) - len(known))


def short_numbers(values: list[float]) -> list[str]:
    """With four figures, or as many more as tell them apart."""
    for digits in range(4, 18):
        rounded = [float(f"{value:.{digits}g}") + 0.0 for value in values]
        if len(set(rounded)) == len(set(values)):
            break
    pattern = ",.15g" if max(map(abs, values), default=0) >= 10_000 else ".15g"  # not for years
    return [format(value, pattern) for value in rounded]


def by_reach(curves: Curves) -> list[Curve]:
    return sorted(curves.curves, key=lambda curve: -curve.reach)


def extremes(curves: Curves) -> pd.DataFrame:
    """Each curve's lowest and highest point, in the output that moves most."""
    ordered, rows = by_reach(curves), []
    text = column_format([float(np.abs(curve.first.mean).max()) for curve in ordered], decimals=3)
    for curve in ordered:
        line = int(np.ptp(curve.first.mean, axis=0).argmax())
        mean, labels = curve.first.mean[:, line], value_labels(curve.grid)
        row = {"Feature": curve.feature, "Output": str(curves.outputs[line])}
        for name, at in {"Lowest": mean.argmin(), "Highest": mean.argmax()}.items():
            row |= {name: text(mean[at]), f"{name} at": labels[at] if curve.reach else ""}
        if any(each.tied for each in ordered):
            row["Moved with it"] = listed(curve.tied, 3)
        rows.append(row)
    return _table(curves, rows)


def direction(curve: Curve) -> str:
    """Of the first output, as in ``rises with this feature``."""
    steps = np.diff(curve.first.mean[: len(curve.grid.places), 0])
    up, down = steps.clip(min=0).sum(), -steps.clip(max=0).sum()
    if min(up, down) > max(up, down) / 3:
        return "both rises and falls as this feature grows"
    return f"{'rises' if up > down else 'falls'} as this feature grows"


def description(curves: Curves, curve: Curve) -> str:
    """One curve for a screen reader."""
    return _spoken(extremes(replace(curves, curves=(curve,))))


def surface_title(curves: Curves, surface: Surface) -> str:
    """As in ``Mean prediction by age and income``."""
    title = axis_title(replace(curves, outputs=(curves.outputs[surface.liveliest],)))
    return printable(f"{title} by {' and '.join(surface.features)}")


def surface_extremes(curves: Curves, surfaces: Sequence[Surface]) -> pd.DataFrame:
    """Each surface's lowest and highest point, in the output that moves most."""
    text, rows = column_format([np.abs(each.mean).max() for each in surfaces], decimals=3), []
    for surface in surfaces:
        line, (across, up) = surface.liveliest, map(value_labels, surface.grids)
        mean = surface.mean[..., line]
        row = {"Pair": " × ".join(surface.features), "Output": str(curves.outputs[line])}
        for name, at in {"Lowest": mean.argmin(), "Highest": mean.argmax()}.items():
            i, j = divmod(int(at), len(up))
            place = f"{across[i]} × {up[j]}" if np.ptp(mean) else ""
            row |= {name: text(mean[i, j]), f"{name} at": place}
        rows.append(row)
    return _table(curves, rows)


def surface_description(curves: Curves, surface: Surface) -> str:
    return _spoken(surface_extremes(curves, [surface]))


def _table(curves: Curves, rows: list[dict[str, str]]) -> pd.DataFrame:
    frame = pd.DataFrame(rows)
    return frame if len(curves.outputs) > 1 or not rows else frame.drop(columns="Output")


def _spoken(table: pd.DataFrame) -> str:
    return ". ".join(f"{name}: {text}" for name, text in table.iloc[0].items() if text)
