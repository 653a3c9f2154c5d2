"""Which input columns each output of a fitted transformer was made from."""

import copy
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from permview._adapters.models.declared import DECLARING, sources
from permview._adapters.models.wrappers import chain, class_name, is_a, known_name
from permview._base.errors import Unsupported

Origins = list[frozenset[int]]
"""For each column at some point in a pipeline, the columns of X behind it."""

_TAG = re.compile(r"\0(\d+)\0")
_SKLEARN = """Binarizer ColumnTransformer FeatureUnion FrozenEstimator FunctionTransformer
GenericUnivariateSelect KBinsDiscretizer MaxAbsScaler MinMaxScaler MissingIndicator OneHotEncoder
OrdinalEncoder Pipeline PowerTransformer QuantileTransformer RFE RFECV RobustScaler SelectFdr
SelectFpr SelectFromModel SelectFwe SelectKBest SelectPercentile SequentialFeatureSelector
SimpleImputer SplineTransformer StandardScaler TargetEncoder VarianceThreshold"""
_BY_COLUMN = {f"sklearn.{name}" for name in _SKLEARN.split()} | {
    *DECLARING,
    "skrub.SquashingScaler",
}
"""Steps that make each output from one input in the same row, or that only hold other steps."""
_SKRUB = "DatetimeEncoder Drop MinHashEncoder PassThrough StringEncoder ToCategorical"
_BY_CELL = {f"skrub.{name}" for name in _SKRUB.split()}
"""skrub's own encoders for one column that read each cell alone."""


_ACROSS_COLUMNS = """CountVectorizer HashingVectorizer Normalizer PolynomialFeatures
TfidfTransformer TfidfVectorizer TruncatedSVD"""
_BY_ROW = {f"sklearn.{name}" for name in _ACROSS_COLUMNS.split()}
"""Steps that read each row alone. If they are given one column, all that they make is its own."""


def trace(steps: Iterable[Any], inputs: Origins, *, sure: bool = False) -> Origins:
    """Follow `inputs` through the steps. Raises where a step does not say what it makes.

    With `sure`, it raises `Unsupported` for any step that is not known to work column by column.
    """
    for step in steps:
        inputs = _through(step, inputs, sure)
    return inputs


def _through(step: Any, inputs: Origins, sure: bool) -> Origins:
    if step is None or isinstance(step, str):
        return [] if step == "drop" else inputs
    if sure:
        _check(step, len(inputs))
    if not hasattr(step, "transform") or _is_elementwise(step):
        return inputs
    if is_a(step, "FrozenEstimator"):
        return _through(step.estimator, inputs, sure)
    if is_a(step, "Pipeline"):
        return trace((each for _, each in step.steps), inputs, sure=sure)
    if is_a(step, "FeatureUnion"):
        return [each for _, part in step.transformer_list for each in _through(part, inputs, sure)]
    if is_a(step, "ColumnTransformer"):
        return _by_branch(step, inputs, sure)
    if (name := class_name(type(step))) in DECLARING:
        return [inputs[position] for position in sources(step, name)]
    return _by_name(step, inputs)


def _check(step: Any, width: int) -> None:
    if known_name(step, _BY_COLUMN) is None:
        raise Unsupported(f"{type(step).__name__} is not known to work column by column")
    if getattr(step, "n_features_in_", width) != width:
        raise Unsupported(f"{type(step).__name__} gets other columns than it was fitted on")
    if is_a(step, "FunctionTransformer") and (step.kw_args or not _is_elementwise(step)):
        raise Unsupported("a FunctionTransformer's function may mix columns")
    for part in step.transformers_.values() if is_a(step, "TableVectorizer") else ():
        if known_name(part, _BY_CELL) is None:
            _through(part, [frozenset([0])], sure=True)


def _is_elementwise(step: Any) -> bool:
    return is_a(step, "FunctionTransformer") and isinstance(step.func, np.ufunc | None)


def branch_inputs(step: Any, width: int) -> Iterator[list[int]]:
    """The positions of the columns that each branch of a ColumnTransformer is given."""
    left = set(range(width))
    for name, _, selection in step.transformers_:
        # In scikit-learn 1.6, reading the remainder's own selection gives a warning.
        positions = sorted(left) if name == "remainder" else _positions(step, selection, width)
        left -= set(positions)
        yield positions


def _by_branch(step: Any, inputs: Origins, sure: bool) -> Origins:
    outputs: Origins = []
    branches = zip(step.transformers_, branch_inputs(step, len(inputs)), strict=True)
    for (name, branch, _), positions in branches:
        chosen, span = [inputs[position] for position in positions], step.output_indices_[name]
        if len(chosen) == 1 and (not sure or _is_by_row(branch)):  # such as a text's words
            outputs += chosen * (span.stop - span.start)
        elif span.stop > span.start:
            outputs += _through(branch, chosen, sure)
    return outputs


def _is_by_row(branch: Any) -> bool:
    steps = chain(branch)
    return bool(steps) and all(known_name(step, _BY_ROW) for step in steps)


def _positions(step: Any, selection: Any, width: int) -> list[int]:
    keys = [selection.start, selection.stop] if isinstance(selection, slice) else selection
    positions = pd.Series(np.arange(width), index=getattr(step, "feature_names_in_", None))
    named = any(isinstance(key, str) for key in np.ravel(np.array(keys, dtype=object)))
    selection = list(selection) if isinstance(selection, tuple) else selection
    found = positions.loc[selection] if named else positions.to_numpy()[selection]
    return [int(position) for position in np.ravel(found)]


def _by_name(step: Any, inputs: Origins) -> Origins:
    """Have the step name its outputs from tags, which no column name or category can imitate."""
    tags = np.array([f"\0{position}\0" for position in range(len(inputs))], dtype=object)
    known = {name: [at] for at, name in enumerate(getattr(step, "feature_names_in_", ()))}
    twin = copy.copy(step)
    if "feature_names_in_" in vars(twin):
        twin.feature_names_in_ = tags
    everything = frozenset().union(*inputs)
    outputs = []
    for name in twin.get_feature_names_out(tags):
        sources = [int(tag) for tag in _TAG.findall(name)] or known.get(name, [])
        outputs.append(frozenset().union(*(inputs[at] for at in sources)) or everything)
    return outputs
