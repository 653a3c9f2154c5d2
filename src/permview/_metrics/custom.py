"""The public wrapper for a user's own metric function."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

RESPONSES = ("predict", "predict_proba", "decision_function")


@dataclass(frozen=True)
class Metric:
    """A function of labels and predictions, for use as ``scoring``.

    Parameters
    ----------
    fn : callable ``(y_true, y_pred) -> float``
        It also gets ``sample_weight=`` if the run has weights.
    greater_is_better : bool, default True
        False for a loss. As in scikit-learn, the loss is then negated to give a score.
    response : {"predict", "predict_proba", "decision_function"}, default "predict"
        The model's method that gives ``y_pred``. With two classes, ``fn`` gets the positive
        class's probability alone.

    Examples
    --------
    >>> import permview
    >>> worst_miss = permview.Metric(lambda y, pred: abs(y - pred).max(), greater_is_better=False)
    >>> X, y = permview.datasets.make_gate("and")
    >>> permview.importance(lambda X: X.a * 0.9, X, y, scoring=worst_miss).baseline
    -0.9
    """

    __module__ = "permview"  # pickles then name it by its public path

    fn: Callable[..., Any]
    _: KW_ONLY
    greater_is_better: bool = True
    response: Literal["predict", "predict_proba", "decision_function"] = "predict"

    def __post_init__(self) -> None:
        if not callable(self.fn):
            raise TypeError(f"Metric: fn must be a function of (y_true, y_pred), not {self.fn!r}.")
        if self.response not in RESPONSES:
            raise ValueError(f"Metric: response must be one of {RESPONSES}, not {self.response!r}.")
