"""Follows the columns through a model's pipelines, branches and wrappers, and prunes each step."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from permview._adapters.models import routing
from permview._adapters.models.clones import (
    as_trained,
    fitted_member,
    is_fitted,
    members,
    remembered_arguments,
    unfitted,
)
from permview._adapters.models.wrappers import LIBRARIES, is_a
from permview._inputs.pruning import parameters
from permview._inputs.pruning.branches import branches
from permview._inputs.pruning.layout import CannotPrune, Column, Layout, UnknownColumns
from permview._inputs.pruning.outputs import outputs

_KNOWN = (*LIBRARIES, "category_encoders", "feature_engine", "skrub", "permview")
_GRIDS = ("param_grid", "param_distributions")
_GONE: Any = object()
"""The value of a parameter whose step was taken out."""


def prune(
    template: Any, arguments: Mapping[str, Any], layout: Layout, fitted: Any = None
) -> tuple[Any, dict[str, Any]]:
    """An unfitted model and the arguments of its ``fit``, for the kept columns.

    `fitted` is the same model, fitted on all columns. It shows what depends on the data, such as
    the number of dummies. Nothing that is passed is changed.
    """
    walk = _Walk()
    pruned, _ = walk.through(template, layout, fitted)
    early = getattr(template, "transform_input", None) or ()  # the pipeline transforms these
    return pruned, {
        key: walk.argument(key, value, layout if key in early else walk.reaching)
        for key, value in arguments.items()
    }


def for_shipping(model: Any, layout: Layout, arguments: Mapping[str, Any]) -> Any:
    """A pruned clone whose parameters also hold what `arguments` and a fitted booster know."""
    inner = routing.receiver(model)[1]
    fitted = model if is_fitted(model) else None
    if fitted is not None:
        _check_same_columns(fitted, layout)
    walk, template = _Walk(), as_trained(model, None, has_eval_set=fitted is None)
    try:
        pruned = unfitted(walk.through(template, layout, fitted)[0])
        told = remembered_arguments(inner) | dict(arguments)
        told = {key: walk.argument(key, value, walk.reaching) for key, value in told.items()}
        _tell(routing.receiver(pruned)[1], told, walk.reaching, is_first=inner is model)
    except CannotPrune as error:
        remedy = "Take the dropped columns out of that step yourself."
        if isinstance(error, UnknownColumns) and fitted is None:
            remedy = "Fit the model on all the columns first, and prune the fitted one."
        raise ValueError(f"This model cannot be pruned. {error}. {remedy}") from None
    return pruned


def _check_same_columns(fitted: Any, layout: Layout) -> None:
    if (width := getattr(fitted, "n_features_in_", 0)) and width != len(layout):
        raise ValueError(
            f"The model was fitted on {width:,} columns, and the selection is among "
            f"{len(layout):,}. Pass the model that takes all of them."
        )
    own = [each.name for each in layout]
    names = list(getattr(fitted, "feature_names_in_", own))
    if names != own and set(names) == set(own):  # LightGBM, for one, changes some names
        raise ValueError(
            "The model was fitted on the selection's columns in another order. Pass it unfitted, "
            "or fitted on the X that was selected from."
        )


def _tell(booster: Any, arguments: Mapping[str, Any], layout: Layout, is_first: bool) -> None:
    """Set the parameters that stand for `arguments`. If it `is_first`, it sees X's own dtypes."""
    told = parameters.as_parameters(booster, arguments)
    if columns := told.pop("categorical_column", None):
        # As a parameter, LightGBM takes only positions, and a category dtype overrules them.
        kept = [each for each in layout if each.kept]
        places = {each.name: at for at, each in enumerate(kept) if layout.is_exact}
        positions = {places.get(key, key) for key in columns}
        automatic = {at for at, each in enumerate(kept) if is_first and each.dtype == "category"}
        if any(isinstance(key, str) for key in positions):
            raise UnknownColumns(
                "LightGBM: the positions of categorical_feature depend on the data"
            )
        if automatic and not positions <= automatic:
            raise ValueError(
                "No parameter of LightGBM can hold a categorical_feature that mixes columns of "
                "the category dtype with others. Give all of them that dtype."
            )
        if not automatic:
            told["categorical_column"] = sorted(positions)
    if told:
        booster.set_params(**told)


class _Walk:
    """Each method gives a step for the kept columns, and the layout of what that step makes."""

    receiver: Any = None
    """The latest estimator that was met. The last one gets the keywords of ``fit``."""
    reaching = Layout()
    """The columns that reach it."""

    def argument(self, key: str, value: Any, layout: Layout) -> Any:
        """A keyword's value for the kept columns."""
        if layout.is_whole:
            return value
        with _blaming(self.receiver):
            return parameters.narrowed(self.receiver, key.rpartition("__")[2], value, layout)

    def through(self, step: Any, layout: Layout, fitted: Any) -> tuple[Any, Layout]:
        if step is None or isinstance(step, str):
            return step, Layout() if step == "drop" else layout
        if type(fitted) is not type(step) or not is_fitted(fitted):  # a search may swap steps
            fitted = None
        if not layout.is_exact and (width := getattr(fitted, "n_features_in_", 0)):
            layout = _with_names(layout.with_width(width), fitted)
        if not layout.is_whole:
            return self._by_kind(step, layout, fitted)
        try:  # the step stays as it is, but later ones may need to know what it makes
            return step, self._by_kind(step, layout, fitted)[1]
        except CannotPrune:
            self.receiver, self.reaching = step, layout
            return step, Layout.block(True)

    def _by_kind(self, step: Any, layout: Layout, fitted: Any) -> tuple[Any, Layout]:
        if is_a(step, "Pipeline"):
            return self._pipeline(step, layout, fitted)
        if is_a(step, "ColumnTransformer"):
            return self._column_transformer(step, layout, fitted)
        if is_a(step, "FeatureUnion"):
            return self._union(step, layout, fitted)
        self.receiver, self.reaching = step, layout
        pruned = step if layout.is_whole else self._estimator(step, layout, fitted)
        if isinstance(pruned, str) or not hasattr(step, "transform"):
            return pruned, layout
        return pruned, outputs(step, pruned, layout, fitted)

    def _branch(self, step: Any, layout: Layout, fitted: Any) -> tuple[Any, Layout]:
        """A branch may lose all of its columns."""
        if not layout.is_empty:
            return self.through(step, layout, fitted)
        made = self.through(step, layout.with_all(kept=True), fitted)[1] if layout else layout
        return step, made.with_all(kept=False)

    def _pipeline(self, pipeline: Any, layout: Layout, fitted: Any) -> tuple[Any, Layout]:
        done, steps = dict(fitted.steps) if fitted is not None else {}, []
        for name, step in pipeline.steps:
            if layout.is_empty and hasattr(step, "predict"):
                raise CannotPrune(f"{type(step).__name__}: none of the kept columns reaches it")
            step, layout = self._branch(step, layout, done.get(name))
            steps.append((name, step))
        return _with(pipeline, steps=steps), layout

    def _column_transformer(self, whole: Any, layout: Layout, fitted: Any) -> tuple[Any, Layout]:
        done = fitted.named_transformers_ if fitted is not None else {}
        with _blaming(whole):
            found = list(branches(whole, layout, fitted))
        kept, made, remainder = [], [], whole.remainder
        for name, step, picked, selection in found:
            step, own = self._branch(step, picked, done.get(name))
            made += _prefixed(own, name, whole.verbose_feature_names_out)
            if name == "remainder":
                remainder = step
            elif not (picked.is_empty or (own and own.is_empty)):
                kept.append((name, step, selection))
        weights = _only(whole.transformer_weights, ["remainder", *(name for name, *_ in kept)])
        pruned = _with(whole, transformers=kept, remainder=remainder, transformer_weights=weights)
        return pruned, Layout(made)

    def _union(self, union: Any, layout: Layout, fitted: Any) -> tuple[Any, Layout]:
        done = dict(fitted.transformer_list) if fitted is not None else {}
        kept, made = [], []
        for name, step in union.transformer_list:
            step, own = self.through(step, layout, done.get(name))
            made += _prefixed(own, name, union.verbose_feature_names_out)
            if not own.is_empty:
                kept.append((name, step))
        weights = _only(union.transformer_weights, [name for name, _ in kept])
        return _with(union, transformer_list=kept, transformer_weights=weights), Layout(made)

    def _estimator(self, step: Any, layout: Layout, fitted: Any) -> Any:
        """A transformer or predictor, with the estimators that it wraps."""
        inside, changes = members(step), {}
        with _blaming(step):
            _check_code(step)
            for key, value in step.get_params().items():
                if key.partition("__")[0] in (*inside, *_GRIDS, "estimators"):
                    continue
                new = parameters.narrowed(step, key.rpartition("__")[2], value, layout)
                if new is not value:
                    changes[key] = new
        if any(changes.get(name) == [] for name in parameters.WORKS_ON):
            if is_a(step, "SelectCols"):
                raise CannotPrune("SelectCols: it picks none of the kept columns")
            return "passthrough"
        for name, member, reaching in _wrapped(step, layout):
            own = fitted_member(fitted, name) if fitted is not None else None
            changes[name] = self.through(member, reaching, own)[0]
        for name in (name for name in _GRIDS if hasattr(step, name)):
            best = getattr(fitted, "best_estimator_", None)
            changes[name] = _grid(step.estimator, getattr(step, name), layout, best)
        return unfitted(step).set_params(**changes) if changes else step


def _wrapped(step: Any, layout: Layout) -> Iterator[tuple[str, Any, Layout]]:
    """The members that see X, and the columns that each one sees."""
    if not (hasattr(step, "predict") or hasattr(step, "get_support") or hasattr(step, "cv")):
        return
    for name, member in members(step).items():
        if name == "final_estimator":
            if step.passthrough:
                yield name, member, Layout([*Layout.block(True), *layout])
        elif is_a(step, "ClassifierChain", "RegressorChain"):
            yield name, member, Layout([*layout, *Layout.block(True)])
        elif not (name == "transformer" and is_a(step, "TransformedTargetRegressor")):
            yield name, member, layout


def _grid(estimator: Any, grid: Any, layout: Layout, fitted: Any) -> Any:
    """A search's candidates, each pruned as if it were the estimator's own value."""
    if not isinstance(grid, Mapping):
        return [_grid(estimator, each, layout, fitted) for each in grid]

    def pruned(key: str, value: Any) -> Any:
        owners = {name: grid[name][0] for name in grid if key.startswith(f"{name}__")}
        chosen = copy.deepcopy(owners | {key: value})
        model = _Walk().through(unfitted(estimator).set_params(**chosen), layout, fitted)[0]
        new = model.get_params().get(key, _GONE)
        return value if new is chosen[key] else new

    narrowed = {}
    for key, values in grid.items():
        if hasattr(values, "rvs"):  # a distribution
            top = values.support()[1] if hasattr(values, "pmf") else np.inf
            probe = int(top) if np.isfinite(top) else values.rvs(random_state=0)
            if (new := pruned(key, probe)) is not _GONE:
                is_too_large = np.isscalar(new) and new != probe
                narrowed[key] = (
                    list(range(min(values.support()[0], new), new + 1)) if is_too_large else values
                )
        elif kept := [new for value in values if (new := pruned(key, value)) is not _GONE]:
            is_sizes = all(type(each) is int for each in kept)
            narrowed[key] = list(dict.fromkeys(kept)) if is_sizes else kept
    return narrowed


def _check_code(step: Any) -> None:
    """Code that permview cannot read may pick columns by position, and then pick others."""
    if is_a(step, "FrozenEstimator"):
        raise CannotPrune("it is never fitted again, so it needs the columns that it had")
    if is_a(step, "FunctionTransformer", "FunctionSampler"):
        if not isinstance(step.func, np.ufunc | None) or step.kw_args:
            raise CannotPrune("it gets dropped columns, and its function may count on them")
        return
    is_known = type(step).__module__.partition(".")[0] in _KNOWN
    if not (is_known or hasattr(step, "predict") or is_a(step, "OneToOneFeatureMixin")):
        raise CannotPrune("it gets dropped columns, and its code may count on them")


@contextmanager
def _blaming(step: Any) -> Iterator[None]:
    try:
        yield
    except CannotPrune as error:
        raise type(error)(f"{type(step).__name__}: {error}") from None


def _with(step: Any, **values: Any) -> Any:
    twin = copy.copy(step)
    vars(twin).update(values)
    return twin


def _only(weights: Mapping[str, float] | None, names: list[str]) -> Mapping[str, float] | None:
    return weights and {name: weight for name, weight in weights.items() if name in names}


def _with_names(layout: Layout, fitted: Any) -> Layout:
    names = getattr(fitted, "feature_names_in_", getattr(fitted, "feature_names_", None))
    if names is None or not layout.is_exact:
        return layout
    return Layout(c._replace(name=c.name or str(n)) for c, n in zip(layout, names, strict=True))


def _prefixed(layout: Layout, branch: str, style: Any) -> list[Column]:
    """`style` is a ``verbose_feature_names_out``."""

    def named(column: Column) -> str | None:
        if style is False:
            return column.name
        if style is True:
            return f"{branch}__{column.name or ''}" if column.name or column.is_block else None
        if column.is_block or column.name is None:
            return None
        if callable(style):
            return str(style(branch, column.name))
        return str(style.format(transformer_name=branch, feature_name=column.name))

    return [each._replace(name=named(each)) for each in layout]
