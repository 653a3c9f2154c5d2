"""The scikit-learn scorers that have a vectorised form, by name."""

from collections.abc import Callable
from functools import partial

from permview._metrics import labels, probabilities, ranks, regression
from permview._metrics.base import BoundMetric, Targets

VECTORISED: dict[str, Callable[[Targets], BoundMetric]] = {
    "r2": regression.R2,
    "neg_mean_squared_error": regression.SquaredError,
    "neg_root_mean_squared_error": regression.RootSquaredError,
    "neg_mean_absolute_error": regression.AbsoluteError,
    "neg_mean_absolute_percentage_error": regression.PercentageError,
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
    "average_precision": partial(ranks.Ranking, area=ranks.average_precision),
    "roc_auc": partial(ranks.Ranking, area=ranks.roc_auc),
    **{
        f"roc_auc_{scheme}{suffix}": partial(
            ranks.Ranking, area=ranks.roc_auc, scheme=scheme, weighted=bool(suffix)
        )
        for scheme in ("ovr", "ovo")
        for suffix in ("", "_weighted")
    },
}


def wants_labels(name: str) -> bool:
    """Whether the scorer of this name is for classes, and not for amounts."""
    amounts = ("error", "deviance", "r2", "explained_variance")
    return bool(name) and not any(word in name for word in amounts)


def perfect_score(name: str) -> float | None:
    """The best possible value of the scikit-learn scorer of this name."""
    if name.startswith("neg_"):
        return 0.0
    return None if name in ("mutual_info_score", "positive_likelihood_ratio") else 1.0
