"""Keeps a shortcut's rounding from changing an answer.

A shortcut adds the same numbers as the model in another order. There are three safeguards:

1. Rounding is bounded row by row. The model predicts the rows whose bound is large (`outliers`),
   so those never loosen the bound of the others.
2. The model predicts the rows where that bound could change a label or a rank (`near_ties`).
3. The shortcut is compared with the model before it is used (`check_margins`, `check_shuffles`).
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from permview._base.types import Array, Floats, Indices, Predictions
from permview._predict.base import Evaluator, Request, Unsupported

Unsettled = tuple[Request, Predictions, Array]
"""A request, its predictions, and repeats x rows: where the model must predict instead."""

_MOST_OUTLIERS = 0.25
"""Of the rows. The model predicts each as recipient and as donor, so more leave little gain."""


class Disagreed(Unsupported):
    def __init__(self, evaluator: str) -> None:
        super().__init__(f"the {evaluator} path disagreed with the model on sample rows")


def typical_size(values: Array) -> float:
    """The lowest decile of the sizes that are not zero. Even many huge values do not move it."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(np.partition(sizes, len(sizes) // 10)[len(sizes) // 10]) if len(sizes) else 0.0


def outliers(sizes: Floats, typical: float, precision: Any) -> Array:
    """Which rows have terms so large that to take one out of a sum would lose the other terms.

    `sizes` has the size of each row's terms, and `typical` is that of an ordinary result.
    """
    found = ~(sizes <= _largest_ordinary(typical, precision))
    if found.mean() > _MOST_OUTLIERS:
        raise Unsupported("many rows have values so large that a shortcut would lose digits")
    return np.asarray(found)


def without_outliers(values: Array, is_outlier: Array) -> Array:
    """With zeros in those rows, so that no arithmetic on them overflows."""
    return np.where(is_outlier[:, None], 0, values) if is_outlier.any() else values


def error_scale(values: Array) -> Array:
    """What the rounding of each value is relative to: the largest ordinary value, or itself."""
    sizes = np.where(np.isfinite(values), np.abs(values), 0)
    is_ordinary = sizes <= max(_largest_ordinary(typical_size(values), values.dtype), 1)
    return np.asarray(np.maximum(sizes, sizes.max(initial=0, where=is_ordinary)))


def _largest_ordinary(typical: float, precision: Any) -> np.float64:
    """A larger number would take up over two fifths of the digits of its sum with `typical`."""
    return np.float64(typical * float(np.finfo(precision).eps) ** -0.4)


def noise_between(first: Predictions, second: Predictions) -> float | None:
    """How far apart two ordinary outputs of the model are. None unless rounding explains it."""
    noise = 0.0
    for method, ours in first.items():
        theirs = second[method]
        if ours.shape != theirs.shape:
            return None
        if _agree(ours, theirs, 0).all():
            continue
        if ours.dtype.kind != "f":
            return None
        scale = error_scale(theirs)
        if not _agree(ours, theirs, _tolerance(ours.dtype) * scale).all():
            return None
        is_ordinary = np.isfinite(theirs) & (scale == scale.min())
        noise = max(noise, float(np.abs(ours[is_ordinary] - theirs[is_ordinary]).max(initial=0)))
    return noise


def same_columns(first: Array, second: Array) -> bool:
    """Whether each column is the same, up to the rounding of a step in single precision."""
    if first.shape != second.shape:
        return False
    first, second = first.reshape(len(first), -1), second.reshape(len(second), -1)
    differing = np.flatnonzero(~_agree(first, second, 0).all(axis=0))
    floor = 1e-7 * np.median(np.abs(np.nan_to_num(second))) if len(differing) else 0
    return all(
        _agree(first[:, at], second[:, at], 1e-5 * error_scale(second[:, at]) + floor).all()
        for at in differing
    )


def without_noise(new: Array, old: Array, noise: float) -> Array:
    """Undo changes that are only rounding, or an unused feature would seem to matter."""
    if new.dtype.kind != "f":
        return new
    with np.errstate(invalid="ignore", over="ignore"):
        close = np.abs(new - old) - 8 * np.finfo(float).eps * np.abs(old) <= noise
    if not noise:  # beside real changes, a last digit may be real too, and break a tie
        close |= new == old
        close = close.all(axis=tuple(range(1, close.ndim)), keepdims=True)
    return np.where(close, old, new)


def near_ties(
    evaluator: Evaluator,
    predictions: Predictions,
    exact: Array | None = None,
    row_ids: Indices | None = None,
) -> Array:
    """Repeats x rows: which rows the evaluator's rounding could put in another order.

    `exact` marks the rows that have the model's own values. Equal `row_ids` mean equal rows.
    """
    ties = np.zeros(next(iter(predictions.values())).shape[:2], dtype=bool)
    for method, values in predictions.items():
        columns = ranked_columns(method, values)
        for column in columns:
            scores = np.atleast_3d(values)[:, :, column]
            if (errors := evaluator.rounding(method, scores)) is None:
                break
            if columns.start:  # the first class has 1 - score, rounded to the last digit of 1
                errors = errors + np.finfo(scores.dtype).eps * (errors > 0)
            ties |= close_in_rank(scores, errors if exact is None else errors * ~exact, row_ids)
    return ties


def ranked_columns(method: str, values: Array) -> range:
    """The outputs by which rows can be ranked. Of two classes, the second stands for both."""
    width = np.atleast_3d(values).shape[2]
    is_binary = width == 2 and method.startswith("predict_proba")
    return range(int(is_binary and np.allclose(values[0, :64].sum(axis=1), 1)), width)


def close_in_rank(scores: Array, errors: Array, row_ids: Indices | None = None) -> Array:
    """Which of each repeat's scores have an error, and could pass another score or tie with it.

    Rows with equal `row_ids` tie in the model too, so they are not close to each other.
    """
    flagged = np.zeros(scores.shape, dtype=bool)
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.diff(np.sort(scores, axis=1))
    suspects = np.flatnonzero((gaps <= 2 * np.fmax.reduce(errors, axis=1)[:, None]).any(axis=1))
    if not len(suspects):
        return flagged
    order = np.argsort(scores[suspects], axis=1) + scores.shape[1] * suspects[:, None]
    gaps, error = gaps[suspects], errors.take(order)
    reach = 2 * np.maximum(error[:, 1:], error[:, :-1])
    close = (gaps <= reach) & (reach > 0)
    if row_ids is not None:
        close &= np.diff(row_ids.take(order)) != 0
    # Equal scores form a run, which is settled as a whole.
    starts = np.ones(order.shape, dtype=bool)
    starts[:, 1:] = gaps != 0
    runs = starts.cumsum().reshape(order.shape)
    is_close = np.zeros(runs[-1, -1] + 1, dtype=bool)
    is_close[runs[:, 1:][close]] = is_close[runs[:, :-1][close]] = True
    flagged.put(order, is_close[runs] & (error > 0))
    return flagged


def settle(model: Evaluator, waiting: Sequence[Unsettled]) -> Iterator[Predictions]:
    """Each request's predictions, with the answers of `model` at the marked places."""
    questions = [_only(request, marks) for request, _, marks in waiting if marks.any()]
    answers = model.predict(questions)
    for _, predictions, marks in waiting:
        for method, values in next(answers).items() if marks.any() else ():
            predictions[method][marks] = values[0]
        yield predictions


def _only(request: Request, marks: Array) -> Request:
    return Request(request.columns, request.donors[marks][None], request.recipients[marks][None])


def check_margins(evaluator: Evaluator, margins: Floats, theirs: Predictions) -> None:
    """Raise unless the rows x outputs of `margins` give the model's answers. NaN is skipped."""
    link, margin_error = evaluator.link, evaluator.margin_error
    is_known = ~np.isnan(margins[:, 0])
    margins = margins[is_known]
    for method, values in theirs.items():
        ours, values = link.apply(method, margins), values[is_known]
        if ours.shape != values.shape:
            raise Disagreed(evaluator.name)
        if link.gives_labels(method):
            agree = (ours == values) | link.undecided(margins, margin_error)
        else:
            error = evaluator.rounding(method, values)
            limit = 0 if error is None else 4 * (margin_error + error)
            agree = _agree(ours.astype(values.dtype), values, limit) | np.isnan(ours)
        if not agree.all():
            raise Disagreed(evaluator.name)


def check_shuffles(evaluator: Evaluator, model: Evaluator, requests: Sequence[Request]) -> None:
    """Raise unless `evaluator` answers `requests` as `model` does."""
    try:
        expected = list(model.predict(requests))
    except Exception as error:  # the real shuffles may never make such a row
        raise Unsupported(f"the model refused a sample row ({type(error).__name__})") from error
    for ours, theirs in zip(evaluator.predict(requests), expected, strict=True):
        for method, values in ours.items():
            if noise_between({method: values}, theirs) is not None:
                continue
            bound = evaluator.rounding(
                method, values
            )  # an inner model may work in single precision
            if bound is None or values.shape != theirs[method].shape:
                raise Disagreed(evaluator.name)
            limit = bound + _tolerance(values.dtype) * error_scale(values)
            if not _agree(values, theirs[method], limit).all():
                raise Disagreed(evaluator.name)


def _tolerance(precision: Any) -> float:
    """How far a model's own output may move with the row's place in the table."""
    return 1e-11 if precision == np.float64 else float(100 * np.finfo(precision).eps)


def _agree(ours: Array, theirs: Array, limit: Array | float) -> Array:
    if ours.dtype.kind != "f" or theirs.dtype.kind != "f":
        return np.asarray(ours == theirs)
    with np.errstate(invalid="ignore", over="ignore"):
        is_close = (np.abs(ours - theirs) <= limit) & np.isfinite(theirs)
    return np.asarray(is_close | (ours == theirs) | (np.isnan(ours) & np.isnan(theirs)))
