"""HistGradientBoosting with categories is a pipeline in disguise: it numbers them, then predicts.

Numbering them beforehand opens the trees path to text categories, such as skrub hands over.
"""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from permview._adapters.data import as_table
from permview._adapters.models import Model
from permview._predict.base import Baseline, Evaluator, Unsupported, Workload
from permview._predict.compose.base import Chooser
from permview._predict.compose.pipeline import AfterSteps, Transformed
from permview._predict.recognise import check_columns, known_name, numbers, unwrap

_BOOSTERS = [f"sklearn.HistGradientBoosting{targets}" for targets in ("Classifier", "Regressor")]


def text_categories_path(
    baseline: Baseline, workload: Workload, chooser: Chooser
) -> Evaluator | None:
    model, table = unwrap(baseline.model.estimator), baseline.table
    if known_name(model, _BOOSTERS) is None or model.is_categorical_ is None:
        return None
    check_columns(model, table)
    twin = copy.copy(model)
    try:
        twin._preprocessor = copy.deepcopy(model._preprocessor)  # no public way
        encoder = twin._preprocessor.named_transformers_["encoder"]
    except (AttributeError, KeyError) as error:
        raise Unsupported("the booster keeps its categories in an unknown form") from error
    if all(levels.dtype.kind in "fiub" for levels in encoder.categories_):
        return None
    named = np.flatnonzero(model.is_categorical_)
    X = np.empty((table.n_rows, table.width))
    X[:, named] = encoder.transform(table.keep(np.arange(table.n_rows), tuple(named.tolist())))
    for at in np.flatnonzero(~model.is_categorical_).tolist():
        X[:, at] = numbers(table.column(at))
    encoder.categories_ = [_numbered(levels) for levels in encoder.categories_]
    names = getattr(twin._preprocessor, "feature_names_in_", None)
    numbered = as_table(X if names is None else pd.DataFrame(X, columns=names))
    split = AfterSteps.of(replace(baseline, model=Model(twin), table=numbered), range(table.width))
    return Transformed(split, chooser.fast(split.last, workload))


def _numbered(levels: Any) -> Any:
    """Each category's own code. NaN stays NaN, as in the encoder."""
    return np.where(levels != levels, np.nan, np.arange(len(levels)))
