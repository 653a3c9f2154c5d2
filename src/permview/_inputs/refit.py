"""The one way in which a model is fitted again: for ``cv=``, `select`, `DropColumn`, `effects`
and both estimators. It trains as the user did, or else refuses when it is made."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import sklearn
from sklearn.utils import _safe_indexing, get_tags  # both are documented API
from sklearn.utils.metadata_routing import process_routing

from permview._adapters.data import Swap, Table
from permview._adapters.data.truth import Truth
from permview._adapters.models import routing
from permview._adapters.models.clones import as_trained, remembered_arguments, unfitted
from permview._adapters.models.rankers import fit_arguments
from permview._base.types import Columns, Indices
from permview._inputs.pruning import CannotPrune, Layout, column_arguments, prune, schema_of


class Refit:
    """Fits clones of `model` on some of the rows that `truth` describes."""

    _on_all_columns: Any = None
    """A fitted clone, made only if pruning has to see what the steps make."""

    def __init__(
        self,
        model: Any,
        truth: Truth,
        *,
        seed: int | None,
        fit_params: Mapping[str, Any] | None = None,
        queries: Indices | None = None,
    ) -> None:
        """A `seed` of None leaves an unseeded model so. Only a ranker is told the `queries`."""
        given = dict(fit_params or {})
        self.template = as_trained(model, seed, any(key.endswith("eval_set") for key in given))
        self._routes = bool(sklearn.get_config()["enable_metadata_routing"])
        prefix, inner = routing.receiver(model)
        self._prefix = "" if self._routes else prefix
        if truth.native is not None:  # scikit-learn refuses numbers that are held as objects
            truth = replace(truth, native=truth.native.infer_objects())
        self._truth, self._inner = truth, unfitted(inner)
        self._queries = queries if queries is not None and fit_arguments(inner, queries) else None
        if self._queries is not None and truth.weights is not None and routing.WEIGHTS not in given:
            given[routing.WEIGHTS] = (
                None  # rankers weigh whole queries, so rows' weights only score
            )
        own_weights = [key for key in given if key.endswith(routing.WEIGHTS)]
        weights = given.pop(routing.WEIGHTS, None if own_weights else truth.weights)
        self._arguments = self._addressed(remembered_arguments(inner) | given)
        if weights is not None:
            self._arguments |= dict.fromkeys(self._weight_keywords(bool(own_weights)), weights)
        self._per_row = [
            key for key, value in self._arguments.items() if self._is_per_row(key, value)
        ]
        self._arguments |= {key: _copy(self._arguments[key]) for key in self._per_row}
        self._check_routing()

    def fit(self, X: Table, rows: Indices | None = None) -> Any:
        """A clone, fitted on these rows of X, or on all."""
        rows = np.arange(X.n_rows) if rows is None else rows
        arguments = dict(self._arguments)
        if self._queries is not None:
            rows = rows[np.argsort(self._queries[rows], kind="stable")]
            for key, value in fit_arguments(self._inner, self._queries[rows]).items():
                arguments[self._prefix + key] = value
        arguments |= {key: _safe_indexing(self._arguments[key], rows) for key in self._per_row}
        model = unfitted(self.template)
        with sklearn.config_context(enable_metadata_routing=self._routes):
            model.fit(X.take(rows), self._truth.at(rows)[0], **arguments)
        return model

    def without(self, X: Table, columns: Columns) -> Self:
        """The same refit, for X less these columns. It may raise `CannotPrune`."""
        layout, twin = Layout.of(schema_of(X), columns), copy.copy(self)
        try:
            pruned = prune(self.template, self._arguments, layout)
        except CannotPrune:
            if self._on_all_columns is None:
                self._on_all_columns = self.fit(X)
            pruned = prune(self.template, self._arguments, layout, self._on_all_columns)
        twin.template, twin._arguments = pruned
        return twin

    def of_guess(self, dummy: Any) -> Any:
        """`dummy` ignores X. It is fitted on the same y and weights as the clones."""
        y = self._truth.y
        return dummy.fit(np.zeros((len(y), 1)), y, sample_weight=self.weights)

    @property
    def weights(self) -> Any:
        """Those that the training gets, or None."""
        given = (value for key, value in self._arguments.items() if key.endswith(routing.WEIGHTS))
        return next(given, None)

    def _addressed(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """A keyword that names no step goes to the last one."""
        addressed = {}
        for key, value in arguments.items():
            is_splitters = key == "groups" and hasattr(self.template, "cv")
            if "__" in key or is_splitters or self._routes:
                addressed[key] = value
            elif routing.accepts(self._inner, key):
                addressed[self._prefix + key] = value
            else:
                raise ValueError(f"fit_params: {type(self._inner).__name__}.fit takes no {key!r}.")
        return addressed

    def _weight_keywords(self, insists: bool) -> list[str]:
        """Empty for a model that cannot be trained with weights, unless the user `insists`."""
        model = self.template
        if self._routes:
            return [routing.WEIGHTS] if insists or routing.wants_weights(model) else []
        keywords = routing.weight_keywords(model)
        if not keywords and routing.is_router(model) and routing.can_learn_weights(model):
            # Such wrappers as OneVsRestClassifier pass weights on only by metadata routing.
            self._routes, keywords = True, [routing.WEIGHTS]
            with sklearn.config_context(enable_metadata_routing=True):
                routing.request_weights(model)
        if insists and not keywords:
            raise ValueError(f"fit_params: this {type(model).__name__} takes no sample_weight.")
        return keywords

    def _check_routing(self) -> None:
        if not (self._routes and self._arguments and routing.is_router(self.template)):
            return
        try:
            with sklearn.config_context(enable_metadata_routing=True):
                process_routing(self.template, "fit", **self._arguments)
        except (TypeError, ValueError, NotImplementedError) as error:
            raise ValueError(
                f"This {type(self.template).__name__} cannot be refitted with "
                f"{', '.join(self._arguments)}. To train without weights, pass "
                f"fit_params={{'sample_weight': None}}. {error}"
            ) from error

    def _is_per_row(self, key: str, value: Any) -> bool:
        if key.endswith(("X_val", "y_val", "eval_X", "eval_y")) or column_arguments({key: [0]}):
            return False  # their length may match by chance
        shape = (len(value),) if isinstance(value, list) else getattr(value, "shape", ())
        return bool(shape[:1] == (len(self._truth.y),))


def check_refittable(model: Any, caller: str, instead: str = "") -> None:
    """`caller` is the option or function that would refit."""
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "get_params")):
        name = model.__name__ if isinstance(model, type) else type(model).__name__
        raise TypeError(
            f"{caller} needs a scikit-learn estimator that it can clone and fit, not {name}. "
            f"Pass an instance such as Ridge(){instead}."
        )
    if hasattr(model, "__sklearn_tags__") and get_tags(model).input_tags.pairwise:
        raise ValueError(
            f"{caller} cannot refit a model on a precomputed kernel or distances, whose columns "
            "are training rows and not features. Pass the features, and compute the kernel in the "
            "model."
        )


def with_constant(table: Table, rows_by_column: Mapping[int, int]) -> Any:
    """X with each of these columns held at one row's value, which is as good as dropping it."""
    rows = np.arange(table.n_rows)
    swaps = [
        Swap(slice(0, len(rows)), (column,), np.full(len(rows), row))
        for column, row in rows_by_column.items()
    ]
    return table.take(rows, swaps)


def _copy(values: Any) -> Any:
    return _safe_indexing(values, np.arange(np.shape(values)[0]))
