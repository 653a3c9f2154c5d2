"""Chooses the weights to show, as eli5's ``explain_weights`` does."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from sklearn.base import is_regressor
from sklearn.tree import BaseDecisionTree

from permview._adapters.models.wrappers import take_apart
from permview._adapters.weights import weights
from permview._adapters.weights.own import read
from permview._base.errors import nearest
from permview.eli5._formats import (
    WEIGHTS,
    Block,
    format_as_dataframe,
    format_as_dataframes,
    format_as_html,
    from_blocks,
)
from permview.eli5.base import Explanation

Top = int | tuple[int | None, int | None] | list[int | None] | None


def explain_weights(
    estimator: Any,
    *,
    top: Top = 20,
    feature_names: Iterable[Any] | None = None,
    target_names: Sequence[Any] | Mapping[Any, Any] | None = None,
    targets: Sequence[Any] | None = None,
    vec: Any = None,
    feature_re: str | None = None,
    feature_filter: Callable[[str], bool] | None = None,
) -> Explanation:
    """The weights of a fitted model or `PermutationImportance`, to display or to format.

    Parameters
    ----------
    top : int, (positive, negative) or None
        How many features to show. The pair is for linear models, and None shows all.
    feature_names : list or {position: name}, optional
        By default the names that the model was fitted with, or else those of the vectoriser `vec`.
    target_names, targets : list, optional
        Names for a linear model's classes or targets, and which of them to show.
    feature_re, feature_filter : optional
        Keep only the features whose name matches the pattern, or passes the function.
    """
    if feature_names is None and vec is not None:
        feature_names = vec.get_feature_names_out()
    if isinstance(feature_names, Mapping) and set(feature_names) == set(range(len(feature_names))):
        feature_names = [feature_names[at] for at in range(len(feature_names))]
    frame = weights(estimator, feature_names=feature_names)
    for keep in (feature_re and re.compile(feature_re).search, feature_filter):
        if keep:
            frame = frame.loc[[bool(keep(str(name))) for name in frame["feature"]]]
    final = take_apart(estimator)[1]
    own = read(final)
    assert own is not None
    if own.targets:
        blocks = _by_target(frame, final, own.targets, top, target_names, targets)
    elif isinstance(top, tuple | list):
        raise ValueError("top can be a pair only for a linear model. Give one number.")
    else:
        kept = frame.iloc[:top]
        blocks = [Block(None, kept, len(frame) - len(kept), 0)]
    explanation = from_blocks(own.label, blocks)
    explanation.estimator = repr(estimator)
    explanation.is_regression = hasattr(final, "__sklearn_tags__") and is_regressor(final)
    if isinstance(final, BaseDecisionTree):
        explanation.method = "decision tree"
    if hasattr(final, "caveats_"):
        explanation.description = f"{explanation.description} {final.caveats_}"
    return explanation


def explain_weights_df(estimator: Any, **options: Any) -> pd.DataFrame:
    """`explain_weights` as a frame. Every feature is kept unless ``top`` is given."""
    return format_as_dataframe(explain_weights(estimator, **({"top": None} | options)))


def explain_weights_dfs(estimator: Any, **options: Any) -> dict[str, pd.DataFrame]:
    """`explain_weights_df` in a dict, under ``"feature_importances"`` or ``"targets"``."""
    return format_as_dataframes(explain_weights(estimator, **({"top": None} | options)))


def show_weights(estimator: Any, **options: Any) -> Any:
    """`explain_weights` as an ``IPython.display.HTML`` table.

    It also takes the options of `format_as_html`. By default ``show`` holds only the weights.
    """
    from IPython.display import HTML

    for_html = inspect.signature(format_as_html).parameters.keys() & options.keys()
    layout: dict[str, Any] = {"show": WEIGHTS} | {name: options.pop(name) for name in for_html}
    return HTML(format_as_html(explain_weights(estimator, **options), **layout))


def _by_target(
    frame: pd.DataFrame,
    model: Any,
    stored: Sequence[Any],
    top: Top,
    names: Sequence[Any] | Mapping[Any, Any] | None,
    wanted: Sequence[Any] | None,
) -> list[Block]:
    """A table for each wanted target. `stored` are those that have their own coefficients."""
    shown = _renamed(list(getattr(model, "classes_", stored)), names)
    blocks = []
    for target in stored if wanted is None else [_find(each, shown) for each in wanted]:
        rows = frame[frame["target"] == target]
        if target not in stored:  # the first of two classes mirrors the second
            rows = frame.assign(weight=-frame["weight"]).iloc[::-1]
        blocks.append(_signed(shown[target], rows.drop(columns="target"), top))
    return blocks


def _renamed(targets: list[Any], names: Sequence[Any] | Mapping[Any, Any] | None) -> dict[Any, Any]:
    if names is None or isinstance(names, Mapping):
        return {target: (names or {}).get(target, target) for target in targets}
    if len(names) != len(targets):
        raise ValueError(f"target_names has {len(names)} names, but the model has {len(targets)}.")
    return dict(zip(targets, names, strict=True))


def _find(wanted: Any, shown: dict[Any, Any]) -> Any:
    known = {name: target for target, name in shown.items()} | {target: target for target in shown}
    if wanted not in known:
        raise ValueError(f"targets: the model has no {wanted!r}. {nearest(wanted, known)}")
    return known[wanted]


def _signed(target: Any, rows: pd.DataFrame, top: Top) -> Block:
    """The largest coefficients of either sign. `rows` run from most positive to most negative."""
    positive, negative = rows[rows["weight"] > 0], rows[rows["weight"] < 0].iloc[::-1]
    if not isinstance(top, tuple | list):
        largest = rows["weight"].sort_values(key=abs, ascending=False, kind="stable").iloc[:top]
        top = (int((largest > 0).sum()), int((largest < 0).sum()))
    above, below = positive.iloc[: top[0]], negative.iloc[: top[1]]
    kept = pd.concat([above, below.iloc[::-1]])
    return Block(target, kept, len(positive) - len(above), len(negative) - len(below))
