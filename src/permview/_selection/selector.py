"""`select` as a scikit-learn selector."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import get_tags, indexable  # both are documented API
from sklearn.utils.validation import check_is_fitted, validate_data

from permview._adapters.data import as_table
from permview._base.types import Array
from permview._inputs.leaks import warn_of_leak
from permview._run.waiting import finish
from permview._selection.candidates import Candidates, checked_tolerance
from permview._selection.job import SelectionJob
from permview._selection.result import Selection


class PermutationSelector(SelectorMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the smallest set of columns on which `estimator` scores about as well as on any.

    It does what `select` does, as a step in a pipeline.

    Parameters
    ----------
    estimator : estimator
        It is cloned for each fit.
    cv : int, splitter or iterable of splits, default 5
    tolerance : float, default None
    n_features_to_select : int or float, default None
    keep : list of names or positions, default ()
    scoring : str, scorer or Metric, default "auto"
    groups : dict, "correlated", "onehot", a list of these, or array, default None
    n_repeats : int, "auto" or "exact", default "auto"
    random_state : int, RandomState or None, default 0
    n_jobs : int, default None
        Each as in `select`.

    Attributes
    ----------
    support_ : array of bool
        Which columns are kept.
    result_ : Selection
        The score at each size.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.svm import SVC
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = make_pipeline(PermutationSelector(SVC(), tolerance=0.05), SVC()).fit(X, y)
    >>> model[0].get_feature_names_out().tolist()
    ['petal length (cm)']
    """

    __module__ = "permview"  # pickles then name it by its public path
    n_features_to_select: int | float | None = None  # for pickles of releases that lack it

    def __init__(
        self,
        estimator: Any,
        *,
        cv: Any = 5,
        tolerance: float | None = None,
        n_features_to_select: int | float | None = None,
        keep: Any = (),
        scoring: Any = "auto",
        groups: Any = None,
        n_repeats: int | Literal["auto", "exact"] = "auto",
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.tolerance = tolerance
        self.n_features_to_select = n_features_to_select
        self.keep = keep
        self.scoring = scoring
        self.groups = groups
        self.n_repeats = n_repeats
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self, X: Any, y: Any, clusters: Any = None, *, sample_weight: Any = None, **fit_params: Any
    ) -> Self:
        """Choose the columns.

        Rows that share a label in `clusters` stay in one fold. `sample_weight` weighs the scores
        and the training. Other keywords go to the estimator's ``fit``.
        """
        X, y = indexable(X, y)
        validate_data(self, X, y, skip_check_array=True)
        if not hasattr(X, "columns"):
            # For scikit-learn's own messages. What the cells may hold is up to the estimator.
            rules = {"accept_sparse": True, "dtype": None, "ensure_all_finite": False}
            X = validate_data(self, X, ensure_min_samples=2, **rules)
        shared = ("cv", "scoring", "groups", "n_repeats", "random_state", "n_jobs")
        options = {name: getattr(self, name) for name in shared}
        options |= {"clusters": clusters, "sample_weight": sample_weight}
        options["fit_params"] = fit_params or None
        tolerance = checked_tolerance(self.tolerance)
        candidates = Candidates(self.estimator, X, y, options, self.keep, live=False)
        record = finish(SelectionJob(candidates, tolerance, self.n_features_to_select))
        self.result_ = Selection(record)
        kept = np.take(candidates.folds.rows.header.positions, record.positions(record.kept))
        self.support_ = np.isin(np.arange(self.n_features_in_), kept)
        warn_of_leak(record.findings, stacklevel=2)
        return self

    def transform(self, X: Any) -> Any:
        """The kept columns. A frame stays a frame, so that its names and categories survive."""
        if not hasattr(X, "columns"):
            return super().transform(X)
        kept = tuple(self.get_support(indices=True).tolist())
        validate_data(self, X, skip_check_array=True, reset=False)
        table = as_table(X)
        return table.keep(np.arange(table.n_rows), kept)

    def _get_support_mask(self) -> Array:
        check_is_fitted(self, "support_")
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = True
        if hasattr(self.estimator, "__sklearn_tags__"):
            inner = get_tags(self.estimator)
            tags.input_tags.sparse = inner.input_tags.sparse
            tags.input_tags.positive_only = inner.input_tags.positive_only
            tags.input_tags.allow_nan = inner.input_tags.allow_nan or hasattr(
                self.estimator, "steps"
            )
            tags.target_tags.multi_output = inner.target_tags.multi_output
        return tags
