"""The plain data behind a `Result`. It holds neither the model nor rows of X."""

from dataclasses import dataclass, field, replace
from itertools import chain, compress
from typing import Any

import numpy as np
import pandas as pd

from permview._base.finding import Finding
from permview._base.provenance import Provenance
from permview._base.types import Array, Description, Floats, Interval, Kind, Sense, Status, Weights
from permview._importance.verdicts import NEGLIGIBLE, holm, judge
from permview._stats.contributions import Contributions


@dataclass(frozen=True)
class Subject:
    """What a score is a score of. The texts are fingerprints, too short to give values back."""

    metric: str
    """Of its function and arguments."""
    y: str
    weights: str
    y_order: str
    """Of y's ranks, which a logarithm or another unit leaves as they are."""
    column_orders: tuple[str, ...]
    """Of the ranks in X's first columns. They tell the same rows, whatever y is."""
    y_size: tuple[float, float] | None
    """The mean of an amount, and its mean distance from that."""


@dataclass(frozen=True)
class Estimates:
    """One metric's numbers. Arrays run over the features, and hold NaN for "not yet"."""

    metric: str
    """The label, which the user may have chosen. Nothing is concluded from it."""
    scorer: str
    """scikit-learn's name for the metric, if it is one of that library's."""
    sense: Sense
    baseline: float
    """In the scorer's own sign."""
    interval: Interval
    importances: Floats
    """Features x repeats, padded with NaN."""
    low: Floats
    high: Floats
    se: Floats
    df: Floats
    p_value: Floats
    """Not adjusted for the number of features. NaN where no verdict can be given."""
    changed: Array
    """Whether a shuffle ever changed a row's loss."""
    row_wise: bool = False
    """Whether `df` counts the rows that carry the effect, rather than blocks or repeats."""
    per_row: Floats | None = None
    """Features x rows."""
    findings: tuple[Finding, ...] = ()
    """About these numbers, most pressing first."""
    score_parts: Contributions | None = None
    """What each set of several rows or clusters adds to the baseline's error."""
    fingerprint: str = ""
    """Of y, the weights, the clusters and the folds. If two match, their parts can be paired."""
    subject: Subject | None = None
    """None in a result from format 1 or 2."""
    scales: tuple[tuple[float, float], ...] = ()
    """In a segment: factors that may turn an importance into an effect, and their errors."""
    assumed: str = ""
    """A sentence on the dependence between rows that the intervals allow for unasked."""

    @classmethod
    def pending(cls, metric: str, n_features: int) -> "Estimates":
        """Before there is a model to measure."""
        blank, none = np.full(n_features, np.nan), np.empty((n_features, 0))
        unchanged = np.zeros(n_features, dtype=bool)
        sense: Sense = "loss" if metric.startswith("neg_") else "score"
        return cls(
            metric, "", sense, np.nan, "rows", none, blank, blank, blank, blank, blank, unchanged
        )

    @property
    def mean(self) -> Floats:
        return mean_of_repeats(self.importances)

    @property
    def std(self) -> Floats:
        return np.sqrt(mean_of_repeats((self.importances - self.mean[:, None]) ** 2))

    @property
    def repeats(self) -> Array:
        return np.asarray(np.count_nonzero(~np.isnan(self.importances), axis=1))


@dataclass(frozen=True)
class Record:
    """Everything that a run has found so far."""

    names: tuple[str, ...]
    """One unique label per feature."""
    members: tuple[tuple[str, ...], ...]
    """The labels of each feature's columns."""
    estimates: tuple[Estimates, ...]
    status: Status
    engine: str
    n_rows: int
    kind: Kind = "difference"
    confidence: float = 0.95
    method: Description = field(default_factory=Description)
    order: tuple[int, ...] = ()
    """The features in the order a stepwise method took them."""
    weights: Weights = field(default_factory=Weights)
    findings: tuple[Finding, ...] = ()
    """About the run, whatever the metric."""
    folds: tuple["Record", ...] = ()
    segments: tuple[tuple[Any, "Record"], ...] = ()
    """With ``by``, each segment's label and record."""
    n_clusters: int = 0
    """0 if rows count singly."""
    by_metric: bool = False
    """Whether ``scoring`` named several metrics, so that they are the result's keys."""
    index: pd.Index | None = None
    """X's row labels, kept only beside per-row values."""
    target: str = ""
    """The class or output that was measured, if the user chose one."""
    by: str = ""
    """The name of the column behind the `segments`, if it has one."""
    own_score: tuple[str, float] | None = None
    """The name and value of the model's own ``score``, if the default metric is another.

    Folds and segments have none.
    """
    provenance: Provenance = ()
    negligible: float = NEGLIGIBLE
    """A share of the longest bar. It is 0 in results from before there was such a verdict."""
    sets: "Record | None" = None
    """The sets of related features that were shuffled as one. Their `members` are features."""
    error_shares: tuple[float, ...] = ()
    """Of each set: its share of the error rate. Features share it by Holm's method instead."""
    are_twins: tuple[bool, ...] = ()
    """Of each set: whether its members say nearly the same, or are dummies of one category."""

    @property
    def first(self) -> Estimates:
        """Those of the first metric, which is the one on view."""
        return self.estimates[0]

    @property
    def metrics(self) -> list[str]:
        return [each.metric for each in self.estimates]

    @property
    def neutral(self) -> float:
        """The importance of a feature that makes no difference."""
        return float(self.kind == "ratio")

    @property
    def groups(self) -> dict[str, list[str]]:
        pairs = zip(self.names, self.members, strict=True)
        return {name: list(members) for name, members in pairs if members != (name,)}

    @property
    def all_findings(self) -> list[Finding]:
        """About the run and the first metric, most pressing first."""
        found = (*self.findings, *self.first.findings)
        return sorted(found, key=lambda finding: finding.kind == "warning")

    def with_status(self, status: Status) -> "Record":
        folds = tuple(fold.with_status(status) for fold in self.folds)
        segments = tuple((label, each.with_status(status)) for label, each in self.segments)
        return replace(
            self,
            status=status,
            folds=folds,
            segments=segments,
            sets=self.sets and self.sets.with_status(status),
        )

    def only(self, metric: str) -> "Record":
        """The record of one metric."""
        estimates = (self.estimates[self.metrics.index(metric)],)
        folds = tuple(fold.only(metric) for fold in self.folds)
        segments = tuple((label, each.only(metric)) for label, each in self.segments)
        return replace(
            self,
            estimates=estimates,
            folds=folds,
            segments=segments,
            by_metric=False,
            sets=self.sets and self.sets.only(metric),
        )

    def verdicts(self, estimates: Estimates) -> Array:
        found = self._clear_verdicts(estimates)
        if estimates.sense == "interaction":
            return np.where(found == "unclear", "not judged", found)
        if self.error_shares:
            return found
        longest = np.max(estimates.mean - self.neutral, where=found != "pending", initial=0)
        if sets := self.sets:
            own = sets.estimates[self.metrics.index(estimates.metric)]
            longest = np.nanmax([longest, *(own.mean - self.neutral)])
        in_set = self.in_set_that(estimates.metric, "helps", "harms")
        reach = np.maximum(estimates.high - self.neutral, self.neutral - estimates.low)
        is_small = (reach < self.negligible * longest) & ~np.isnan(estimates.p_value) & ~in_set
        return np.where((found == "unclear") & is_small, "negligible", found)

    def in_set_that(self, metric: str, *verdicts: str) -> Array:
        """Of each feature: whether it is a member of a set with one of these verdicts."""
        if (sets := self.sets) is None:
            return np.zeros(len(self.names), dtype=bool)
        chosen = np.isin(sets.verdicts(sets.estimates[self.metrics.index(metric)]), verdicts)
        return np.isin(self.names, list(chain(*compress(sets.members, chosen))))

    def _clear_verdicts(self, estimates: Estimates) -> Array:
        effects, p_values = estimates.mean - self.neutral, estimates.p_value
        if self.status in ("running", "paused"):  # looking after each repeat triples false alarms
            effects = np.full_like(effects, np.nan)
        adjusted = p_values / np.array(self.error_shares) if self.error_shares else holm(p_values)
        return judge(effects, adjusted, estimates.changed, self.confidence)

    def shown_sets(self) -> list[int]:
        """The positions in `sets` of those to draw as one bar, under the first metric.

        They are the smallest that help, and then the smallest that harm among the other features.
        So none overlap. While the run goes on, it is the sets of twins.
        """
        if (sets := self.sets) is None:
            return []
        helping = self._smallest_sets(sets, "helps")
        taken = set(chain(*(sets.members[at] for at in helping)))
        harming = self._smallest_sets(sets, "harms")
        return helping + [at for at in harming if taken.isdisjoint(sets.members[at])]

    def _smallest_sets(self, sets: "Record", verdict: str) -> list[int]:
        """A loose set is left out if members with this verdict of their own explain half of it."""
        verdicts, effects = sets.verdicts(sets.first), sets.first.mean - self.neutral
        singles = np.where(self.verdicts(self.first) == verdict, self.first.mean - self.neutral, 0)
        alone = dict(zip(self.names, np.abs(singles), strict=True))
        is_early = (verdict == "helps") & (verdicts == "pending") & (effects > 0)
        chosen = {
            at: set(members)
            for at, (members, are_twins) in enumerate(
                zip(sets.members, sets.are_twins, strict=True)
            )
            if (are_twins and is_early[at])
            or (
                verdicts[at] == verdict
                and (are_twins or 2 * sum(map(alone.__getitem__, members)) < abs(effects[at]))
            )
        }
        return [at for at, own in chosen.items() if not any(each < own for each in chosen.values())]

    def sets_frame(self) -> pd.DataFrame:
        """A row per set and metric, best first."""
        columns = ["set", "features", "metric", "importance", "low", "high", "p_value", "verdict"]
        if (sets := self.sets) is None:
            return pd.DataFrame(columns=columns)
        frame, members = sets.frame(), dict(zip(sets.names, sets.members, strict=True))
        frame = frame.assign(set=frame["feature"], features=[members[n] for n in frame["feature"]])
        return frame[columns]

    def frame(self) -> pd.DataFrame:
        """A row per feature and metric, best first."""
        frames = [self._frame(estimates) for estimates in self.estimates]
        return frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)

    def frame_with_segments(self) -> pd.DataFrame:
        frames = {None: self.frame()} | {label: each.frame() for label, each in self.segments}
        labels = [label for label, frame in frames.items() for _ in range(len(frame))]
        frame = pd.concat(frames.values(), ignore_index=True)
        frame.insert(0, "segment", pd.Series(labels, dtype=object))
        return frame

    def _frame(self, estimates: Estimates) -> pd.DataFrame:
        mean, weights, n = estimates.mean, self.weights.values, len(self.names)
        columns = {
            "feature": np.array(self.names, dtype=object),
            "metric": np.full(n, estimates.metric, dtype=object),
            "importance": mean,
            "low": estimates.low,
            "high": estimates.high,
            "interval": np.full(n, estimates.interval, dtype=object),
            "std": estimates.std,
            "repeats": estimates.repeats,
            "p_value": estimates.p_value,
            "verdict": self.verdicts(estimates),
            "rank": np.empty(n, dtype=int),
            "weight": np.full(n, np.nan) if weights is None else weights,
        }
        taken, rest = list(self.order), np.argsort(-mean, kind="stable")
        left = rest[~np.isin(rest, taken)].tolist()
        order = left + taken[::-1] if self.method.worst_first else taken + left
        columns["rank"][order] = np.arange(1, n + 1)
        return pd.DataFrame({name: values[order] for name, values in columns.items()})


def mean_of_repeats(values: Floats) -> Floats:
    """From features x repeats, padded with NaN."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis=1) / np.count_nonzero(~np.isnan(values), axis=1))
