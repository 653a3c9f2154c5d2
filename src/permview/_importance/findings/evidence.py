"""What the checks look at."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from permview._adapters.data import Table
from permview._adapters.data.features import Feature
from permview._base.types import Array
from permview._importance.methods import Plan
from permview._importance.record import Record
from permview._importance.words import metric_name
from permview._inputs.options import Options
from permview._metrics.base import BoundMetric
from permview._metrics.constant import constant_score
from permview._metrics.default import gives_probabilities
from permview._metrics.outputs.responses import Outputs
from permview._metrics.ranks import ranks_well
from permview._shuffles import Shuffle
from permview._shuffles.shuffler import Shuffler

_MOST_SUSPECTS = 50


@dataclass(frozen=True)
class Evidence:
    """What a `Result` does not hold. The scores are in its metric."""

    table: Table
    labels: Sequence[str]
    """Of the table's columns."""
    features: Sequence[Feature]
    options: Options
    outputs: Outputs
    metric: BoundMetric
    scorers: set[str]
    """scikit-learn's names for all of the run's metrics."""
    y: Array | None
    is_classification: bool
    constant_score: float | None
    """What the best constant guess scores."""
    shuffle: Shuffle
    shuffler: Shuffler
    own_share: float
    """The share of donors that come from the row's own cluster by chance."""
    no_verdict: str
    """Why the intervals cover only the shuffles."""

    @classmethod
    def of(cls, plan: Plan, at: int) -> "Evidence":
        """For the run's metric at this position."""
        inputs, scoring = plan.inputs, plan.inputs.scoring
        targets = scoring.outputs.targets
        return cls(
            table=inputs.table,
            labels=inputs.rows.header.labels,
            features=inputs.features,
            options=inputs.options,
            outputs=scoring.outputs,
            metric=scoring.metrics[at],
            scorers={each.scorer for each in scoring.metrics},
            y=targets.labels.y if targets.truth.known else None,
            is_classification=targets.classes is not None,
            constant_score=constant_score(scoring.metrics[at]),
            shuffle=inputs.rows.shuffle,
            shuffler=inputs.shuffler,
            own_share=plan.own_share,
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
        constant, perfect = self.evidence.constant_score, self.evidence.metric.perfect
        if not self.labelled or constant is None or perfect is None or not constant < perfect:
            return None
        return (self.estimates.baseline - constant) / (perfect - constant)

    @cached_property
    def lacks_skill(self) -> bool:
        """Class weights spoil a model's probabilities, but not its order of the rows."""
        is_low = self.skill is not None and self.skill <= 0.01
        return is_low and not ranks_well(self.evidence.outputs)

    @property
    def has_signal(self) -> bool:
        """In a model without skill, the largest effect is itself noise."""
        return self.labelled and self.longest > 0 and not self.lacks_skill

    @property
    def longest(self) -> float:
        """The largest effect of a feature or a set."""
        sets = self.record.sets
        return float(np.nanmax([self.largest, *(sets.first.mean - sets.neutral if sets else ())]))

    @cached_property
    def in_helping_set(self) -> Array:
        return self.record.in_set_that(self.estimates.metric, "helps")

    @property
    def quiet(self) -> Array:
        """The features that were judged, and neither help nor harm."""
        return np.isin(self.verdicts, ("unclear", "negligible", "no effect"))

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
        """A metric that would notice smaller changes in a classifier than the run's do, if any."""
        evidence = self.evidence
        smooth = ("log", "brier", "roc_auc", "average_precision")
        if len(self.classes) < 2 or any(word in own for own in evidence.scorers for word in smooth):
            return ""
        if gives_probabilities(evidence.outputs):
            return "d2_brier_score"
        has_margin = evidence.outputs.model.offers("decision_function")
        return "roc_auc" if has_margin and len(self.classes) == 2 else ""

    @property
    def n_distinct_rows(self) -> int:
        table = self.evidence.table
        return int(table.codes(tuple(range(table.width))).max()) + 1

    @property
    def metric_label(self) -> str:
        return metric_name(self.estimates)

    @property
    def covers_every_column(self) -> bool:
        columns = {column for feature in self.evidence.features for column in feature.columns}
        return len(columns) == self.evidence.table.width

    @cached_property
    def stuck(self) -> dict[int, str]:
        """The features that the shuffle hardly changes, each with the cause."""
        evidence, weights = self.evidence, self.record.weights.values
        if self.refits:
            return {}
        quiet = ~self.estimates.changed
        if not evidence.shuffle._uniform:
            quiet = quiet | self.quiet
        sizes = np.ones(len(quiet)) if weights is None else np.nan_to_num(np.abs(weights))
        order = np.argsort(-sizes, kind="stable")
        has_unit = self.record.weights.label.startswith("coefficient")
        is_used = sizes > (0 if has_unit else sizes.max() / 100)
        suspects = order[(quiet & self.measured & is_used)[order]][:_MOST_SUSPECTS]
        shuffler = evidence.shuffler.fork()
        causes = {int(at): shuffler.why_stuck(evidence.features[at].columns) for at in suspects}
        return {at: cause for at, cause in causes.items() if cause}

    def names(self, chosen: Array) -> tuple[str, ...]:
        """The names of the features in a mask, the largest effect first."""
        positions = np.flatnonzero(chosen)
        order = np.argsort(-np.abs(self.effects[positions]), kind="stable")
        return tuple(self.record.names[position] for position in positions[order])
