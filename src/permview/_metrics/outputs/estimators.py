"""Reads an estimator, whose methods and ``classes_`` say what they give."""

from typing import Any

import numpy as np
from sklearn.utils import get_tags

from permview._adapters.data.truth import Truth
from permview._base.types import Array
from permview._metrics.outputs.reading import (
    ModelCalls,
    Reading,
    Response,
    both_classes,
    pick_output,
    side_by_side,
)

_METHODS = ("predict", "predict_proba", "decision_function")
_GIVE_LABELS = ("classifier", "clusterer", "density_estimator", "outlier_detector")
_AMOUNTS = (
    "The model gives whole numbers, which were read as amounts and subtracted. If they are labels "
    "or cluster numbers, return them as text, or pass the estimator itself."
)


def read_estimator(calls: ModelCalls, truth: Truth, path: list[Any]) -> Reading:
    model = calls.model
    responses = {method: Response((method,)) for method in _METHODS if model.offers(method)}
    classes = own_classes(model.owner)
    several = isinstance(classes, list)
    if "predict" in responses and (path or truth.y.ndim > 1 or several):
        said = calls.values(responses["predict"])
        if said.ndim > 1:
            return _several_outputs(calls, responses, truth, path)
        if classes is None and path and kind_of(model.owner) in _GIVE_LABELS:  # its clusters
            shares = responses.get("predict_proba")
            classes = np.arange(calls.values(shares).shape[1]) if shares else np.unique(said)
    if "predict" in responses and classes is None:
        responses |= amount(calls, responses["predict"])
    return Reading(responses, truth, None if isinstance(classes, list) else classes)


def own_classes(estimator: Any) -> Array | list[Array] | None:
    """The estimator's ``classes_``: a list if it has several outputs."""
    classes = getattr(estimator, "classes_", None)
    if classes is None or len(classes) == 0:
        return None
    return [np.asarray(each) for each in classes] if np.ndim(classes[0]) else np.asarray(classes)


def kind_of(estimator: Any) -> str | None:
    """Such as "classifier" or "clusterer", if the estimator says."""
    try:
        return get_tags(estimator).estimator_type  # type: ignore[no-any-return]
    except (AttributeError, TypeError):
        return None


def amount(calls: ModelCalls, response: Response) -> dict[str, Response]:
    """`response` as an amount, unless it is known to hold labels."""
    owner = calls.model.owner
    gives_labels = kind_of(owner) in _GIVE_LABELS or own_classes(owner) is not None
    if gives_labels and getattr(calls.model, "method_name", "predict") == "predict":
        return {}
    if kind_of(owner) is not None or calls.model.offers("decision_function"):
        return {"amount": response}
    values = calls.values(response)
    if values.dtype.kind not in "fiub":
        return {}
    unsure = is_whole(values) and len(np.unique(values)) > 2
    return {"amount": response._replace(doubt=_AMOUNTS * unsure)}


def is_whole(values: Array) -> bool:
    kind = values.dtype.kind
    return kind in "iub" or (kind == "f" and bool((values == values.round()).all()))


def _several_outputs(
    calls: ModelCalls, responses: dict[str, Response], truth: Truth, path: list[Any]
) -> Reading:
    said, classes = responses["predict"], own_classes(calls.model.owner)
    n_outputs = calls.values(said).shape[1]
    if isinstance(classes, np.ndarray):  # a multilabel model numbers its labels
        classes = [np.arange(2)] * n_outputs
    if classes is None:
        while path and (values := calls.values(said)).ndim > 1:
            at, truth = pick_output(path.pop(0), list(range(values.shape[1])), truth)
            said = said.column(at)
        return Reading({"predict": said, "amount": said}, truth)
    if not path:
        if not all(each.tolist() == [0, 1] for each in classes):
            return Reading({"predict": said}, truth)
        if "predict_proba" in responses and len(tables := calls.heads("predict_proba")) > 1:
            responses["predict_proba"] = side_by_side([each.column(1) for each in tables.values()])
        return Reading(responses, truth, multilabel=True)
    at, truth = pick_output(path.pop(0), list(range(n_outputs)), truth)
    chosen = {}
    for method, response in responses.items():
        if len(heads := calls.heads(method)) > 1:
            chosen[method] = heads[at]
        elif method == "predict":
            chosen[method] = response.column(at)
        elif len(classes[at]) == 2:  # one column for each label
            step = both_classes if method == "predict_proba" else np.asarray
            chosen[method] = response.column(at).then(step)
    return Reading(chosen, truth, classes[at])
