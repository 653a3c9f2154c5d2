"""The snapshot that every entry point gives back."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from permview._intervals import verdicts
from permview._messages import nearest
from permview._record import Estimates, Finding, Record
from permview._stored import dump, load
from permview._types import Floats, Status

if TYPE_CHECKING:
    import altair as alt

_ARRAYS = ("importances_mean", "importances_std", "importances")


class Result:
    """Importances with their uncertainty: immutable, picklable, and free of the model and X.

    The arrays are in column order and describe the first metric; ``result["roc_auc"]`` gives
    another. Positive always means that the model needs the feature.
    """

    __module__ = "permview"  # pickles then name it by its public path
    __slots__ = ("_record",)

    def __init__(self, record: Record) -> None:
        self._record = record

    @property
    def importances(self) -> Floats:
        """Features x rounds. Features that stopped early are padded with NaN."""
        return self._record.estimates[0].importances.copy()

    @property
    def importances_mean(self) -> Floats:
        """The mean over rounds."""
        return _mean(self._record.estimates[0].importances)

    @property
    def importances_std(self) -> Floats:
        """The standard deviation over rounds. It leaves out the choice of test rows."""
        return _std(self._record.estimates[0].importances)

    @property
    def feature_names(self) -> list[str]:
        """One label per column or group."""
        return list(self._record.names)

    @property
    def groups(self) -> dict[str, list[str]]:
        """The columns of each feature that is a group, in the form that ``groups=`` takes."""
        pairs = zip(self._record.names, self._record.members, strict=True)
        return {name: list(members) for name, members in pairs if members != (name,)}

    @property
    def metric(self) -> str:
        """The first metric's name."""
        return self._record.estimates[0].metric

    @property
    def baseline(self) -> float:
        """The first metric with nothing shuffled."""
        return self._record.estimates[0].baseline

    @property
    def status(self) -> Status:
        """``running``, ``paused``, ``done``, ``partial`` or ``failed``."""
        return self._record.status

    @property
    def engine(self) -> str:
        """Which evaluator ran, and why."""
        return self._record.engine

    @property
    def findings(self) -> list[Finding]:
        """Plain-language diagnostics, each with a ``kind``, ``features`` and ``message``."""
        found = (*self._record.findings, *self._record.estimates[0].findings)
        return sorted(found, key=lambda finding: finding.kind == "warning")

    @property
    def folds(self) -> list["Result"]:
        """Each fold's own result, if this one was cross-validated."""
        return [Result(fold) for fold in self._record.folds]

    @property
    def per_row(self) -> pd.DataFrame | None:
        """Rows x features, with X's index, if the run had ``per_row=True``."""
        values, index = self._record.estimates[0].per_row, self._record.index
        if values is None:
            return None
        return pd.DataFrame(values.T.copy(), copy.deepcopy(index), self.feature_names)

    def keys(self) -> list[str]:
        """As in scikit-learn: the metrics if ``scoring`` listed them, and else the three arrays."""
        record = self._record
        return [each.metric for each in record.estimates] if record.by_metric else list(_ARRAYS)

    def items(self) -> list[tuple[str, Any]]:
        """Each of `keys` with its value."""
        return [(key, self[key]) for key in self]

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __getitem__(self, metric: str) -> Any:
        """The result of one metric, or an array such as ``"importances_mean"``."""
        estimates = {each.metric: each for each in self._record.estimates}
        if metric in _ARRAYS and metric not in estimates:
            return getattr(self, metric)
        if metric not in estimates:
            raise KeyError(f"No metric {metric!r} was measured. {nearest(metric, estimates)}")
        folds = tuple(fold[metric]._record for fold in self.folds)
        chosen = (estimates[metric],)
        return Result(replace(self._record, estimates=chosen, folds=folds, by_metric=False))

    def to_frame(self) -> pd.DataFrame:
        """A row per feature and metric, best first (or in the order a stepwise method took)."""
        frames = [self._frame(estimates) for estimates in self._record.estimates]
        return frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)

    def chart(self, *, top: int = 20) -> "alt.TopLevelMixin":
        """The widget's picture as an ordinary Altair chart, with its data inline."""
        from permview._charts import chart

        return chart(self, top)

    def __repr__(self) -> str:
        from permview._display import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from permview._display import as_html

        return as_html(self)

    def __getstate__(self) -> dict[str, Any]:
        return dump(self._record)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._record = load(state)

    def _frame(self, estimates: Estimates) -> pd.DataFrame:
        record = self._record
        mean = _mean(estimates.importances)
        effect = mean - (record.kind == "ratio")
        if record.status in ("running", "paused"):  # looking after each round triples false alarms
            effect = np.full_like(effect, np.nan)
        weights = record.weights.values
        columns = {
            "feature": np.array(record.names, dtype=object),
            "metric": np.full(len(mean), estimates.metric, dtype=object),
            "importance": mean,
            "low": estimates.low,
            "high": estimates.high,
            "interval": np.full(len(mean), estimates.interval, dtype=object),
            "std": _std(estimates.importances),
            "repeats": np.count_nonzero(~np.isnan(estimates.importances), axis=1),
            "p_value": estimates.p_value,
            "verdict": verdicts(effect, estimates.p_value, estimates.changed, record.confidence),
            "rank": np.empty(len(mean), dtype=int),
            "weight": np.full(len(mean), np.nan) if weights is None else weights,
        }
        order = self._order(mean)
        columns["rank"][order] = np.arange(1, len(mean) + 1)
        return pd.DataFrame({name: values[order] for name, values in columns.items()})

    def _order(self, mean: Floats) -> list[int]:
        taken = list(self._record.order)
        rest = np.argsort(-mean, kind="stable")
        left: list[int] = rest[~np.isin(rest, taken)].tolist()
        # Backward selection takes the worst first, and the table puts the best on top.
        return left + taken[::-1] if self._record.method == "backward" else taken + left


def _mean(rounds: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(rounds, axis=1) / np.count_nonzero(~np.isnan(rounds), axis=1))


def _std(rounds: Floats) -> Floats:
    return np.sqrt(_mean((rounds - _mean(rounds)[:, None]) ** 2))
