"""Steps of other libraries that declare, by name, which column each of their outputs comes from."""

from collections.abc import Callable, Hashable
from typing import Any

import pandas as pd

from permview._base.errors import Unsupported

Made = dict[Hashable, Hashable]
"""The input behind each output. An output that keeps its input's name need not be listed."""


def sources(step: Any, name: str) -> list[int]:
    """For each output of `step`, which is one of `DECLARING`, the position of its input."""
    made = DECLARING[name](step)
    position = {column: at for at, column in enumerate(step.feature_names_in_)}
    outputs = list(step.get_feature_names_out())
    found = [position.get(made.get(output, output)) for output in outputs]
    if None in found or len(set(outputs)) < len(outputs):
        raise Unsupported(f"the outputs of {type(step).__name__} could not be traced to its inputs")
    return [at for at in found if at is not None]


def _same_names(_: Any) -> Made:
    return {}


def _category_encoder(step: Any) -> Made:
    if getattr(step, "composite_cols", None):
        raise Unsupported(f"{type(step).__name__} encodes combinations of columns")
    entries = step.mapping if isinstance(step.mapping, list) else []
    tables = [each for each in entries if isinstance(each["mapping"], pd.DataFrame)]
    return {output: each["col"] for each in tables for output in each["mapping"].columns}


def _dummies(step: Any) -> Made:
    by_column = step.encoder_dict_.items()
    return {f"{column}_{level}": column for column, levels in by_column for level in levels}


def _missing_flags(step: Any) -> Made:
    return {f"{column}_na": column for column in step.variables_}


def _outlier_flags(step: Any) -> Made:
    sides = ("left", "right") if step.add_indicators else ()
    return {f"{column}_{side}": column for column in step.variables_ for side in sides}


_CATEGORY_ENCODERS = """BackwardDifference BaseN Binary CatBoost Count GLMM Gray Helmert JamesStein
LeaveOneOut MEstimate OneHot Ordinal Polynomial Quantile Sum Target WOE"""
_FEATURE_ENGINE = """ArbitraryDiscretiser ArbitraryNumberImputer ArbitraryOutlierCapper
ArcSinhTransformer ArcsinTransformer BoxCoxTransformer CategoricalImputer CountFrequencyEncoder
DecisionTreeDiscretiser DecisionTreeEncoder DropConstantFeatures DropCorrelatedFeatures
DropDuplicateFeatures DropFeatures EndTailImputer EqualFrequencyDiscretiser EqualWidthDiscretiser
GeometricWidthDiscretiser LogCpTransformer LogTransformer MeanEncoder MeanMedianImputer
OrdinalEncoder PowerTransformer RareLabelEncoder ReciprocalTransformer SmartCorrelatedSelection
WoEEncoder YeoJohnsonTransformer"""
DECLARING: dict[str, Callable[[Any], Made]] = {
    **{
        f"category_encoders.{each}Encoder": _category_encoder for each in _CATEGORY_ENCODERS.split()
    },
    **{f"feature_engine.{each}": _same_names for each in _FEATURE_ENGINE.split()},
    "feature_engine.AddMissingIndicator": _missing_flags,
    "feature_engine.OneHotEncoder": _dummies,
    "feature_engine.Winsorizer": _outlier_flags,
    "skrub.TableVectorizer": lambda step: dict(step.output_to_input_),
}
