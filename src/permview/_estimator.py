"""Permutation importance as a scikit-learn meta-estimator."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, get_tags, indexable  # all three are documented API
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from permview._adapters.data import as_array, as_table
from permview._adapters.data.features import Feature
from permview._adapters.models.estimators import to_refit
from permview._api import importance
from permview._base.types import Indices
from permview._inputs.options import is_whole
from permview._results.findings import Evidence
from permview._results.folds import pool
from permview._ui.result import Result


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
        As in `importance`.
    n_iter : int, default 5
        Repeats per feature, in each fold.
    random_state : int, RandomState or None, default None
        Gives the shuffles of scikit-learn's ``permutation_importance``.
    cv : "prefit", int, splitter, iterable of splits or None, default "prefit"
        "prefit" measures `estimator` on the rows given to `fit`. Splits measure a clone on each
        fold's test rows. None fits a clone and measures it on its own training rows.
    refit : bool, default True
        After cross-validation, fit a clone on all rows, so that ``predict`` works.

    Attributes
    ----------
    feature_importances_, feature_importances_std_ : array
        The mean and standard deviation of `results_`.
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
        weighs the scores, and the training too if the estimator's ``fit`` takes it.
        """
        if not is_whole(self.n_iter) or self.n_iter < 1:
            raise ValueError(f"n_iter must be a positive whole number, not {self.n_iter!r}.")
        self._check_unused(groups, fit_params)
        X, y, groups, sample_weight = indexable(X, y, groups, sample_weight)
        validate_data(self, X, y, skip_check_array=True)
        if hasattr(self, "estimator_"):  # from an earlier fit
            del self.estimator_
        if sample_weight is not None:
            for_training, sample_weight = self._route_weights(sample_weight)
            if for_training is not None:
                fit_params["sample_weight"] = for_training
        if self._prefit():
            self.estimator_ = self.estimator
        elif self.refit or self.cv is None:
            self.estimator_ = to_refit(self.estimator).fit(X, y, **fit_params)

        if self._prefit() or self.cv is None:
            self.result_ = self._measurer()(self.estimator_, X, y, sample_weight)
        else:
            self.result_ = self._cross_validate(X, y, groups, sample_weight, fit_params)
        self.feature_importances_ = self.result_.importances_mean
        self.feature_importances_std_ = self.result_.importances_std
        self.results_ = list(self.result_.importances.T)
        baselines = [fold.baseline for fold in self.result_.folds or [self.result_]]
        self.scores_ = np.repeat(baselines, self.n_iter)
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

    def _route_weights(self, sample_weight: Any) -> tuple[Any, Any]:
        """The weights for the training, and those for the scores."""
        trains = has_fit_parameter(self.estimator, "sample_weight")
        return sample_weight if trains else None, sample_weight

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

    def _measurer(self) -> Callable[[Any, Any, Any, Any], Result]:
        """A function of (model, X, y, sample_weight), called once for each fold."""
        return lambda *data: self._measure(*data, random_state=self.random_state)

    def _measure(self, model: Any, X: Any, y: Any, sample_weight: Any, **options: Any) -> Result:
        if np.shape(y)[:1] == (1,):
            raise ValueError("There is only 1 sample to shuffle. Use more rows, or fewer folds.")
        options = {"scoring": self.scoring, "n_repeats": self.n_iter} | options
        return importance(model, X, y, sample_weight=sample_weight, **options)

    def _cross_validate(
        self, X: Any, y: Any, groups: Any, sample_weight: Any, fit_params: dict[str, Any]
    ) -> Result:
        table, classifier = as_table(X), is_classifier(self.estimator)
        splits = list(check_cv(self.cv, y, classifier=classifier).split(X, y, groups))
        if not splits:
            raise ValueError("cv gave no splits. A generator can be used only once: pass a list.")
        measure, folds = self._measurer(), []
        for train, test in splits:
            params = {key: _at(value, train, table.n_rows) for key, value in fit_params.items()}
            y_train, y_test = (None if y is None else _safe_indexing(y, at) for at in (train, test))
            model = to_refit(self.estimator).fit(table.take(train), y_train, **params)
            weights = _at(sample_weight, test, table.n_rows)
            folds.append(measure(model, table.take(test), y_test, weights)._record)
        overlap = float(np.mean([len(test) / len(train) for train, test in splits]))
        tested = len(np.unique(np.concatenate([test for _, test in splits])))
        features = [Feature(name, (at,)) for at, name in enumerate(folds[0].names)]
        evidence = Evidence(
            table, folds[0].names, features, None if y is None else as_array(y), classifier
        )
        return Result(pool(folds, overlap, tested, evidence))


def _at(value: Any, rows: Indices, n_rows: int) -> Any:
    """`value` for these rows, if it holds one entry per row of X."""
    shape = (len(value),) if isinstance(value, list) else getattr(value, "shape", ())
    return _safe_indexing(value, rows) if shape[:1] == (n_rows,) else value
