"""The scikit-learn scorers that have a vectorised form, by name."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn import metrics

from permview._metrics import deviances, labels, probabilities, ranks, recognise, regression
from permview._metrics.base import BoundMetric, Targets

VECTORISED: dict[str, Callable[[Targets], BoundMetric]] = {
    "r2": regression.R2,
    "neg_mean_squared_error": regression.SquaredError,
    "neg_root_mean_squared_error": regression.RootSquaredError,
    "neg_mean_absolute_error": regression.AbsoluteError,
    "neg_mean_absolute_percentage_error": regression.PercentageError,
    "neg_mean_squared_log_error": deviances.SquaredLogError,
    "neg_root_mean_squared_log_error": deviances.RootSquaredLogError,
    "neg_mean_poisson_deviance": partial(deviances.tweedie, power=1),
    "neg_mean_gamma_deviance": partial(deviances.tweedie, power=2),
    "d2_absolute_error_score": partial(deviances.pinball, explained=True),
    "accuracy": labels.Accuracy,
    "balanced_accuracy": partial(labels.LabelRatio, ratio="recall", average="balanced"),
    "matthews_corrcoef": labels.Matthews,
    **{ratio: partial(labels.LabelRatio, ratio=ratio) for ratio in labels.RATIOS},
    **{
        f"{ratio}_{average}": partial(labels.LabelRatio, ratio=ratio, average=average)
        for ratio in labels.RATIOS
        for average in ("macro", "micro", "weighted")
    },
    "neg_log_loss": probabilities.LogLoss,
    "neg_brier_score": probabilities.Brier,
    "average_precision": partial(ranks.AreaUnderCurve, area=ranks.average_precision),
    "roc_auc": partial(ranks.AreaUnderCurve, area=ranks.roc_auc),
    **{
        f"roc_auc_{scheme}{suffix}": partial(
            ranks.AreaUnderCurve, area=ranks.roc_auc, scheme=scheme, weighted=bool(suffix)
        )
        for scheme in ("ovr", "ovo")
        for suffix in ("", "_weighted")
    },
}

WITH_PARAMETER: dict[Callable[..., float], tuple[Callable[..., BoundMetric], str, bool]] = {
    metrics.mean_tweedie_deviance: (deviances.tweedie, "power", True),
    metrics.d2_tweedie_score: (partial(deviances.tweedie, explained=True), "power", False),
    metrics.mean_pinball_loss: (deviances.pinball, "alpha", True),
    metrics.d2_pinball_score: (partial(deviances.pinball, explained=True), "alpha", False),
}
"""Functions with no scorer's name: each one's form, its parameter, and whether it is a loss."""


def vectorised_form(name: str, scorer: Any) -> Callable[[Targets], BoundMetric] | None:
    """For a scorer from ``make_scorer``. `name` is scikit-learn's for it, if it has one."""
    if name or not (made := recognise.recipe(scorer)):
        return VECTORISED.get(name)
    for function, (form, parameter, is_loss) in WITH_PARAMETER.items():
        if made.function is function and made.arguments.keys() <= {parameter}:
            usual = made.is_loss == is_loss and made.response == "predict"
            return partial(form, **made.arguments) if usual else None
    return None


def wants_labels(name: str) -> bool:
    """Whether the scorer of this name is for classes, and not for amounts."""
    amounts = ("error", "deviance", "r2", "explained_variance")
    return bool(name) and not any(word in name for word in amounts)


def perfect_score(name: str) -> float | None:
    """The best possible value of the scikit-learn scorer of this name."""
    if name.startswith("neg_"):
        return 0.0
    return None if name in ("mutual_info_score", "positive_likelihood_ratio") else 1.0
