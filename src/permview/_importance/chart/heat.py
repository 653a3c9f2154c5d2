"""A result of pairs as the cells of a heat map."""

import math
from collections.abc import Collection
from itertools import product

from permview._importance.chart.data import Cell
from permview._importance.record import Record
from permview._view.labels import printable
from permview._view.numbers import number

_MOST_FEATURES = 20


def heat_map(record: Record, selected: Collection[str]) -> list[Cell]:
    """Every feature against every other. With many, those of the strongest pairs."""
    pairs, estimates = record.method.pairs, record.first
    if len(pairs) < 3:
        return []
    means = dict(zip(pairs, estimates.mean.tolist(), strict=True))
    measured = {pair: mean for pair, mean in means.items() if not math.isnan(mean)}
    by_strength = [*sorted(measured, key=measured.__getitem__, reverse=True), *pairs]
    kept = list(dict.fromkeys(name for pair in by_strength for name in pair))[:_MOST_FEATURES]
    # While it runs, the order must not jump about.
    names = sorted(kept) if record.status == "running" else kept
    rows = dict(zip(pairs, record.names, strict=True))
    largest, cells = max(measured.values(), default=0) or 1, list[Cell]()
    for (row, first), (column, second) in product(enumerate(names), repeat=2):
        mean = measured.get((first, second), measured.get((second, first)))
        name = rows.get((first, second), rows.get((second, first)))
        title = name or f"{first} × {second}"
        text = "not measured" if mean is None else number(mean)
        cells.append(
            {
                "row": row,
                "column": column,
                "shade": None if mean is None else (mean / largest) ** 0.7,
                "label": f"{row + 1}. {printable(first)}" if row == column else "",
                "name": name,
                "selected": name in selected,
                "tip": {"title": first} if row == column else {"title": title, "Strength": text},
            }
        )
    return cells
