"""Works out what a function's output is, from its values and from y."""

import warnings
from typing import Any

import numpy as np
from scipy import special

from permview._adapters.data.truth import Truth
from permview._base.errors import some
from permview._base.types import Array
from permview._metrics.outputs.estimators import amount, is_whole, own_classes
from permview._metrics.outputs.reading import (
    ModelCalls,
    Reading,
    Response,
    both_classes,
    pick_output,
    refuse_nan,
    side_by_side,
)

_LOG_ODDS = (
    "The model's scores are not probabilities, so they were read as log-odds (logits). If they "
    "are on another scale, have the model return probabilities or labels."
)


def read_function(calls: ModelCalls, truth: Truth, path: list[Any]) -> Reading:
    heads = calls.heads("predict")
    output, *others = heads.values()
    if others and (classes := _labels_and_table(calls, output, others)) is not None:
        return _table(calls, others[0], truth, classes)
    if others:
        output, truth = _choose_head(calls, heads, truth, path)
    while path and _has_outputs(calls, output, truth, path[0]):
        names = _column_names(calls, output) or list(range(calls.values(output).shape[1]))
        at, truth = pick_output(path.pop(0), names, truth)
        output = output.column(at)

    values, y = calls.values(output), truth.y
    numeric = values.dtype.kind in "fiub"
    if values.ndim == 1 and y.ndim == 1 and (_holds_labels(truth) or not truth.known):
        return _one_column(calls, output, truth, bool(path))
    if numeric and values.ndim == 2 and _is_one_hot(y, values):
        return _table(calls, output, truth, np.arange(y.shape[1]))
    if numeric and values.ndim == 2 and (found := _table_classes(calls, output, truth)):
        return _table(calls, output, truth, found[0]).doubting(found[1])
    if numeric and y.ndim > 1 and values.shape == y.shape and _is_indicator(y):
        return _multilabel(output, values, truth)
    responses = {"predict": output} | amount(calls, output)
    if numeric and y.ndim > 1 and values.shape[:-1] == y.shape and _numbers_columns(y, values):
        # A table for each step of a sequence, or each pixel.
        responses["predict_label"] = output.then(lambda x: refuse_nan(x).argmax(axis=-1))
        return Reading(responses, truth, np.arange(values.shape[-1]))
    return Reading(responses, truth)


def read_scores(calls: ModelCalls, output: Response, truth: Truth) -> Reading | None:
    """A classifier's probabilities or decision values, if they fit the labels in y."""
    values = calls.values(output)
    if values.dtype.kind not in "fiub" or not _holds_labels(truth):
        return None
    if values.ndim == 2 and (found := _table_classes(calls, output, truth)):
        return _table(calls, output, truth, found[0]).doubting(found[1])
    is_score = output.keys == ("decision_function",)
    return (
        _two_classes({}, output, values, np.unique(truth.y), truth, is_score)
        if values.ndim == 1
        else None
    )


def are_probabilities(calls: ModelCalls, chances: Response) -> bool:
    """Whether the model gives them itself, and not labels or scores that stand in for them."""
    values, raw = calls.values(chances), calls.arrays[chances.keys[0]]
    are_labels = raw.ndim == 1 and (raw.dtype.kind != "f" or is_whole(raw))
    is_guessed = are_labels or _LOG_ODDS in chances.doubt
    return not is_guessed and values.ndim == 2 and _sums_to_one(values)


def _labels_and_table(calls: ModelCalls, first: Response, others: list[Response]) -> Array | None:
    """The classes, if the output is labels and then their probabilities, as ONNX gives."""
    labels, table = calls.arrays[first.keys[0]], calls.arrays[others[0].keys[0]]
    if len(others) > 1 or labels.ndim != 1 or table.ndim != 2 or not _sums_to_one(table):
        return None
    for classes in (_column_names(calls, others[0]), np.unique(labels), range(table.shape[1])):
        if len(classes) == table.shape[1] and labels.dtype.kind != "f":
            places = {label: at for at, label in enumerate(classes)}
            said = [places.get(label, -1) for label in labels.tolist()]
            if min(said) >= 0 and np.allclose(table[np.arange(len(said)), said], table.max(1)):
                return np.asarray(classes)
    return None


def _choose_head(
    calls: ModelCalls, heads: dict[Any, Response], truth: Truth, path: list[Any]
) -> tuple[Response, Truth]:
    if path:
        at, part = pick_output(path.pop(0), list(heads), truth)
        output = list(heads.values())[at]
        values = calls.values(output)
        own = _is_one_hot(truth.y, values) or (
            values.shape == truth.y.shape and not is_whole(truth.y)
        )
        return output, truth if own else part
    columns = []
    for name in truth.names if set(truth.names) == set(heads) else heads:
        values = calls.values(heads[name])
        if values.ndim > 1 and not (values.shape[1:] == (2,) and _sums_to_one(values)):
            raise ValueError(
                f"model has {len(heads)} outputs, and output {name!r} has shape {values.shape}. "
                f"Choose one of {some(heads)} with target=."
            )
        columns.append(heads[name] if values.ndim == 1 else heads[name].column(1))
    return side_by_side(columns), truth


def _has_outputs(calls: ModelCalls, output: Response, truth: Truth, target: Any) -> bool:
    """Whether axis 1 runs over outputs, and not over the classes of one."""
    values = calls.values(output)
    if values.ndim != 2 or values.dtype.kind not in "fiub":
        return values.ndim > 1
    if _is_one_hot(truth.y, values):
        return False
    if (found := _table_classes(calls, output, truth)) is None:
        return True
    # y may be the yes-or-no label of one output among several, or lack some of the classes.
    lacking = truth.known and len(np.unique(truth.y)) < len(found[0]) and _is_indicator(truth.y)
    is_class = _sums_to_one(values) or (target in (0, 1) and not _in_unit_range(values))
    return lacking and not is_class and calls.model.owner is None


def _one_column(calls: ModelCalls, output: Response, truth: Truth, targeted: bool) -> Reading:
    values, own = calls.values(output), own_classes(calls.model.owner)
    known = own if isinstance(own, np.ndarray) else None
    labels = np.unique(truth.y if truth.known else values[:0]) if known is None else known
    is_score = getattr(calls.model, "method_name", "") == "decision_function"
    responses = {"predict": output} | amount(calls, output)
    if "amount" not in responses and (known is not None or values.dtype.kind not in "fiub"):
        reading = Reading(responses, truth, np.union1d(labels, values) if known is None else known)
        if values.dtype.kind in "fiub" and len(labels) == 2:  # labels rank rows too, coarsely
            coded = output.then(lambda x: both_classes((refuse_nan(x) == labels[1]) * 1.0))
            responses["predict_proba"] = coded
        return reading
    if not truth.known and known is None:
        return Reading(
            responses, truth, np.unique(values) if targeted and is_whole(values) else None
        )
    if is_whole(values) and not is_score and np.isin(values, labels).any():
        return _whole_numbers(responses, values, labels, truth)
    found = _two_classes(responses, output, values, labels, truth, is_score, known is not None)
    return found or Reading(responses, truth)


def _two_classes(
    responses: dict[str, Response],
    output: Response,
    values: Array,
    labels: Array,
    truth: Truth,
    is_score: bool,
    is_sure: bool = False,
) -> Reading | None:
    """From one score for each row, if there are two `labels`."""
    if _is_indicator(labels) and len(labels) == 1 and _in_unit_range(values):
        labels = np.array([0, 1], dtype=labels.dtype)
    if len(labels) != 2:
        return None
    reading = Reading(responses | _score(output, values, labels, is_score), truth, labels)
    if is_sure or labels.tolist() in ([0, 1], [-1, 1]):
        return reading
    return reading.doubting(
        f"A higher score was read as class {some(labels[1:])}, the later in sorted order. If it "
        f"means {some(labels[:1])}, pass y as 1 for that class and 0 for the other."
    )


def _whole_numbers(
    responses: dict[str, Response], values: Array, labels: Array, truth: Truth
) -> Reading:
    """Numbers among which are y's labels are labels, even those of a class that y lacks."""
    output, extra = responses["predict"], np.setdiff1d(values, labels)
    doubt = (
        f"The model gives whole numbers that y does not hold, such as {some(extra, 3)}. They were "
        "read as labels. If they are scores or amounts, choose a metric for those with scoring=."
    )
    if len(labels) != 2:
        classes = None if values.dtype.kind == "f" else np.union1d(labels, values)
        said = output._replace(doubt=doubt * bool(len(extra)))
        return Reading(responses | {"predict_label": said}, truth, classes)
    said = output.then(refuse_nan, doubt * bool(len(extra)))
    if _is_indicator(labels) and not len(extra):
        # A tree's probabilities can all be 0 or 1 until the rows are shuffled.
        responses |= _score(output, values, labels, is_score=False)
        said = said.then(lambda x: np.where((x > 0) & (x < 1), x > 0.5, x))
    return Reading(responses | {"predict_label": said, "decision_function": output}, truth, labels)


def _score(output: Response, values: Array, labels: Array, is_score: bool) -> dict[str, Response]:
    """From one number for each row and label, which is higher for the second of `labels`."""
    checked = output.then(refuse_nan)
    if _in_unit_range(values) and not is_score:
        chance, said = checked.then(_still_probabilities), checked.then(lambda x: x > 0.5)
    else:
        chance = checked.then(special.expit, _LOG_ODDS)
        said = checked.then(lambda x: x > 0, "" if is_score else _LOG_ODDS)
    return {
        "predict_label": said.then(lambda x: labels.take(x.astype(int))),
        "predict_proba": chance.then(both_classes) if values.ndim == 1 else chance,
        "decision_function": checked,
    }


def _multilabel(output: Response, values: Array, truth: Truth) -> Reading:
    responses = {"predict": output, "amount": output} | _score(output, values, np.arange(2), False)
    return Reading(responses, truth, multilabel=True)


def _table(calls: ModelCalls, output: Response, truth: Truth, classes: Array) -> Reading:
    """A column of scores for each class."""
    order = np.argsort(classes)
    if (np.diff(order) < 0).any():  # scikit-learn's metrics take the columns to be sorted
        classes, output = classes[order], output.then(lambda x: x[..., order])
    values, checked = calls.values(output), output.then(refuse_nan)
    said = checked.then(lambda x: classes.take(x.argmax(axis=2)))
    if _sums_to_one(values):
        chances, margin = checked.then(_still_probabilities), checked.column(1)
    else:
        doubt = "" if _sums_to_one(np.exp(values.clip(max=1))) else _LOG_ODDS
        chances = checked.then(lambda x: special.softmax(x, axis=2), doubt)
        margin = checked.then(lambda x: x[..., 1] - x[..., 0].astype(float))
    responses = {
        "predict": said,
        "predict_label": said,
        "predict_proba": chances,
        "decision_function": margin if len(classes) == 2 else checked,
    }
    if not _is_one_hot(truth.y, values):
        return Reading(responses, truth, classes)
    decoded = truth.holding(classes.take(truth.y.argmax(axis=1)))
    return Reading(responses | {"predict": output}, truth, classes, decoded)


def _table_classes(calls: ModelCalls, output: Response, truth: Truth) -> tuple[Array, str] | None:
    """The class of each column and any doubt about it, if the output is a table of classes."""
    values, own = calls.values(output), own_classes(calls.model.owner)
    if truth.y.ndim > 1:
        return None
    if isinstance(own, np.ndarray) and len(own) == values.shape[1]:
        return own, ""
    if not _holds_labels(truth):
        return None
    labels, names = np.unique(truth.y), _column_names(calls, output)
    if set(labels.tolist()) <= set(names):
        return np.asarray(names), ""
    if len(labels) == values.shape[1]:
        doubt = (
            f"The model's columns were read as the classes {some(labels)}, in that order. If the "
            "order is another, return a frame with the classes as its column names."
        )
        return labels, "" if _numbers_columns(labels, values) else doubt
    return (np.arange(values.shape[1]), "") if _numbers_columns(labels, values) else None


def _column_names(calls: ModelCalls, output: Response) -> list[Any]:
    """Those of a frame that the model returned, unless `output` has cut or joined it since."""
    return calls.column_names[output.keys[0]] if output.convert is np.asarray else []


def _still_probabilities(values: Array) -> Array:
    if not _in_unit_range(values):
        warnings.warn("The model's probabilities left 0 to 1 on shuffled rows", stacklevel=2)
    return values if values.dtype.kind == "f" else values.astype(float)


def _holds_labels(truth: Truth) -> bool:
    return truth.known and (truth.y.dtype.kind in "OUS" or is_whole(truth.y))


def _numbers_columns(y: Array, values: Array) -> bool:
    """Whether y's labels are positions on the last axis of `values`."""
    return is_whole(y) and bool(y.min() >= 0 and y.max() < values.shape[-1])


def _is_indicator(y: Array) -> bool:
    return is_whole(y) and _in_unit_range(y)


def _is_one_hot(y: Array, values: Array) -> bool:
    return y.ndim == 2 and y.shape == values.shape and _is_indicator(y) and _sums_to_one(y)


def _in_unit_range(values: Array) -> bool:
    return bool(values.min() >= 0 and values.max() <= 1 + 1e-6)


def _sums_to_one(values: Array) -> bool:
    numeric = values.dtype.kind in "fiub"
    return numeric and values.min() >= 0 and np.allclose(values.sum(axis=1), 1, 0, 1e-3)
