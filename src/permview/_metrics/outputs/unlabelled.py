"""Reads a classifier that is not built as scikit-learn's are.

It may have no ``classes_``, or give one probability for each row.
"""

from dataclasses import replace

import numpy as np

from permview._metrics.outputs.estimators import kind_of
from permview._metrics.outputs.functions import read_scores
from permview._metrics.outputs.reading import ModelCalls, Reading, both_classes


def with_classes(calls: ModelCalls, reading: Reading) -> Reading:
    """`reading`, with the classes that the model's scores and y imply, and a column for each."""
    own, truth = reading.responses, reading.truth
    method = next((name for name in ("predict_proba", "decision_function") if name in own), None)
    if not method or truth.y.ndim > 1 or kind_of(calls.model.owner) not in (None, "classifier"):
        return reading
    if reading.classes is not None:
        if method != "predict_proba" or len(reading.classes) != 2:
            return reading
        chances = own[method].then(lambda x: both_classes(x) if x.ndim == 2 else np.asarray(x))
        return replace(reading, responses=own | {method: chances})
    if len(calls.heads(method)) > 1 or not (found := read_scores(calls, own[method], truth)):
        return reading
    responses = {"predict": found.responses["predict_label"]} | own
    responses.pop("amount", None)
    if method == "predict_proba":
        responses[method] = found.responses[method]
    return Reading(responses, truth, found.classes)
