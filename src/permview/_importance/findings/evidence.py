"""What the checks look at."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from permview._adapters.data import Table
from permview._adapters.data.features import Feature
from permview._base.types import Array, Floats
from permview._importance.methods import Plan
from permview._importance.record import Record
from permview._metrics.constant import constant_score
from permview._shuffles import Shuffle, SklearnOrder
from permview._shuffles.shuffler import Shuffler

_MOST_SUSPECTS = 50


@dataclass(frozen=True)
class Evidence:
    """What a `Result` does not hold. The scores are in its metric."""

    table: Table
    labels: Sequence[str]
    """Of the table's columns."""
    features: Sequence[Feature]
    y: Array | None
    is_classification: bool
    constant_score: float | None = None
    """What the best constant guess scores."""
    perfect_score: float | None = None
    shuffle: Shuffle = field(default_factory=SklearnOrder)
    shuffler: Shuffler | None = None
    """That of the run, or of its first fold."""
    positive: object = None
    """The class that the metric calls positive."""
    own_share: float = 0.0
    """The share of donors that come from the row's own cluster by chance."""
    sample_weight: Floats | None = None
    no_verdict: str = ""
    """Why the intervals cover only the shuffles."""

    @classmethod
    def of(cls, plan: Plan, at: int) -> "Evidence":
        """For the run's metric at this position."""
        inputs, metric = plan.inputs, plan.inputs.scoring.metrics[at]
        targets = inputs.scoring.outputs.targets
        return cls(
            table=inputs.table,
            labels=inputs.rows.header.labels,
            features=inputs.features,
            y=targets.labels.y if targets.truth.known else None,
            is_classification=targets.classes is not None,
            constant_score=constant_score(metric),
            perfect_score=metric.perfect,
            shuffle=inputs.rows.shuffle,
            shuffler=inputs.shuffler,
            positive=metric.positive,
            own_share=plan.own_share,
            sample_weight=targets.truth.weights,
            no_verdict=plan.accumulators[at].no_verdict,
        )


class Facts:
    """A result of one metric, with the figures that several checks share."""

    def __init__(self, record: Record, evidence: Evidence) -> None:
        self.evidence, self.record, self.estimates = evidence, record, record.first
        self.effects = record.first.mean - record.neutral
        self.measured = ~np.isnan(self.effects)
        self.largest = float(self.effects[self.measured].max(initial=0))
        self.labelled = record.first.sense in ("score", "loss")
        self.refits = record.method.refits
        # Without labels there is no better or worse.
        self.verdicts = np.where(self.labelled, record.verdicts(record.first), "pending")

    @property
    def skill(self) -> float | None:
        """0 for the best constant guess and 1 for a perfect model."""
        constant, perfect = self.evidence.constant_score, self.evidence.perfect_score
        if not self.labelled or constant is None or perfect is None or not constant < perfect:
            return None
        return (self.estimates.baseline - constant) / (perfect - constant)

    @property
    def lacks_skill(self) -> bool:
        return self.skill is not None and self.skill <= 0.01

    @cached_property
    def classes(self) -> dict[object, int]:
        """The rows of each class. It is empty unless each row has one class."""
        y = self.evidence.y
        if not self.labelled or not self.evidence.is_classification or y is None or y.ndim > 1:
            return {}
        codes, labels = pd.factorize(y)
        return dict(zip(labels.tolist(), np.bincount(codes).tolist(), strict=True))

    @property
    def imbalanced(self) -> bool:
        counts = self.classes.values()
        return len(counts) > 1 and max(counts) >= 0.9 * sum(counts)

    @property
    def finer(self) -> str:
        """A metric that would notice smaller changes in a classifier than this one, if any."""
        smooth = any(word in self.estimates.scorer for word in ("log", "brier"))
        if smooth or not (self.labelled and self.evidence.is_classification):
            return ""
        if self.imbalanced and len(self.classes) == 2:  # class weights would spoil the log loss
            return "" if self.estimates.scorer == "roc_auc" else "roc_auc"
        return "neg_log_loss"

    @property
    def covers_every_column(self) -> bool:
        columns = {column for feature in self.evidence.features for column in feature.columns}
        return len(columns) == self.evidence.table.width

    @cached_property
    def stuck(self) -> dict[int, str]:
        """The features that the shuffle hardly changes, each with the cause."""
        evidence, weights = self.evidence, self.record.weights.values
        if evidence.shuffler is None or self.refits:
            return {}
        quiet = ~self.estimates.changed
        if not evidence.shuffle._uniform:
            quiet = quiet | (self.verdicts == "unclear")
        sizes = np.ones(len(quiet)) if weights is None else np.nan_to_num(np.abs(weights))
        order = np.argsort(-sizes, kind="stable")
        suspects = order[(quiet & self.measured & (sizes > 0))[order]][:_MOST_SUSPECTS]
        shuffler = evidence.shuffler.fork()
        causes = {int(at): shuffler.why_stuck(evidence.features[at].columns) for at in suspects}
        return {at: cause for at, cause in causes.items() if cause}

    def names(self, chosen: Array) -> tuple[str, ...]:
        """The names of the features in a mask, the largest effect first."""
        positions = np.flatnonzero(chosen)
        order = np.argsort(-np.abs(self.effects[positions]), kind="stable")
        return tuple(self.record.names[position] for position in positions[order])
