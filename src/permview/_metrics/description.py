"""What can be said of a metric without computing a loss."""

from dataclasses import dataclass, fields
from typing import Literal

import numpy as np

from permview._base.types import Sense


@dataclass(init=False, repr=False, eq=False)
class MetricDescription:
    """A metric overrides these defaults in its class, or when it is bound."""

    name: str = ""
    scorer: str = ""
    """scikit-learn's name for it, if it is one of that library's scorers."""
    sense: Sense = "score"
    baseline: float = np.nan
    """The score with nothing shuffled."""
    methods: tuple[str, ...] = ()
    """The responses that it reads, such as ``predict_proba``."""
    perfect: float | None = None
    """The score of a model that makes no mistake, where that is known."""
    positive: object = None
    """The class that it calls positive, if it treats the two differently."""
    ranks: bool = True
    """Whether it may rank the rows by their scores, so that ties between rows matter."""
    splits: Literal["rows", "subsets"] | None = None
    """Whether its `Losses` have `by_row` or `by_subset`, from which an interval is made."""
    why_whole: str = ""
    """If it has neither, why not. It follows the metric's name in a sentence."""
    holds_on_blocks: bool = False
    """Whether a tenth of the rows gives about the same score as all rows."""
    needs_model: bool = False
    """Whether it needs the real model and a real table, and not only predictions."""
    lowest: float = -np.inf
    """The lowest importance that it can give."""
    fold_scores: tuple[float, ...] = ()
    """After cross-validation, each fold's own baseline. NaN if it has too few rows or classes."""
    scores_constants: bool = True
    """Whether a model that gives every row the same prediction has a meaningful score."""
    is_row_mean: bool = False
    """Whether it is a mean of losses that each depend on one row alone."""

    @property
    def is_score(self) -> bool:
        """False if it measures the prediction itself, where there is no better or worse."""
        return self.sense in ("score", "loss")

    @property
    def is_size(self) -> bool:
        """Whether an importance is the mean size of the rows' own average changes."""
        return self.sense in ("prediction", "label")

    def describe_as(self, other: "MetricDescription") -> None:
        """Take over the description of a metric that this one wraps."""
        for field in fields(MetricDescription):
            setattr(self, field.name, getattr(other, field.name))
