"""The sentences that every table and chart of a Result shares."""

import math
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from permview._base.types import Array
from permview._importance.record import Estimates, Record
from permview._importance.verdicts import NEGLIGIBLE
from permview._view.labels import spelled
from permview._view.numbers import count, number

NEGLIGIBLE_MEANING = f"the whole interval is within {NEGLIGIBLE:.0%} of the largest importance"
_D2_BRIER = "D² is R² for probabilities: 1 is perfect, and 0 is no better than using no features."
_UNSCORED = {
    "prediction": "mean absolute change in prediction",
    "label": "share of predicted labels that change",
    "interaction": "share of the prediction's variance",
}


def metric_name(estimates: Estimates) -> str:
    return spelled(estimates.metric, estimates.sense == "loss")


def is_scored(record: Record) -> bool:
    """Whether the metric sets predictions against the truth."""
    return record.first.sense not in _UNSCORED


def segments(record: Record) -> list[tuple[str, Record]]:
    """Each segment under a label that can be seen, and that no other has."""
    labels = [str(label) if str(label).strip() else "(blank)" for label, _ in record.segments]
    if len(set(labels)) < len(labels):
        labels = [repr(label) for label, _ in record.segments]
    return [(label, own) for label, (_, own) in zip(labels, record.segments, strict=True)]


def summary(record: Record) -> str:
    """The metric, its baseline and the data, as in ``accuracy 0.958 on 143 rows``."""
    estimates = record.first
    data = count(record.n_rows, "row")
    if record.n_clusters:
        data += f" of {count(record.n_clusters, 'cluster')}"
    if record.folds:
        data += f" in {count(len(record.folds), 'fold')}"
    data = f"for target “{record.target}” on {data}" if record.target else f"on {data}"
    if estimates.sense == "interaction":
        return data
    if estimates.sense in _UNSCORED or math.isnan(estimates.baseline):
        return f"{metric_name(estimates)} {data}"
    own = ""
    if record.own_score and spelled(record.own_score[0]) != metric_name(estimates):
        own = f" ({spelled(record.own_score[0])} {number(record.own_score[1])})"
    return f"{metric_name(estimates)} {number(shown_score(estimates))}{own} {data}"


def brief_summary(record: Record) -> str:
    """Where the metric is named already, as in ``0.958 on 143 rows``."""
    score = number(shown_score(record.first)) if is_scored(record) else ""
    return " on ".join(filter(None, [score, count(record.n_rows, "row")]))


def shown_score(estimates: Estimates) -> float:
    """A loss is shown as it is, not negated."""
    return -estimates.baseline if estimates.sense == "loss" else estimates.baseline


def is_unfitted(record: Record) -> bool:
    """Whether cross-validation has no model yet, so that nothing is known of the interval."""
    return math.isnan(record.first.baseline) and not record.first.importances.size


def axis_title(record: Record) -> str:
    """What an importance is, as in ``Drop in accuracy when shuffled``."""
    return f"{_quantity(record)} {record.method.action}"


def shared_axis_title(records: Sequence[Record]) -> str:
    """As much of the axis title as is true of them all."""
    for title in (axis_title, _quantity):
        if len(set(map(title, records))) == 1:
            return title(records[0])
    return "Importance"


def _quantity(record: Record) -> str:
    name, sense = metric_name(record.first), record.first.sense
    if sense in _UNSCORED:
        quantity = _UNSCORED[sense]
    elif record.kind == "ratio":
        quantity = f"ratio of {name if sense == 'loss' else f'{name} loss'} to its baseline"
    else:
        quantity = f"{'rise' if sense == 'loss' else 'drop'} in {name}"
    if record.kind == "relative":
        quantity = f"relative {quantity}"
    return f"{quantity[0].upper()}{quantity[1:]}"


def interval_meaning(record: Record) -> str:
    """What the interval covers, as in ``95% interval, covering ...``."""
    interval = record.first.interval
    if interval == "shuffles":
        covers = "the shuffles only, not the choice of test rows"
    elif interval == "folds":
        covers = "the spread between folds, allowing for their shared training rows"
    else:
        covers = "the choice of clusters" if interval == "clusters" else "the choice of test rows"
        covers = f"both the shuffles and {covers}" if record.method.has_repeats else covers
        covers += ", for the mean of the folds' models" if record.folds else ""
    alone = interval in ("rows", "folds") and not record.method.ordered
    assumed = record.first.assumed.rstrip(".") or (
        "Rows are treated as independent" if alone else ""
    )
    meaning = f"{record.confidence * 100:g}% interval, covering {covers}"
    return f"{meaning}. {assumed}" if assumed else meaning


def metric_notes(record: Record) -> list[str]:
    """What the metric is, if few readers know it."""
    return [_D2_BRIER] if "d2_brier_score" in (record.first.scorer, record.first.metric) else []


def verdict_notes(record: Record, verdicts: Collection[str]) -> list[str]:
    """What a reader must not conclude from the `verdicts` on view."""
    if record.first.sense in _UNSCORED:
        verdict, note = "helps", "“Helps” only says that the feature moves the prediction."
    else:
        verdict, note = "unclear", "“Unclear” does not mean that a feature can be dropped."
    return [note] if verdict in verdicts else []


def are_overruled(record: Record) -> Array:
    """Of each feature: whether it is unclear only because there are so many."""
    own = record.first
    clears = (own.low > record.neutral) | (own.high < record.neutral)
    return np.asarray(clears & ~np.isnan(own.p_value) & (record.verdicts(own) == "unclear"))


def overruled(record: Record) -> str:
    """Ends the sentence "The interval ..."."""
    features = count(len(record.names), "feature")
    return f"clears {record.neutral:g}, but among {features} that can happen by chance"


def method_notes(record: Record) -> list[str]:
    """What a reader must know about the method."""
    verb = "removed" if record.method.worst_first else "taken"
    order = f"Numbers give the order in which features were {verb}." if record.order else ""
    return [note for note in (order, record.method.caveat) if note]


def pairs(records: Iterable[Record]) -> dict[str, tuple[str, str]]:
    """The two features behind each name, in results of pairs."""
    return {
        name: pair
        for record in records
        for name, pair in zip(record.names, record.method.pairs, strict=False)
    }


def partners(record: Record, feature: str, limit: int = 3) -> str:
    """The features that interact most with this one, in a result of pairs."""
    means = record.first.mean
    found = [
        (mean, pair[pair[0] == feature])
        for pair, mean in zip(record.method.pairs, means, strict=True)
        if feature in pair and mean > 0
    ]
    best = ", ".join(f"{name} ({number(mean)})" for mean, name in sorted(found)[::-1][:limit])
    return f"Main partners of {feature}: {best or 'none'}."


def labels(record: Record) -> dict[str, str]:
    """Each feature's name, after its step if a stepwise method took it."""
    steps = {record.names[index]: step for step, index in enumerate(record.order, 1)}
    return {name: f"{steps[name]}. {name}" if name in steps else name for name in record.names}
