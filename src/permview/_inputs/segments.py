"""Cuts the rows into the segments that ``by=`` names."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from permview._adapters.data.columns import factorize, ordered_values
from permview._base.errors import some
from permview._base.finding import Finding, with_tip
from permview._base.privacy import FEWEST_ROWS
from permview._base.types import Floats, Indices
from permview._inputs.bands import band_names

MAX_SEGMENTS = 12
MIN_ROWS = 20
_FEW_VALUES = 10
"""A number with more values than this is cut into quartiles."""


@dataclass(frozen=True)
class Segments:
    labels: list[Any]
    codes: Indices
    """Each row's position in `labels`, or -1 if it is in no segment."""
    findings: tuple[Finding, ...] = ()

    def for_rows(self, rows: Indices) -> "Segments":
        return Segments(self.labels, self.codes[rows])


def read_segments(values: pd.Series) -> Segments:
    """Many-valued numbers become bands, and the smallest segments are gathered into one."""
    numbers = ordered_values(values, times=True)
    if numbers is not None and len(np.unique(numbers[~np.isnan(numbers)])) > _FEW_VALUES:
        codes, found = _bands(values, numbers)
    else:
        codes, found = factorize(values.infer_objects(), sort=True)
    labels = [each if isinstance(each, str | int | float) else str(each) for each in found]
    if (codes < 0).any():
        codes = np.where(codes < 0, len(labels), codes)
        labels.append(_unused("missing", labels))
    sizes, findings = np.bincount(codes), []
    small = sizes < MIN_ROWS
    if len(sizes) > MAX_SEGMENTS:
        small[np.argsort(-sizes, kind="stable")[MAX_SEGMENTS - 1 :]] = True
    if len(labels) < 2 or small.all():
        raise ValueError(
            f"by needs two or more segments, and one with at least {MIN_ROWS} rows. It has "
            f"{len(labels):,}, the largest with {sizes.max():,} rows."
        )
    if small.sum() > 1:
        named = [labels[at] for at in np.flatnonzero(small & (sizes >= FEWEST_ROWS))]
        n_rare = np.count_nonzero(small) - len(named)
        gathered = [some(named)] * bool(named)
        gathered += [f"{n_rare:,} with under {FEWEST_ROWS} rows"] * bool(n_rare)
        labels = [label for label, is_small in zip(labels, small, strict=True) if not is_small]
        codes = np.where(small, len(labels), np.cumsum(~small) - 1)[codes]
        labels.append(_unused("other", labels))
        findings.append(
            f"The smallest segments are gathered as {labels[-1]!r}: {' and '.join(gathered)}."
        )
    if (rare := np.bincount(codes) < FEWEST_ROWS).any():  # its label and score would be a row's
        labels = [labels[at] for at in np.flatnonzero(~rare)]
        codes = np.where(rare, -1, np.cumsum(~rare) - 1)[codes]
        findings.append(f"A segment with under {FEWEST_ROWS} rows is left out.")
    if tiny := [labels[at] for at in np.flatnonzero(np.bincount(codes[codes >= 0]) < MIN_ROWS)]:
        findings.append(f"Segment {some(tiny)} has under {MIN_ROWS} rows, so it says little.")
    message = with_tip(" ".join(findings), "Pass by= with your own labels to cut them another way.")
    return Segments(labels, codes, (Finding("small_segments", (), message),) * bool(findings))


def _bands(values: pd.Series, numbers: Floats) -> tuple[Indices, list[Any]]:
    """Quartiles."""
    known = np.flatnonzero(~np.isnan(numbers))
    order = known[np.argsort(numbers[known], kind="stable")]
    rising = numbers[order]
    cuts = np.unique(np.quantile(rising, [0.25, 0.5, 0.75], method="lower"))
    cuts = cuts[cuts < rising[-1]]
    if not len(cuts):  # most rows are at a cap, which then is a band of its own
        cuts = rising[rising < rising[-1]][-1:]
    names = band_names(values.iloc[order], rising, np.searchsorted(rising, cuts, side="right"))
    return np.where(np.isnan(numbers), -1, np.searchsorted(cuts, numbers)), names


def _unused(name: str, labels: list[Any]) -> str:
    return _unused(f"({name})", labels) if name in labels else name
