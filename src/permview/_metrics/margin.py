"""The model's output on the scale where its parts add up: the margin, if it has one."""

import numpy as np
from scipy.special import logit

from permview._adapters.data.truth import target_path
from permview._adapters.models import FunctionModel
from permview._adapters.models.links import centred_logs, links
from permview._base.types import Array, Floats
from permview._metrics.outputs import Response, read
from permview._metrics.outputs.reading import pick_output
from permview._metrics.outputs.responses import Outputs

RESPONSE = "before link"
_SCALES = {
    "decision_function": "decision values",
    "predict_proba": "probabilities",
    "amount": "predictions",
}


class Margin:
    """Adds `RESPONSE` to the outputs, and turns it into margins.

    It has all classes, even if ``target`` names one: that one's probability alone does not give
    its margin.
    """

    def __init__(self, outputs: Outputs) -> None:
        model, name = outputs.model, outputs.targets.first_of(*_SCALES)
        responses, self._column = outputs.responses, None
        path = target_path(outputs.target, outputs.given_truth.names)
        if path and outputs.targets.classes is not None:
            responses, self._column = _all_classes(outputs, path)
            name = next(each for each in _SCALES if each in responses)
        response = responses[name]
        if isinstance(model, FunctionModel):
            method = model.method_name
            owner = model.estimator if model.owner is None else model.owner
            is_raw = method == "decision_function"
            self._links = [] if is_raw else links(owner, method == "predict_proba")
            if self._links:
                response = Response(("predict",))  # whatever y made its values look like
                if (
                    path
                    and self._column is None
                    and (raw := outputs.calls.values(response)).ndim > 1
                ):
                    self._column, _ = pick_output(
                        path[0], [*range(raw.shape[1])], outputs.given_truth
                    )
        else:
            is_raw = name == "decision_function"
            self._links = [] if is_raw else links(model.owner, name == "predict_proba")
        self._is_each = outputs.targets.multilabel
        self._is_pair = name == "predict_proba" and not self._is_each
        self.scale = "margins" if self._links else _SCALES[name]
        """What the values are, in words."""
        outputs.responses[RESPONSE] = response

    def __call__(self, output: Array) -> tuple[Floats, Floats]:
        """Repeats x rows x outputs: the margins, and how far the link may have moved them."""
        values = output.reshape(output.shape[0] * output.shape[1], -1).astype(float)
        error = np.zeros(values.shape)
        if self._links:
            values, error = self._linked(values, precision(output))
        if self._column is not None and values.shape[1] > 1:
            values, error = values[:, [self._column]], error[:, [self._column]]
        return values.reshape(*output.shape[:2], -1), error.reshape(*output.shape[:2], -1)

    def _linked(self, values: Floats, eps: float) -> tuple[Floats, Floats]:
        """A probability that has rounded to 0 or 1 has lost its margin, and has no finite error."""
        steps, lost = self._links, np.zeros(values.shape, dtype=bool)
        if steps[-1] in (logit, centred_logs):
            if self._is_each or (self._is_pair and values.shape[1] == 2):
                steps, values = [logit], values if self._is_each else values[:, 1:]
            tiny = 1e-37 if eps > 1e-10 else 1e-300
            lost = values < tiny
            lost = lost | lost.any(axis=1, keepdims=True) if steps[-1] is centred_logs else lost
            values = values.clip(tiny, 1 - eps / 2)
        nudged = values * (1 + 8 * eps)
        with np.errstate(all="ignore"):
            for link in steps:
                values, nudged = link(values), link(nudged)
            error = np.abs(nudged - values) + 8 * eps
        error[~np.isfinite(error) | lost] = np.inf
        return np.where(np.isfinite(values), values, 0), error


def precision(output: Array) -> float:
    return float(np.finfo(output.dtype if output.dtype.kind == "f" else float).eps)


def _all_classes(outputs: Outputs, path: list[object]) -> tuple[dict[str, Response], int | None]:
    """The responses before the class was chosen, and its column. `path` may name only an output."""
    own = outputs.responses
    try:
        whole = read(outputs.calls, outputs.given_truth, tuple(path[:-1]) or None)
    except ValueError:  # there is no reading without the target
        return own, None
    labels = [] if whole.classes is None else whole.classes.tolist()
    labels = whole.truth.names if whole.decoded and path[-1] in whole.truth.names else labels
    if path[-1] not in labels:
        return own, None
    tables = {
        name: each
        for name, each in whole.responses.items()
        if name in ("decision_function", "predict_proba")
        and (len(labels) == 2 or outputs.calls.values(each).shape[1:] == (len(labels),))
    }
    return (tables, labels.index(path[-1])) if tables else (own, None)
