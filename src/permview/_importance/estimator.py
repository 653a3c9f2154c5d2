"""Permutation importance as a scikit-learn meta-estimator."""

import copy
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils import get_tags, indexable  # all three are documented API
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from permview._adapters.data import Table, as_table
from permview._adapters.data.truth import read_truth
from permview._importance.compute.job import ImportanceJob
from permview._importance.result import Result
from permview._inputs import read_inputs
from permview._inputs.folds import Folds
from permview._inputs.leaks import warn_of_leak
from permview._inputs.options import Options, is_whole
from permview._inputs.refit import Refit, check_refittable
from permview._run.waiting import finish


class _Data(NamedTuple):
    """The arguments of ``fit``."""

    X: Any
    y: Any
    groups: Any
    sample_weight: Any
    fit_params: dict[str, Any] | None


def _passed_on(name: str) -> Any:
    """The method of that name, present only if the wrapped estimator has it."""

    def method(self: "PermutationImportance", X: Any, *args: Any, **kwargs: Any) -> Any:
        return getattr(self._fitted(), name)(X, *args, **kwargs)

    method.__name__, method.__doc__ = name, f"Call the fitted estimator's ``{name}``."
    return available_if(lambda self: hasattr(vars(self).get("estimator_", self.estimator), name))(
        method
    )


class PermutationImportance(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Gives any estimator ``feature_importances_``, for `SelectFromModel`, `RFE` and pipelines.

    Parameters
    ----------
    estimator : estimator
        Already fitted if ``cv="prefit"``. Otherwise it is cloned.
    scoring : str, scorer or Metric, default None
        As in `importance`. None is the estimator's own ``score``.
    n_iter : int, default 5
        Repeats per feature, in each fold.
    random_state : int, RandomState or None, default None
        Gives the shuffles of scikit-learn's ``permutation_importance``.
    cv : "prefit", int, splitter, iterable of splits or None, default "prefit"
        "prefit" measures `estimator` on the rows given to `fit`. Splits are as in `importance`.
        None fits a clone and measures it on its own training rows.
    refit : bool, default True
        After cross-validation, fit a clone on all rows, so that ``predict`` works.

    Attributes
    ----------
    feature_importances_ : array
        The mean drop in score, or 0 where that is negative: scikit-learn's selectors go by size,
        and would keep a feature that harms. `result_` has the signs.
    feature_importances_std_ : array
        The standard deviation of `results_`.
    results_ : list of arrays
        The drops in score, one array per fold and repeat.
    scores_ : array
        The baseline score behind each of `results_`.
    estimator_ : estimator
        The fitted model. Absent after cross-validation with ``refit=False``.
    result_ : Result
        With intervals, findings and ``folds``. ``permview.explain(self)`` shows it.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.feature_selection import SelectFromModel
    >>> from sklearn.svm import SVC
    >>> measured = PermutationImportance(SVC(), cv=5, random_state=0)
    >>> SelectFromModel(measured, threshold=0.3).fit(*load_iris(return_X_y=True)).get_support()
    array([False, False,  True, False])
    """

    __module__ = "permview"  # pickles then name it by its public path
    estimator_: Any

    def __init__(
        self,
        estimator: Any,
        scoring: Any = None,
        n_iter: int = 5,
        random_state: int | np.random.RandomState | None = None,
        cv: Any = "prefit",
        refit: bool = True,
    ) -> None:
        self.estimator = estimator
        self.scoring = scoring
        self.n_iter = n_iter
        self.random_state = random_state
        self.cv = cv
        self.refit = refit

    def fit(
        self, X: Any, y: Any, groups: Any = None, *, sample_weight: Any = None, **fit_params: Any
    ) -> Self:
        """Measure the importances.

        `groups` goes to the splitter and `fit_params` to the estimator's ``fit``. `sample_weight`
        weighs the scores, and the training too if the estimator can be trained with weights.
        It warns if a column seems to leak y.
        """
        if not is_whole(self.n_iter) or self.n_iter < 1:
            raise ValueError(f"n_iter must be a positive whole number, not {self.n_iter!r}.")
        self._check_unused(groups, fit_params)
        if not self._prefit():
            check_refittable(self.estimator, f"cv={self.cv!r}", ", or pass cv='prefit'")
        X, y, groups, sample_weight = indexable(X, y, groups, sample_weight)
        validate_data(self, X, y, skip_check_array=True)
        if hasattr(self, "estimator_"):  # from an earlier fit
            del self.estimator_
        data = _Data(X, y, groups, sample_weight, fit_params or None)
        if self._prefit():
            self.estimator_ = self.estimator
        elif self.refit or self.cv is None:
            table, refit = self._refit(data)
            self.estimator_ = refit.fit(table)
        if self._prefit() or self.cv is None:
            self.result_ = self._measure(self.estimator_, data)
        else:
            self.result_ = self._cross_validate(data)
        self._summarise(self.result_)
        warn_of_leak(self.result_.findings, stacklevel=2)
        return self

    predict = _passed_on("predict")
    predict_proba = _passed_on("predict_proba")
    predict_log_proba = _passed_on("predict_log_proba")
    decision_function = _passed_on("decision_function")

    @available_if(lambda self: hasattr(self.estimator, "score"))  # type: ignore[untyped-decorator]
    def score(self, X: Any, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        """Call the fitted estimator's ``score``."""
        return self._fitted().score(X, y, *args, **kwargs)

    @property
    def classes_(self) -> Any:
        """The fitted estimator's classes."""
        return self._fitted().classes_

    def __sklearn_tags__(self) -> Any:
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags = copy.deepcopy(get_tags(self.estimator))
            tags.requires_fit, tags.array_api_support, tags.transformer_tags = True, False, None
            return tags
        return super().__sklearn_tags__()

    def _prefit(self) -> bool:
        return isinstance(self.cv, str) and self.cv == "prefit"

    def _check_unused(self, groups: Any, fit_params: dict[str, Any]) -> None:
        if groups is not None and (self._prefit() or self.cv is None):
            raise ValueError(
                "groups labels rows for a splitter such as cv=GroupKFold(). To shuffle columns "
                "together, use permview.importance(..., groups=...)."
            )
        if fit_params and self._prefit():
            raise ValueError(f"cv='prefit' fits nothing. Leave out {', '.join(fit_params)}.")

    def _fitted(self) -> Any:
        if self._prefit():
            return self.estimator
        advice = "This %(name)s holds no fitted model. Call fit, with refit=True."
        check_is_fitted(self, "estimator_", msg=advice)
        return self.estimator_

    def _refit(self, data: _Data) -> tuple[Table, Refit]:
        table, seed = as_table(data.X), self.random_state
        truth = read_truth(data.y, data.sample_weight, table.n_rows)
        if np.ndim(data.y) > truth.y.ndim:  # the estimator gets a y of one column as it was given
            native = data.y if isinstance(data.y, pd.DataFrame) else None
            truth = replace(truth, y=truth.y[:, None], native=native)
        seed = seed if isinstance(seed, int) else None
        return table, Refit(self.estimator, truth, seed=seed, fit_params=data.fit_params)

    def _options(self, data: _Data, **others: Any) -> Options:
        if np.shape(data.y)[:1] == (1,):
            raise ValueError("There is only 1 sample to shuffle. Use more rows, or fewer folds.")
        own = {"scoring": self.scoring, "n_repeats": self.n_iter, "random_state": self.random_state}
        return Options.of(own | {"sample_weight": data.sample_weight} | others)

    def _measure(self, model: Any, data: _Data, **options: Any) -> Result:
        inputs = read_inputs(model, data.X, data.y, self._options(data, **options), live=False)
        return Result(finish(ImportanceJob(inputs)))

    def _cross_validate(self, data: _Data) -> Result:
        X, y, clusters, _, fit_params = data
        cv = self.cv
        if clusters is not None and hasattr(cv, "split"):  # `groups` need not be clusters to it
            cv, clusters = list(cv.split(X, y, clusters)), None
        options = self._options(data, cv=cv, clusters=clusters, fit_params=fit_params)
        folds = Folds(self.estimator, X, y, options, live=False, covers_refits=True)
        return Result(finish(ImportanceJob(folds)))

    def _summarise(self, result: Result) -> None:
        """A fold that is too small for numbers of its own gets those of all rows."""
        parts = [
            result if np.isnan(fold.importances).any() else fold
            for fold in result.folds or [result]
        ]
        self.results_ = [repeat for part in parts for repeat in part.importances.T]
        scores = np.repeat([part.baseline for part in parts], self.n_iter)
        self.scores_ = np.where(np.isnan(scores), result.baseline, scores)
        self.feature_importances_ = result.importances_mean.clip(min=0)
        self.feature_importances_std_ = np.std(self.results_, axis=0)
