"""The parameters of one estimator that refer to its columns, and their values after pruning."""

import ast
import json
import re
from collections.abc import Callable, Iterator, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from permview._adapters.data import as_table
from permview._adapters.models.wrappers import is_a
from permview._inputs.pruning.layout import CannotPrune, Layout, UnknownColumns

Rule = Callable[[Any, Layout], Any]


def _one_each(values: Any, layout: Layout) -> Any:
    """A value for each column, or a dict of values by column."""
    if isinstance(values, Mapping):
        return _first_ones(values, layout)
    return _first_ones(values, layout.with_width(len(values)))


def _first_ones(values: Any, layout: Layout) -> Any:
    """As `_one_each`, where the list may end before the columns do."""
    if isinstance(values, Mapping):
        return {layout.moved(key): value for key, value in values.items() if layout.keeps(key)}
    kept = layout.kept_positions(len(values))
    if isinstance(values, list | tuple):
        return type(values)(values[at] for at in kept)
    return np.asarray(values)[kept]


def _last_axis(values: Any, layout: Layout) -> Any:
    return np.transpose(_one_each(np.transpose(values), layout))


def _some(keys: Any, layout: Layout) -> Any:
    """Names, positions or a mask."""
    if np.asarray(list(keys)).dtype == bool:
        return _one_each(keys, layout)
    return layout.narrowed(keys)


def _groups(groups: Any, layout: Layout) -> Any:
    groups = [groups] if any(isinstance(each, Integral) for each in groups) else groups
    return [kept for group in groups if (kept := layout.narrowed(group))] or None


def _rows(X: Any, layout: Layout) -> Any:
    if is_a(X, "Pool"):
        raise CannotPrune("a Pool cannot be cut to fewer columns")
    table = as_table(X)
    kept = layout.with_width(table.width).kept_positions(table.width)
    return table.keep(np.arange(table.n_rows), tuple(kept))


def _tables(tables: Any, layout: Layout) -> Any:
    if isinstance(tables, tuple):
        return tuple(_rows(X, layout) for X in tables)
    return _rows(tables, layout)


def _eval_sets(sets: Any, layout: Layout) -> Any:
    if isinstance(sets, list):
        return [_eval_sets(each, layout) for each in sets]
    return (_rows(sets[0], layout), *sets[1:]) if isinstance(sets, tuple) else _rows(sets, layout)


def _refuse(value: Any, layout: Layout) -> Any:
    raise CannotPrune("it refers to columns in a form that permview does not read")


def _named(rule: Rule, names: str) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


_RULES: dict[str, dict[str, Rule]] = {
    "OneHotEncoder": _named(_one_each, "categories drop"),
    "OrdinalEncoder": {"categories": _one_each},
    "TargetEncoder": {"categories": _one_each},
    "KBinsDiscretizer": {"n_bins": _one_each},
    "SplineTransformer": {"knots": _last_axis},
    "IterativeImputer": _named(_one_each, "min_value max_value"),
    "CategoricalNB": {"min_categories": _one_each},
    "XGBModel": {
        "monotone_constraints": _first_ones,
        "interaction_constraints": _groups,
        **_named(_one_each, "feature_types feature_weights"),
    },
    "LGBMModel": {
        **_named(_one_each, "monotone_constraints monotone_constraint mc feature_name"),
        **_named(_one_each, "feature_contri feature_contrib fc fp feature_penalty"),
        **_named(_one_each, "cegb_penalty_feature_lazy cegb_penalty_feature_coupled"),
        **_named(_some, "categorical_feature categorical_column cat_feature cat_column"),
        "max_bin_by_feature": _one_each,
        "interaction_constraints": _groups,
        **_named(_refuse, "forcedsplits_filename forcedbins_filename"),
    },
    "CatBoost": {
        **_named(_some, "cat_features text_features embedding_features ignored_features"),
        **_named(_first_ones, "monotone_constraints feature_weights"),
        **_named(_first_ones, "first_feature_use_penalties per_object_feature_penalties"),
        "per_float_feature_quantization": _refuse,
    },
}
"""By the name of a class or its base class. They cover the arguments of ``fit`` too."""
_FOR_ANY: dict[str, Rule] = {
    **_named(_one_each, "monotonic_cst length_scale"),
    "categorical_features": _some,
    "interaction_cst": _groups,
    "coef_init": _last_axis,
    "eval_set": _eval_sets,
    **_named(_tables, "X_val eval_X"),
}
WORKS_ON = ("cols", "variables", "features_to_drop")
"""With these, steps of category_encoders, feature-engine and skrub list the columns they act on."""

_SIZES = {
    "n_components": "PCA IncrementalPCA TruncatedSVD NMF MiniBatchNMF FastICA FactorAnalysis "
    "PLSRegression PLSCanonical PLSSVD CCA LinearDiscriminantAnalysis "
    "NeighborhoodComponentsAnalysis",
    "n_clusters": "FeatureAgglomeration",
    "n_features_to_select": "RFE SequentialFeatureSelector PermutationSelector",
    "min_features_to_select": "RFECV",
    "k": "SelectKBest",
    "max_features": "BaseDecisionTree BaseForest BaseGradientBoosting BaseBagging SelectFromModel",
}
"""Whole numbers that should not exceed the number of columns, and the classes that have them."""
_TAKE_ANY_SIZE = ("SelectKBest", "RFE", "BaseDecisionTree", "BaseForest", "BaseGradientBoosting")
_AS_PARAMETERS = {
    "CatBoost": {name: name for name in ("cat_features", "text_features", "embedding_features")},
    "LGBMModel": {"categorical_feature": "categorical_column"},
    "XGBModel": {"feature_weights": "feature_weights"},
}
"""Arguments of ``fit`` that describe columns, and the parameters that say the same."""


def narrowed(estimator: Any, name: str, value: Any, layout: Layout) -> Any:
    """A parameter or an argument of ``fit``, for the kept columns. `value` itself if it holds."""
    rules = next((own for kind, own in _RULES.items() if is_a(estimator, kind)), {})
    rule = rules.get(name) or _FOR_ANY.get(name)
    try:
        if name in WORKS_ON and isinstance(value, str | list | tuple):
            return layout.narrowed([value] if isinstance(value, str) else value)
        if isinstance(value, Integral) and is_a(estimator, *_SIZES.get(name, "").split()):
            return _capped(estimator, int(value), layout)
        if rule is None:
            _check_names(name, value, layout)
        elif isinstance(value, str) and rule is not _refuse:
            return _in_text(rule, value, layout)
        elif hasattr(value, "__len__") or is_a(value, "Pool"):
            return rule(value, layout)
    except CannotPrune as error:
        raise type(error)(f"{name} cannot be narrowed, as {error}") from None
    return value


def column_arguments(fit_params: Mapping[str, Any] | None) -> dict[str, list[Any]]:
    """Those of `fit_params` that describe columns, as plain lists under their own names."""
    known = {name for names in _AS_PARAMETERS.values() for name in names}
    return {
        name: [each.item() if isinstance(each, np.generic) else each for each in value]
        for key, value in (fit_params or {}).items()
        if (name := key.rpartition("__")[2]) in known and not isinstance(value, str | None)
    }


def as_parameters(estimator: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that tell this estimator what `arguments` would tell its ``fit``."""
    names = next((own for kind, own in _AS_PARAMETERS.items() if is_a(estimator, kind)), {})
    return {names[name]: value for name, value in arguments.items() if name in names}


def _capped(estimator: Any, size: int, layout: Layout) -> int:
    solvers = (getattr(estimator, name, "") for name in ("svd_solver", "algorithm"))
    needs_one_more = "arpack" in solvers or is_a(estimator, "SequentialFeatureSelector")
    most = layout.n_kept - needs_one_more
    if layout.is_exact:
        return min(size, max(most, 1))
    if size > most and not is_a(estimator, *_TAKE_ANY_SIZE):
        raise UnknownColumns("the number of columns that reach it depends on the data")
    return size


def _in_text(rule: Rule, text: str, layout: Layout) -> Any:
    """Boosters take lists as text too: "(1,0,-1)", "[[0,1],[2]]" or "0:1,age:-1"."""
    if not re.search(r"[\d:]", text):  # a word such as "auto"
        return text
    try:
        if ":" in text:
            pairs = (each.strip().rsplit(":", 1) for each in text.split(","))
            value = {int(key) if key.isdigit() else key: json.loads(n) for key, n in pairs}
        else:
            value = ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return _refuse(text, layout)
    new = rule((value,) if isinstance(value, int | float) else value, layout)
    # XGBoost reads positions only from text. LightGBM's has no outer brackets.
    is_json = rule is _groups and new and re.match(r"\s*\[\s*\[", text)
    return json.dumps(new) if is_json else new


def _check_names(name: str, value: Any, layout: Layout) -> None:
    """A parameter that has no rule must not list a dropped column."""
    if isinstance(value, str) or name in ("class_weight", "class_weights", "class_names"):
        return
    words = set(_words(value))
    for column in layout if words else ():
        if column.kept is False and column.name in words:
            raise CannotPrune(f"it names the dropped column {column.name!r}")


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple | set):
        for each in value.items() if isinstance(value, Mapping) else value:
            yield from _words(each)
