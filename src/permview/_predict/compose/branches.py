"""A step's branches, and what each makes of which columns, whatever is inside them.

A branch that does not see a shuffled column keeps its output, so it need not run again. An imputer
that mixes columns does so only in rows with a gap.
"""

import copy
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from permview._adapters.data import Swap, Table, as_array
from permview._adapters.models.origins import Origins, branch_inputs, trace
from permview._adapters.models.wrappers import chain, class_name, known_name
from permview._base.types import Array, Columns, Indices
from permview._predict.base import Request, Unsupported
from permview._predict.compose.pipeline import by_column, run_steps, transform, transform_all

_BRANCHES = {
    "sklearn.ColumnTransformer": "transformers_",
    "sklearn.FeatureUnion": "transformer_list",
}
_IMPUTERS = ("sklearn.IterativeImputer", "sklearn.KNNImputer")


class Gaps(NamedTuple):
    """Where an imputer's input is missing."""

    origins: Origins
    is_missing: Array
    """Rows x its columns."""

    def after(self, request: Request) -> Array | bool:
        """Repeats x rows: whether the imputer sees the shuffle, in a row that then has a gap."""
        shuffled = np.array([not each.isdisjoint(request.columns) for each in self.origins])
        if not shuffled.any():
            return False
        own, given = (np.asarray(self.is_missing[:, at].any(1)) for at in (~shuffled, shuffled))
        return np.asarray(own[request.recipients] | given[request.donors])


class Branch(NamedTuple):
    output: Table | None
    """For X. None for a branch that is only a name, such as "drop", or that has no columns."""
    origins: Origins
    """Of its outputs, in rows without `gaps`."""
    gaps: Sequence[Gaps] = ()

    @property
    def seen(self) -> frozenset[int]:
        return frozenset().union(*self.origins, *(at for gaps in self.gaps for at in gaps.origins))


def has_branches(step: Any) -> bool:
    return known_name(step, [*_BRANCHES, *_IMPUTERS]) is not None


class Branched(Table):
    """X, as a table whose `take` gives what the step makes of those rows."""

    def __init__(self, step: Any, X: Table) -> None:
        self._step, self._X, self.n_rows, self.width = step, X, X.n_rows, X.width
        parts, inputs = _parts(step, X.width)
        self.branches = [
            Branch(None, [frozenset([at]) for at in positions] if part == "passthrough" else [])
            for part, positions in zip(parts, inputs, strict=True)
        ]

        def follow(number: int, given: Any) -> Any:
            output, self.branches[number] = _follow(parts[number], given, inputs[number])
            return output

        self.own = transform_all([_with_stand_ins(step, follow)], X)
        """What the step makes of X."""
        self.origins = [each for branch in self.branches for each in branch.origins]
        if (self.own.n_rows, self.own.width) != (X.n_rows, len(self.origins)):
            raise Unsupported("the pipeline's outputs could not be traced to its inputs")
        self._parts, self._seen = parts, [branch.seen for branch in self.branches]
        self.row_bytes = max(X.row_bytes, self.own.row_bytes)

    def seeing(self, columns: Columns) -> tuple[int, ...]:
        """The branches that must run again."""
        return tuple(at for at, seen in enumerate(self._seen) if not seen.isdisjoint(columns))

    def take(self, rows: Indices, swaps: Sequence[Swap] = ()) -> Any:
        running = self.seeing(tuple(column for swap in swaps for column in swap.columns))

        def run(number: int, given: Any) -> Any:
            output = self.branches[number].output
            new = (
                output.take(rows)
                if output and number not in running
                else self._parts[number].transform(given)
            )
            # The step joins frames by their index, which a kept one may not share.
            return new.reset_index(drop=True) if isinstance(new, pd.DataFrame) else new

        return _with_stand_ins(self._step, run).transform(self._X.take(rows, swaps))

    def column(self, position: int) -> pd.Series:
        return self._X.column(position)

    def codes(self, columns: Columns) -> Indices:
        return self._X.codes(columns)


def _parts(step: Any, width: int) -> tuple[list[Any], list[list[int]]]:
    """The branches, and the columns that each is given. An imputer is its own only branch."""
    attribute = _BRANCHES.get(class_name(type(step)))
    parts = [each[1] for each in getattr(step, attribute)] if attribute else [step]
    if attribute == "transformers_":
        return parts, list(branch_inputs(step, width))
    return parts, [list(range(width))] * len(parts)


def _follow(part: Any, X: Any, positions: list[int]) -> tuple[Any, Branch]:
    """Run a branch, and trace its outputs for as long as its steps are known."""
    origins, gaps, steps = [frozenset([at]) for at in positions], [], chain(part)
    while steps:
        try:
            if known_name(steps[0], _IMPUTERS) and pd.isna(steps[0].missing_values):
                new = trace(steps[:1], origins)
                if any(len(each) > 1 for each in new):
                    break
                gaps.append(Gaps(origins, np.asarray(pd.isna(as_array(X)))))
                origins = new
            else:
                origins = [origins[at] for at in by_column(steps[0], len(origins))]
        except Unsupported:
            break
        X = run_steps([steps.pop(0)], X)
    output = transform(steps, X)
    if steps:
        origins = [frozenset().union(*origins)] * output.width
    return output.take(np.arange(output.n_rows)), Branch(output, origins, gaps)


def _with_stand_ins(step: Any, run: Callable[[int, Any], Any]) -> Any:
    """A copy of the step that runs its own code, and gets each branch's output from `run`."""
    if (attribute := _BRANCHES.get(class_name(type(step)))) is None:
        return _StandIn(step, 0, run)
    twin, parts = copy.copy(step), []
    for number, (name, part, *columns) in enumerate(getattr(step, attribute)):
        parts.append(
            (name, part if isinstance(part, str) else _StandIn(part, number, run), *columns)
        )
    setattr(twin, attribute, parts)
    twin.n_jobs = None
    return twin


class _StandIn:
    def __init__(self, part: Any, number: int, run: Callable[[int, Any], Any]) -> None:
        self._part, self._number, self._run = part, number, run

    def transform(self, X: Any) -> Any:
        return self._run(self._number, X)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._part, name)
