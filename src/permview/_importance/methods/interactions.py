"""Pairs of features that work together: the total interaction index."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from permview._adapters.data.features import Feature
from permview._base.types import Floats
from permview._importance.methods.base import Comparison, Method, Plan, Slice
from permview._inputs import Inputs
from permview._inputs.features import Features
from permview._inputs.options import Options, is_whole
from permview._metrics.base import BoundMetric
from permview._metrics.interaction import SquaredChange
from permview._metrics.outputs import ModelError
from permview._metrics.outputs.responses import Outputs

MAX_PAIRS = 5_000
SCREENING_REPEATS = 3


class Interactions(Method):
    """Measure how much each pair of features works together. It needs no y.

    A pair's strength is the share of the prediction's variance that needs both features at once.
    It is 0 where the model adds their effects, however they correlate; 1/3 for AND; 1 for XOR.
    The prediction is the model's margin if it has one, such as log odds or the log of a count.
    The result has an entry for each pair, and ``Result.groups`` gives its columns.

    Parameters
    ----------
    top : int, default 10
        Measure all pairs of this many features: those that move the prediction most.
    pairs : list of pairs, default None
        Measure these instead. A member is a column's name or position, or a group's name.

    Examples
    --------
    >>> import permview
    >>> X, _ = permview.datasets.make_gate("xor")
    >>> result = permview.importance(lambda X: X.a ^ X.b, X, method=permview.Interactions())
    >>> result.groups, float(result.importances_mean[0].round(1))
    ({'a × b': ['a', 'b']}, 1.0)
    """

    __module__ = "permview"  # pickles then name it by its public path
    _why_not_cv = "it describes one fitted model, and needs no held-out rows. Leave out cv"

    def __init__(self, top: int = 10, pairs: Iterable[Any] | None = None) -> None:
        if not (is_whole(top) and top >= 2):
            raise ValueError(f"Interactions: top must be a whole number from 2 up, not {top!r}.")
        self._top, self._pairs = top, None
        if pairs is not None:
            listed = np.asarray(pairs, dtype=object) if hasattr(pairs, "__array__") else pairs
            self._pairs = [_checked_pair(pair) for pair in listed]
            if not self._pairs:
                raise ValueError("Interactions: pairs is empty. Name a pair, or leave it out.")

    def __repr__(self) -> str:
        return f"Interactions({f'pairs={self._pairs!r}' if self._pairs else f'top={self._top}'})"

    def _metric(self, outputs: Outputs, options: Options) -> BoundMetric:
        for name in options.given().keys() & {
            "kind",
            *([] if options.names_no_metric else ["scoring"]),
        }:
            raise ValueError(f"Interactions measures the prediction itself. Leave out {name}.")
        try:
            return SquaredChange(outputs)
        except ModelError:
            raise
        except ValueError as error:
            raise ValueError(f"Interactions cannot be used here: {error}.") from error

    def _plan(self, inputs: Inputs) -> Plan:
        n = len(inputs.features)
        n_pairs = len(self._pairs or ()) or min(n, self._top) * (min(n, self._top) - 1) // 2
        if not 1 <= n_pairs <= MAX_PAIRS:
            raise ValueError(
                f"Interactions measures 1 to {MAX_PAIRS:,} pairs, and {min(n, self._top):,} "
                f"features make {n_pairs:,}."
            )
        if self._pairs:
            return _PairsPlan(inputs, [_positions(pair, inputs) for pair in self._pairs])
        if n > self._top:
            return _ScreeningPlan(inputs, self._top)
        return _PairsPlan(inputs, _all_pairs(list(range(n))))


class _PairsPlan(Plan):
    """A pair's change is ``f(both shuffled) - f(first) - f(second) + f(neither)``."""

    most_repeats = 30

    def __init__(self, inputs: Inputs, pairs: list[tuple[int, int]]) -> None:
        pairs = list(dict.fromkeys((min(pair), max(pair)) for pair in pairs))
        members = [(inputs.features[first], inputs.features[second]) for first, second in pairs]
        self._halves = [(first.columns, second.columns) for first, second in members]
        features = [
            Feature(f"{first.name} × {second.name}", inputs.features.union(pair))
            for pair, (first, second) in zip(pairs, members, strict=True)
        ]
        super().__init__(inputs.with_features(Features(features)))
        [metric] = inputs.scoring.metrics
        assert isinstance(metric, SquaredChange)
        self.description = replace(
            self.description,
            title="Interactions",
            action="that needs both features",
            caveat="Pairs are ranked, not judged: many models interact a little everywhere. "
            f"They are measured in the model's {metric.margin.scale}.",
            pairs=tuple((first.name, second.name) for first, second in members),
        )

    def comparisons(self, work: Slice) -> list[Comparison]:
        comparisons = []
        for key in work.keys:
            first, second = self._halves[key]
            comparisons += [
                Comparison(key, first, self.inputs.features[key].columns),
                Comparison(key, second, ()),
            ]
        return comparisons


class _ScreeningPlan(Plan):
    """First find the features that move the prediction most."""

    is_preliminary = True

    def __init__(self, inputs: Inputs, top: int) -> None:
        # With no method, the evaluator knows that each feature is shuffled alone.
        super().__init__(
            inputs.with_options(n_repeats=SCREENING_REPEATS, per_row=False, method=None)
        )
        self._top = top
        self.description = replace(
            self.description,
            title="Choosing features to pair",
            action="that each one moves, halved",
        )

    def next_options(self, means: Floats) -> dict[str, Any]:
        chosen = np.sort(np.argsort(-means, kind="stable")[: self._top]).tolist()
        names = [each.name for each in self.inputs.features]
        pairs = [(names[first], names[second]) for first, second in _all_pairs(chosen)]
        return {"method": Interactions(pairs=pairs)}


def _all_pairs(keys: list[int]) -> list[tuple[int, int]]:
    """In the order of a round-robin tournament: neighbours share no feature, so trees can do
    them in one pass."""
    places = combinations(range(len(keys)), 2)
    ordered = sorted(places, key=lambda pair: sum(pair) % len(keys))
    return [(keys[first], keys[second]) for first, second in ordered]


def _checked_pair(pair: Any) -> tuple[Any, Any]:
    members = [] if isinstance(pair, str) or not isinstance(pair, Iterable) else list(pair)
    if len(members) != 2:
        raise ValueError(f"Interactions: each of pairs must hold two features, not {pair!r}.")
    first, second = (each.item() if isinstance(each, np.generic) else each for each in members)
    return first, second


def _positions(pair: tuple[Any, Any], inputs: Inputs) -> tuple[int, int]:
    names, found = [each.name for each in inputs.features], []
    for member in pair:
        if member in names:
            found.append(names.index(member))
            continue
        columns = inputs.rows.header.find(member, "Interactions")
        found += [at for at, own in enumerate(inputs.features.columns) if columns[0] in own]
    if len(set(found)) != 2:
        raise ValueError(f"Interactions: {pair!r} are not two of the features that are measured.")
    return found[0], found[1]
