"""The plain data behind a `Selection`, and the rule that marks a size."""

import math
from collections.abc import Hashable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import pandas as pd

from permview._base.errors import check_format
from permview._base.finding import Finding
from permview._base.provenance import Provenance
from permview._base.types import Interval, Status
from permview._inputs.pruning import Schema

FORMAT = 2
"""Raised once in a release that changes a field. `load` reads every earlier format."""


@dataclass(frozen=True)
class Size:
    """One point of the curve. Scores are in the scorer's own sign, so higher is better."""

    kept: tuple[int, ...]
    """Positions in `SelectionRecord.names`."""
    score: float
    low: float
    high: float
    se: float
    difference: float
    """From the best size's score, on the same rows."""
    difference_low: float
    difference_high: float
    is_safe: bool = True
    """Whether it has most of the importance, or is shown to score about as well as all features."""


@dataclass(frozen=True)
class SelectionRecord:
    """Everything that a selection has found so far."""

    names: tuple[str, ...]
    """One unique label per feature."""
    members: tuple[tuple[int, ...], ...]
    """The positions of each feature's columns."""
    columns: tuple[Hashable, ...]
    """What picks each column out of X."""
    planned: tuple[int, ...]
    """The number of features at each step, largest first."""
    metric: str
    is_loss: bool
    n_rows: int
    n_folds: int
    n_clusters: int
    confidence: float
    tolerance: float | None
    interval: Interval = "rows"
    sizes: tuple[Size, ...] = ()
    """Those measured so far, largest first."""
    status: Status = "running"
    findings: tuple[Finding, ...] = ()
    picked: int | None = None
    """The number of features that the user chose in place of the marked one."""
    allowed_loss: float = math.inf
    """Without a tolerance, the most that the marked size may be below the best."""
    schema: Schema = ()
    """The columns as the model gets them, for `Selection.prune`."""
    column_arguments: dict[str, list[Any]] = field(default_factory=dict)
    """What ``fit_params`` said of the columns, such as ``cat_features``."""
    provenance: Provenance = ()
    assumed: str = ""
    """A sentence on the dependence between rows that was found, and allowed for."""

    @property
    def best(self) -> Size | None:
        return max(self.sizes[::-1], key=lambda size: size.score, default=None)

    @property
    def marked(self) -> Size | None:
        """The smallest set that scores about as well as the best."""
        sizes = [size for size in self.sizes[::-1] if size.is_safe or self.tolerance is not None]
        best = max(sizes, key=lambda size: size.score, default=None)
        return next((size for size in sizes if best and self.is_close(size, best)), None)

    @property
    def chosen(self) -> Size | None:
        return next((size for size in self.sizes if len(size.kept) == self.picked), self.marked)

    @property
    def kept(self) -> tuple[int, ...]:
        """The chosen features. Until a size is measured, nothing can go."""
        return self.chosen.kept if self.chosen else tuple(range(len(self.names)))

    def is_close(self, size: Size, best: Size) -> bool:
        """Within the tolerance, or else within noise and `allowed_loss`, and not clearly worse."""
        gap = best.score - size.score - 1e-12 * abs(best.score)
        if self.tolerance is not None:
            return gap <= self.tolerance
        is_small = gap <= best.se and gap <= self.allowed_loss
        return gap <= 0 or (is_small and size.difference_high >= 0)

    def positions(self, kept: tuple[int, ...]) -> list[int]:
        """Those of the features' columns, in X's order."""
        return sorted(column for at in kept for column in self.members[at])

    def dropped(self, step: int) -> list[str]:
        """The features that went on the way from the step before."""
        gone = set(self.sizes[max(step - 1, 0)].kept) - set(self.sizes[step].kept)
        return [self.names[at] for at in sorted(gone)]

    def frame(self) -> pd.DataFrame:
        sizes, chosen = self.sizes, self.chosen

        def numbers(*fields: str) -> dict[str, Any]:
            return {name: [getattr(size, name) for size in sizes] for name in fields}

        return pd.DataFrame(
            {
                "n_features": [len(size.kept) for size in sizes],
                **numbers("score", "low", "high"),
                "dropped": [self.dropped(step) for step in range(len(sizes))],
                **numbers("difference", "difference_low", "difference_high"),
                "chosen": [size is chosen for size in sizes],
                "features": [[self.columns[at] for at in self.positions(s.kept)] for s in sizes],
            }
        )

    def dump(self) -> dict[str, Any]:
        """Built-in types only, so that private classes can move."""
        return {"format": FORMAT, "pruning": asdict(self)}

    @classmethod
    def load(cls, state: dict[str, Any]) -> Self:
        check_format("Selection", state["format"], FORMAT)
        flat = cls(**state["pruning"])
        if state["format"] == 1:  # the defaults of the later fields mark the same size as it did
            names = (name if isinstance(name, str) else None for name in flat.columns)
            flat = replace(flat, schema=tuple((name, "") for name in names))
        return replace(
            flat,
            sizes=tuple(Size(**each) for each in state["pruning"]["sizes"]),
            findings=tuple(Finding(**each) for each in state["pruning"]["findings"]),
        )
