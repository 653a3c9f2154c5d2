"""Stands in for ``eli5.sklearn``."""

import typing as _typing
import warnings as _warnings

import numpy as _np
from sklearn import exceptions as _exceptions
from sklearn import metrics as _metrics
from sklearn import model_selection as _model_selection
from sklearn.base import is_classifier as _is_classifier
from sklearn.utils import _safe_indexing
from sklearn.utils import validation as _validation

from permview import _shuffles
from permview._importance import estimator as _estimator
from permview._importance import result as _result
from permview.eli5._folds import side_by_side as _side_by_side

__all__ = ["PermutationImportance"]


class PermutationImportance(_estimator.PermutationImportance):
    """`permview.PermutationImportance` with eli5's shuffles, and so with eli5's numbers.

    It takes the same parameters, and follows eli5 in more ways:

    - Each fold is shuffled and scored by itself, and ``feature_importances_`` keeps its signs.
    - A `sample_weight` that weighs the training does not weigh the scores.
    - With ``refit=False``, an `estimator` that is already fitted is the one that predicts, and
      the one that ``cv=None`` measures.

    Attributes
    ----------
    wrapped_estimator_, scorer_, rng_, caveats_
        eli5's own, beside those of `permview.PermutationImportance`.
    """

    __module__ = "permview.eli5"

    def __init__(
        self,
        estimator: _typing.Any,
        scoring: _typing.Any = None,
        n_iter: int = 5,
        random_state: int | _np.random.RandomState | None = None,
        cv: _typing.Any = "prefit",
        refit: bool = True,
    ) -> None:
        if isinstance(cv, str) and cv != "prefit":
            raise ValueError(f"cv must be 'prefit', None, a number or a splitter, not {cv!r}.")
        super().__init__(estimator, scoring, n_iter, random_state, cv, refit)

    @property
    def wrapped_estimator_(self) -> _typing.Any:
        """The model behind ``predict``: the refitted clone, or else `estimator` itself."""
        return self._fitted() if self.refit or "estimator_" in vars(self) else self.estimator

    @property
    def scorer_(self) -> _typing.Any:
        """`scoring` as a scikit-learn scorer, a function of ``(estimator, X, y)``."""
        _validation.check_is_fitted(self)
        try:
            return _metrics.check_scoring(self.estimator, self.scoring)
        except (TypeError, ValueError) as error:  # such as a permview.Metric
            raise AttributeError(f"scoring={self.scoring!r} has no scikit-learn scorer.") from error

    @property
    def rng_(self) -> _typing.Any:
        """The ``RandomState`` that the next `fit` starts from."""
        return _validation.check_random_state(self.random_state)

    @property
    def caveats_(self) -> str:
        """What the importances can and cannot tell, given `cv`."""
        if self._prefit():
            return "It shows what helps generalization only if the model never saw these rows."
        if self.cv is None:
            return "It is measured on the training rows, so it says little about generalization."
        return (
            "It is averaged over one model per fold, so it shows what helps generalization, "
            "not what the final model uses."
        )

    def _prefit(self) -> bool:
        return super()._prefit() or (self.cv is None and self._keeps_estimator())

    def _keeps_estimator(self) -> bool:
        return not self.refit and _is_fitted(self.estimator)

    def _fitted(self) -> _typing.Any:
        if self._keeps_estimator() and not super()._prefit():
            return vars(self).get("estimator_", self.estimator)
        return super()._fitted()

    def _check_unused(self, groups: _typing.Any, fit_params: dict[str, _typing.Any]) -> None:
        try:
            super()._check_unused(groups, fit_params)
        except ValueError as error:  # eli5 runs such a call
            _warnings.warn(f"An argument of fit is ignored: {error}", stacklevel=3)

    def _measure(
        self, model: _typing.Any, data: _estimator._Data, **options: _typing.Any
    ) -> _result.Result:
        # Weights that no training can use weigh the scores, so that they are never ignored.
        if not self._prefit() and self._refit(data)[1].weights is not None:
            data = data._replace(sample_weight=None)
        options = {"random_state": self.rng_} | options
        return super()._measure(model, data, shuffle=_shuffles.Eli5Order(), **options)

    def _cross_validate(self, data: _estimator._Data) -> _result.Result:
        X, y, groups, weights, fit_params = data
        splitter = _model_selection.check_cv(self.cv, y, classifier=_is_classifier(self.estimator))
        if not (splits := list(splitter.split(X, y, groups))):
            raise ValueError("cv gave no splits. A generator can be used only once: pass a list.")
        (table, refit), rng, folds = self._refit(data), self.rng_, []
        for train, test in splits:
            own = [None if each is None else _safe_indexing(each, test) for each in (y, weights)]
            held_out = _estimator._Data(table.take(test), own[0], None, own[1], fit_params)
            result = self._measure(refit.fit(table, train), held_out, random_state=rng)
            folds.append(result._record)
            # The run drew from a copy. eli5's next fold carries on from where this one stopped.
            for _ in range(result.importances.size):
                rng.permutation(len(test))
        test_over_train = float(_np.mean([len(test) / len(train) for train, test in splits]))
        n_tested = len(_np.unique(_np.concatenate([test for _, test in splits])))
        return _result.Result(_side_by_side(folds, test_over_train, n_tested))

    def _summarise(self, result: _result.Result) -> None:
        super()._summarise(result)
        self.feature_importances_ = result.importances_mean


def _is_fitted(estimator: _typing.Any) -> bool:
    try:
        _validation.check_is_fitted(estimator)
    except (_exceptions.NotFittedError, AttributeError, TypeError):
        return False
    return True
