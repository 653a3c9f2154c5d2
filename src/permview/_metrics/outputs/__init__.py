"""Decides what a model's output is: labels, probabilities, other scores or amounts.

Nothing else looks at predictions to tell. An estimator says what it gives through its methods and
``classes_``. For a function it is worked out from the values and y, and whatever is not certain is
kept as a doubt, which the user sees as a finding.
"""

from typing import Any

from permview._adapters.data.truth import Truth
from permview._adapters.models import FunctionModel
from permview._metrics.outputs.estimators import read_estimator
from permview._metrics.outputs.functions import read_function
from permview._metrics.outputs.reading import Calls, ModelError, Reading, Response, refuse_nan

__all__ = ["Calls", "ModelError", "Reading", "Response", "read", "refuse_nan"]


def read(calls: Calls, truth: Truth, target: Any) -> Reading:
    """`target` names an output, a class, or both as a tuple."""
    path = [] if target is None else list(target) if isinstance(target, tuple) else [target]
    reader = read_function if isinstance(calls.model, FunctionModel) else read_estimator
    reading = reader(calls, truth, path)  # it takes the outputs off the path, and leaves a class
    if len(path) > 1 or (path and reading.classes is None):
        raise ValueError("target chooses a class or one of several outputs; this model has one.")
    return reading.one_class(path[0]) if path else reading
