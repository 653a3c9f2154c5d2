"""Which input columns each output of a fitted transformer was made from."""

import copy
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from permview._adapters.weights.wrappers import is_a, transforms

Origins = list[frozenset[int]]
"""For each column at some point in a pipeline, the columns of X behind it."""

_TAG = re.compile(r"\0(\d+)\0")


def trace(steps: Iterable[Any], inputs: Origins) -> Origins:
    """Follow `inputs` through the steps. Raises where a step does not say what it makes."""
    for step in steps:
        inputs = _through(step, inputs)
    return inputs


def _through(step: Any, inputs: Origins) -> Origins:
    if isinstance(step, str) and step == "drop":
        return []
    if not transforms(step) or _is_elementwise(step):
        return inputs
    if is_a(step, "FrozenEstimator"):
        return _through(step.estimator, inputs)
    if is_a(step, "Pipeline"):
        return trace((each for _, each in step.steps), inputs)
    if is_a(step, "FeatureUnion"):
        return [origin for _, part in step.transformer_list for origin in _through(part, inputs)]
    if is_a(step, "ColumnTransformer"):
        return _by_branch(step, inputs)
    return _by_name(step, inputs)


def _is_elementwise(step: Any) -> bool:
    return is_a(step, "FunctionTransformer") and isinstance(step.func, np.ufunc | None)


def _by_branch(step: Any, inputs: Origins) -> Origins:
    outputs: Origins = []
    left = set(range(len(inputs)))
    for name, branch, selection in step.transformers_:
        # In scikit-learn 1.6, reading the remainder's own selection gives a warning.
        rest = name == "remainder"
        positions = sorted(left) if rest else _positions(step, selection, len(inputs))
        left -= set(positions)
        chosen, span = [inputs[position] for position in positions], step.output_indices_[name]
        if len(chosen) == 1:  # whatever is made from one column belongs to it, such as its words
            outputs += chosen * (span.stop - span.start)
        elif span.stop > span.start:
            outputs += _through(branch, chosen)
    return outputs


def _positions(step: Any, selection: Any, width: int) -> list[int]:
    keys = [selection.start, selection.stop] if isinstance(selection, slice) else selection
    positions = pd.Series(np.arange(width), index=getattr(step, "feature_names_in_", None))
    named = any(isinstance(key, str) for key in np.ravel(np.array(keys, dtype=object)))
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
