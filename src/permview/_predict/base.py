"""What an evaluator is: something that turns shuffles into predictions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from permview._adapters.data import Table
from permview._adapters.models import Model
from permview._base.errors import Obstacle
from permview._base.errors import Unsupported as Unsupported
from permview._base.finding import Finding
from permview._base.types import Array, Columns, Floats, Indices, Predictions
from permview._predict.links import Link


@dataclass(frozen=True)
class Request:
    """In repeat r, row ``rows[r, i]`` takes `columns` from row ``donors[r, i]``."""

    columns: Columns
    donors: Indices
    rows: Indices | None = None
    """None for every row, in order. No row comes twice in a repeat."""

    @property
    def recipients(self) -> Indices:
        """`rows`, written out in the shape of `donors`."""
        rows = np.arange(self.donors.shape[1]) if self.rows is None else self.rows
        return np.broadcast_to(rows, self.donors.shape)


@dataclass(frozen=True)
class Baseline:
    """The model, the unshuffled table, and what the model predicts for it."""

    model: Model
    table: Table
    predictions: Predictions
    """Its keys are the methods to answer for."""


@dataclass(frozen=True)
class Workload:
    """What will be asked, for judging whether a shortcut pays."""

    features: Sequence[Columns]
    n_repeats: int
    disjoint: bool
    """Whether the requests of one call never share a column."""
    predict_seconds: float
    """How long the model took for the whole table."""
    n_threads: int
    announce: Callable[[str], None]
    """Tells the user of a slow step, such as "compiling"."""
    ranked: bool = True
    """Whether a metric ranks the rows, so that the last digit of a score can matter."""
    default_threads: int | None = None
    """If the user gave no ``n_jobs``: how many a model gets that asks for every core."""

    @property
    def piles_up(self) -> bool:
        """Whether a request may hold many features at once, as in Shapley or a stepwise method."""
        columns = [column for each in self.features for column in each]
        return not self.disjoint and len(columns) == len(set(columns))


class Spans(NamedTuple):
    """Row ``rows[k]`` has the k-th prediction for any level from ``low[k]`` up to ``high[k]``."""

    feature: int
    """Its place among those asked for."""
    rows: Indices
    low: Indices
    high: Indices
    predictions: Predictions
    """Shaped (1, runs, ...)."""


class Evaluator:
    """Predicts shuffled rows exactly as the model would."""

    name: str
    baseline: Baseline
    remark = ""
    """Anything more that `Result.engine` should say."""
    obstacles: frozenset[Obstacle] = frozenset()
    """What keeps it, or a model inside it, from a faster path."""
    findings: tuple[Finding, ...] = ()
    is_checked = False
    """Whether it has already compared itself with the model on the hardest rows."""
    has_steps = False
    """Whether it runs a pipeline's steps before another evaluator."""
    calls_model = True
    """Whether the work is the model's own, and so is spread over joblib workers."""
    one_pass = False
    """Whether many features and repeats cost little more than one."""
    link: Link
    margin_error = 0.0
    """For a shortcut that works out margins: the most by which one can differ from the model's."""

    @property
    def family(self) -> str:
        """The name without any mention of a pipeline's steps."""
        return self.name

    def needs_own_baseline(self, sampled: bool) -> bool:
        """Whether `Baseline.predictions` cannot stand for a request that shuffles no column."""
        return False

    def predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        """Yield each request's predictions in order, shaped (repeats, rows, ...).

        The requests of one call share their `rows`. Long work calls `checkpoint` every 0.1 s.
        """
        raise NotImplementedError

    def rounding(self, method: str, values: Array) -> Array | None:
        """How far each of these predictions may be from the model's. None if they are its own."""
        return self.link.rounding(method, values, self.margin_error) if self.margin_error else None

    def levels(self, columns: Columns) -> Indices:
        """A number for each row. Rows that share one are the same donor to the model."""
        return self.baseline.table.codes(columns)

    def can_sweep(self, columns: Columns) -> bool:
        return False

    def sweep(self, features: Sequence[Columns]) -> Iterator[Spans]:
        """Every row with every level of each feature, save where it keeps its baseline."""
        raise NotImplementedError

    def terms(self, columns: Columns) -> Floats | None:
        """What `columns` add to each row's one prediction, if the model is such a sum."""
        return None
