"""The options that `explain`, `importance` and `stream` share, declared once."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np

from permview._base.errors import nearest
from permview._base.types import Kind
from permview._inputs.method import MethodOption

MAX_REPEATS = 100_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Options:
    """
    scoring : str, scorer, Metric, or a list or dict of these, default "auto"
        "auto" is "d2_brier_score", an R² for probabilities, if the model is a classifier that gives
        them. Otherwise it is as None: the model's own ``score``. "prediction" needs no y.
    n_repeats : int, "auto" or "exact", default "auto"
        How often to shuffle each feature. "auto" stops when more repeats would not help.
        "exact" gives the mean over all possible shuffles.
    random_state : int, RandomState or None, default 0
        As in scikit-learn, with the same shuffles for the same seed.
    features : list of names or positions, default None
        The columns or groups to measure. None measures all.
    groups : dict, "correlated", "onehot", a list of these, or array, default None
        Columns to shuffle together and show as one. An array is a mask over one row of X.
    clusters : array, the name of a column or index level, or False, default None
        One label per row. Rows that share a label, such as one customer's, count as one
        observation, and stay in one fold. For a ranker these are the queries. None allows for
        the groups or series that it finds. False treats rows as independent.
    cv : int, splitter or iterable of splits, default None
        Fit a clone on each fold's training rows, and measure it on its test rows.
    fit_params : dict, default None
        Keywords for ``fit``, wherever the model is refitted. Values with one entry per row are cut
        to the training rows.
    by : array, or the name of a column or index level, default None
        One label per row. The metric is also taken within each segment: see ``Result.segments``.
        A number with many values is cut into quartiles.
    kind : "difference", "relative" or "ratio", default "difference"
        The drop in score; that drop over the size of the baseline; or shuffled over baseline loss.
    sample_weight : array, default None
        One weight per row.
    feature_names : list, default None
        One label per column.
    max_samples : int or float, default None
        The number or share of rows scored in a repeat, drawn anew each repeat.
    max_seconds : float, default None
        A time budget. A run that uses it up is marked partial.
    confidence : float, default 0.95
        The level of the intervals.
    n_jobs : int, default None
        As in joblib, with the caller's joblib backend.
    shuffle : Within, Blocks, Conditional or callable, default None
        Which row donates to which. A callable is ``(n_rows, rng) -> donor indices``.
    method : Multipass, Shapley, DropColumn or Interactions, default None
        None shuffles one feature at a time.
    target : class label, or an output's name or position, default None
        Measure one class against the rest, or one of several outputs. A tuple names both.
    per_row : bool, default False
        Keep each row's importances, in ``Result.per_row``.
    engine : "auto", "batched" or "plain", default "auto"
        "batched" turns the compiled paths off. "plain" also turns batching off.
    """

    scoring: Any = "auto"
    n_repeats: int | Literal["auto", "exact"] = "auto"
    random_state: int | np.random.RandomState | None = 0
    features: Any = None
    groups: Any = None
    kind: Kind = "difference"
    sample_weight: Any = None
    feature_names: Any = None
    max_samples: float | None = None
    max_seconds: float | None = None
    confidence: float = 0.95
    n_jobs: int | None = None
    shuffle: Any = None
    method: MethodOption | None = None
    target: Any = None
    per_row: bool = False
    engine: Literal["auto", "batched", "plain"] = "auto"
    clusters: Any = None
    cv: Any = None
    by: Any = None
    fit_params: Mapping[str, Any] | None = None

    @classmethod
    def of(cls, given: dict[str, Any]) -> Self:
        names = [field.name for field in fields(cls)]
        for name in given.keys() - names:
            raise TypeError(
                f"There is no option {name!r}. {nearest(_ALIASES.get(name, name), names)}"
            )
        return cls(**given)

    @property
    def expected_repeats(self) -> int:
        """For judging whether a shortcut pays."""
        return 10 if isinstance(self.n_repeats, str) else self.n_repeats

    @property
    def names_no_metric(self) -> bool:
        """Whether the metric follows from the model."""
        return self.scoring is None or _one_of(self.scoring, "auto")

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        pairs = ((field, getattr(self, field.name)) for field in fields(self))
        return {
            field.name: value
            for field, value in pairs
            if not (isinstance(value, type(field.default)) and value == field.default)
        }

    def __post_init__(self) -> None:
        if not isinstance(self.method, MethodOption | None):
            raise TypeError(
                "method must be permview.Multipass(), permview.Shapley(), permview.Interactions() "
                f"or permview.DropColumn(X_train, y_train), not {self.method!r}."
            )
        for name, (valid, wanted) in _RULES.items():
            if not valid(value := getattr(self, name)):
                raise ValueError(f"{name} must be {wanted}, not {value!r}.")


def is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _one_of(value: Any, *words: str) -> bool:
    return isinstance(value, str) and value in words


def _between(value: Any, low: float, high: float) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and low < float(value) <= high


_ALIASES = {"n_iter": "n_repeats", "metric": "scoring", "seed": "random_state", "folds": "cv"}

_RULES: dict[str, tuple[Any, str]] = {
    "n_repeats": (
        lambda n: _one_of(n, "auto", "exact") or (is_whole(n) and 1 <= n <= MAX_REPEATS),
        f"'auto', 'exact' or a whole number from 1 to {MAX_REPEATS:,}",
    ),
    "random_state": (
        lambda seed: (
            isinstance(seed, np.random.RandomState | None) or (is_whole(seed) and 0 <= seed < 2**32)
        ),
        "a whole number from 0 to 2**32 - 1, a numpy RandomState or None",
    ),
    "kind": (
        lambda kind: _one_of(kind, "difference", "relative", "ratio"),
        "'difference', 'relative' or 'ratio'",
    ),
    "max_samples": (
        lambda n: n is None or (n >= 2 if is_whole(n) else _between(n, 0, 1)),
        "a count of at least 2 rows, or a share above 0 and up to 1.0",
    ),
    "max_seconds": (lambda s: s is None or _between(s, 0, np.inf), "a positive number"),
    "confidence": (
        lambda level: _between(level, 0, 1) and level < 1,
        "between 0 and 1, such as 0.95",
    ),
    "n_jobs": (
        lambda n: n is None or (is_whole(n) and n != 0),
        "a number of workers, or -1 for all cores",
    ),
    "fit_params": (
        lambda given: (
            given is None
            or (isinstance(given, Mapping) and all(isinstance(key, str) for key in given))
        ),
        "a dict of keywords for the model's fit",
    ),
    "per_row": (lambda flag: isinstance(flag, bool | np.bool_), "True or False"),
    "engine": (
        lambda engine: _one_of(engine, "auto", "batched", "plain"),
        "'auto', 'batched' or 'plain'",
    ),
}
