"""Which input column each output of a scikit-learn transformer is made from."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from permview._base.types import Indices
from permview._predict.base import Unsupported
from permview._predict.recognise import known_name


def sources(step: Any, inputs: Indices) -> Indices:
    """For each output of `step`, the one of `inputs` that it depends on, in the same row."""
    if step is None or isinstance(step, str):
        return inputs[:0] if step == "drop" else inputs
    if (name := known_name(step, _RULES)) is None:
        raise Unsupported(f"{type(step).__name__} is not known to work column by column")
    if getattr(step, "n_features_in_", len(inputs)) != len(inputs):
        raise Unsupported(f"{type(step).__name__} gets other columns than it was fitted on")
    return np.asarray(_RULES[name](step, inputs))


def _function(step: Any, inputs: Indices) -> Indices:
    if step.func is None or (isinstance(step.func, np.ufunc) and not step.kw_args):
        return inputs
    raise Unsupported("a FunctionTransformer's function may mix columns")


def _imputer(step: Any, inputs: Indices) -> Indices:
    kept = inputs if step.keep_empty_features else inputs[~pd.isna(step.statistics_)]
    return np.concatenate([kept, inputs[step.indicator_.features_]]) if step.add_indicator else kept


def _one_hot(step: Any, inputs: Indices) -> Indices:
    widths = np.array([len(levels) for levels in step.categories_])
    for column, rare in enumerate(getattr(step, "infrequent_categories_", ())):
        widths[column] -= 0 if rare is None else len(rare) - 1
    if step.drop_idx_ is not None:
        widths -= [dropped is not None for dropped in step.drop_idx_]
    return np.repeat(inputs, widths)


def _bins(step: Any, inputs: Indices) -> Indices:
    return inputs if step.encode == "ordinal" else np.repeat(inputs, step.n_bins_)


def _evenly(step: Any, inputs: Indices) -> Indices:
    return np.repeat(inputs, len(step.get_feature_names_out()) // len(inputs))


def _selector(step: Any, inputs: Indices) -> Indices:
    return np.asarray(inputs[step.get_support()])


def _chain(step: Any, inputs: Indices) -> Indices:
    for _, part in step.steps:
        inputs = sources(part, inputs)
    return inputs


def _union(step: Any, inputs: Indices) -> Indices:
    return np.concatenate([sources(part, inputs) for _, part in step.transformer_list])


def _by_column(step: Any, inputs: Indices) -> Indices:
    positions = pd.Series(range(len(inputs)), getattr(step, "feature_names_in_", None))
    parts, left = [inputs[:0]], np.ones(len(inputs), dtype=bool)
    for name, part, key in step.transformers_:
        chosen = np.flatnonzero(left) if name == "remainder" else _select(positions, key)
        left[chosen] = False
        if len(chosen):
            parts.append(sources(part, inputs[chosen]))
    return np.concatenate(parts)


def _select(positions: pd.Series, key: Any) -> Indices:
    """The columns that a ColumnTransformer means by `key`: names, positions, a mask or a slice."""
    if isinstance(key, slice):
        named = isinstance(key.start, str) or isinstance(key.stop, str)
    else:
        key = np.atleast_1d(key).tolist()
        named = any(isinstance(each, str) for each in key)
    return np.asarray(positions.loc[key] if named else positions.iloc[key])


_ONE_TO_ONE = """Binarizer MaxAbsScaler MinMaxScaler OrdinalEncoder PowerTransformer
QuantileTransformer RobustScaler StandardScaler"""
_SELECTORS = """GenericUnivariateSelect RFE RFECV SelectFdr SelectFpr SelectFromModel SelectFwe
SelectKBest SelectPercentile SequentialFeatureSelector VarianceThreshold"""
_RULES: dict[str, Callable[[Any, Indices], Indices]] = {
    **{f"sklearn.{name}": lambda _, inputs: inputs for name in _ONE_TO_ONE.split()},
    **{f"sklearn.{name}": _selector for name in _SELECTORS.split()},
    "sklearn.ColumnTransformer": _by_column,
    "sklearn.FeatureUnion": _union,
    "sklearn.FunctionTransformer": _function,
    "sklearn.KBinsDiscretizer": _bins,
    "sklearn.OneHotEncoder": _one_hot,
    "sklearn.Pipeline": _chain,
    "sklearn.SimpleImputer": _imputer,
    "sklearn.SplineTransformer": _evenly,
    "sklearn.TargetEncoder": _evenly,
}
