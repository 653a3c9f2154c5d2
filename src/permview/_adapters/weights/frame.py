"""The model's weights as a table."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from permview._adapters.models.origins import trace
from permview._adapters.models.wrappers import take_apart
from permview._adapters.weights.own import Own, read

BIAS = "<BIAS>"


def weights(model: Any, *, feature_names: Iterable[Hashable] | None = None) -> pd.DataFrame:
    """A fitted model's own weights, largest first, as eli5 defines them.

    Parameters
    ----------
    model : fitted estimator
        A tree, ensemble or linear model, or one from XGBoost, LightGBM or CatBoost. Pipelines and
        searches give the weights of the model inside, under the transformed columns' names.
    feature_names : list, optional
        Names for the columns of X, or for those that reach a pipeline's last step.

    Returns
    -------
    pandas.DataFrame
        ``feature, weight``, with ``std`` across the trees of a scikit-learn ensemble. A linear
        model gives ``target, feature, weight``: its non-zero coefficients and ``<BIAS>``, for each
        class or target.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[0, 0], [0, 1]], [0, 1])
    >>> weights(tree, feature_names=["a", "b"])
      feature  weight
    0       b     1.0
    1       a     0.0
    """
    steps, final = take_apart(model)
    if hasattr(final, "__sklearn_tags__"):
        check_is_fitted(final)
    own = read(final)
    if own is None:
        raise TypeError(
            f"model: this {type(final).__name__} has no weights of its own. "
            "permview.importance(model, X, y) measures any fitted model."
        )
    given = None if feature_names is None else list(feature_names)
    names = _names(steps, final, own, given, list(getattr(model, "feature_names_in_", ())))
    return _coefficients(own, names) if own.targets else _importances(own, names)


def _names(
    steps: list[Any], final: Any, own: Own, given: list[Any] | None, inputs: list[Any]
) -> list[Any]:
    width = own.values.shape[1]
    derived = _derived(steps, given)
    if derived is None and given is None:
        derived = list(getattr(final, "feature_names_in_", own.names or ()))
    if derived is not None and len(derived) == width:
        return derived
    if given is None:
        return _traced(steps, inputs, width) or [f"x{column}" for column in range(width)]
    if len(given) != width:
        raise ValueError(
            f"feature_names has {len(given)} names, but the model has {width} weights. "
            "Give one name for each, or leave it out."
        )
    return given


def _derived(steps: list[Any], names: Any) -> list[Any] | None:
    """What the steps call their outputs, if they all say."""
    try:
        for step in steps:
            names = step.get_feature_names_out(names)
    except (AttributeError, TypeError, ValueError):
        return None
    return None if names is None else list(names)


def _traced(steps: list[Any], inputs: list[Any], width: int) -> list[str]:
    """Where a step names nothing, the input behind each output: ``age``, ``city[0]``, ..."""
    try:
        origins = trace(steps, [frozenset([at]) for at in range(len(inputs))])
        names = pd.Series([str(inputs[at]) for (at,) in origins], dtype=object)
    except Exception:  # a step hides what it does, or mixes columns
        return []
    numbered = names + names.groupby(names).cumcount().map("[{}]".format)
    return list(numbered.where(names.duplicated(keep=False), names)) if len(names) == width else []


def _importances(own: Own, names: list[Any]) -> pd.DataFrame:
    frame = pd.DataFrame({"feature": names, "weight": own.values[0]})
    if own.members is not None:
        frame["std"] = own.members.std(axis=0)
    return _largest_first(frame)


def _coefficients(own: Own, names: list[Any]) -> pd.DataFrame:
    assert own.bias is not None
    blocks = []
    for target, row, bias in zip(own.targets, own.values, own.bias, strict=True):
        columns = {"target": target, "feature": [*names, BIAS], "weight": np.append(row, bias)}
        block = pd.DataFrame(columns)
        blocks.append(_largest_first(block[block["weight"] != 0]))
    return pd.concat(blocks, ignore_index=True)


def _largest_first(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.sort_values("weight", ascending=False, kind="stable", ignore_index=True)
