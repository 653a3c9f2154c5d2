"""Decides what a model's output is: labels, probabilities, other scores or amounts.

Nothing else looks at predictions to tell. An estimator says what it gives through its methods and
``classes_``. For a function it is worked out from the values and y, and whatever is not certain is
kept as a doubt, which the user sees as a finding.

The steps, in order:

- `ModelCalls` calls the model's methods, and keeps the raw arrays.
- `read` looks at them and gives a `Reading`: the classes, and a `Response` for each kind of
  prediction, such as ``predict_proba``. A response converts raw arrays, shuffled or not.
- `Outputs` holds both for a run, and gives the metrics their `Targets`.
"""

from typing import Any

from permview._adapters.data.truth import Truth, target_path
from permview._adapters.models import FunctionModel
from permview._adapters.models.wrappers import is_from_library, take_apart
from permview._metrics.outputs.estimators import read_estimator
from permview._metrics.outputs.functions import read_function
from permview._metrics.outputs.reading import ModelCalls, ModelError, Reading, Response, refuse_nan
from permview._metrics.outputs.unlabelled import with_classes

__all__ = ["ModelCalls", "ModelError", "Reading", "Response", "read", "refuse_nan"]


def read(calls: ModelCalls, truth: Truth, target: Any) -> Reading:
    """`target` names an output, a class, or both as a tuple."""
    path = target_path(target, truth.names)
    # A reader takes the outputs off the path, and leaves a class.
    if isinstance(calls.model, FunctionModel):
        reading = read_function(calls, truth, path)
    elif is_from_library(take_apart(calls.model.estimator)[1]):
        reading = read_estimator(calls, truth, path)
    else:
        calls.try_methods()
        reading = with_classes(calls, read_estimator(calls, truth, path))
    if len(path) > 1 or (path and reading.classes is None):
        raise ValueError("target chooses a class or one of several outputs; this model has one.")
    return reading.one_class(path[0]) if path else reading
