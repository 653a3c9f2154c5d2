"""The sentences that every view of a selection shares."""

import math

from permview._selection.record import SelectionRecord, Size
from permview._view.labels import listed, spelled
from permview._view.numbers import Format, column_format, count, interval

TITLE = "Feature selection"
_MOST_NAMES = 60


def metric_name(record: SelectionRecord) -> str:
    return spelled(record.metric, record.is_loss)


def as_shown(
    record: SelectionRecord, value: float, low: float, high: float
) -> tuple[float, float, float]:
    """A loss is shown without the minus sign that makes it a score."""
    return (0 - value, 0 - high, 0 - low) if record.is_loss else (value, low, high)


def formatter(record: SelectionRecord) -> Format:
    return column_format((size.score for size in record.sizes), decimals=3)


def summary(record: SelectionRecord) -> str:
    """As in ``accuracy on 569 rows in 5 folds``."""
    clusters = f" of {count(record.n_clusters, 'cluster')}" if record.n_clusters else ""
    data = f"{count(record.n_rows, 'row')}{clusters} in {count(record.n_folds, 'fold')}"
    return f"{metric_name(record)} on {data}"


def share(record: SelectionRecord, size: Size) -> str:
    return f"{len(size.kept):,} of {count(len(record.names), 'feature')}"


def standing(record: SelectionRecord, size: Size) -> str:
    """A size's score, and how it compares with the best."""
    text, best = formatter(record), record.best
    assert best
    score, *band = as_shown(record, size.score, size.low, size.high)
    own = f"{metric_name(record)} {text(score)}{_bracket(text, *band)}"
    so_far = _so_far(record)
    if size is best:
        return f"{own}, the best{so_far}."
    gap = text(0 - size.difference) + _bracket(
        text, 0 - size.difference_high, 0 - size.difference_low
    )
    side = "above" if record.is_loss else "below"
    return f"{own}. That is {gap} {side} the best{so_far}, with {count(len(best.kept), 'feature')}."


def rule(record: SelectionRecord) -> str:
    near = "safely close to" if record.tolerance is None else f"within {record.tolerance:g} of"
    return f"the smallest set {near} the best{_so_far(record)}"


def notes(record: SelectionRecord) -> list[str]:
    """What the curve and its band mean."""
    covers = {
        "rows": "the choice of test rows" + ("" if record.assumed else ", treated as independent"),
        "clusters": "the choice of clusters",
    }.get(record.interval, "only the spread between folds")
    band = f"{record.confidence * 100:g}% intervals, covering {covers}. {record.assumed}".strip()
    return [
        band if not any(math.isnan(size.low) for size in record.sizes) else "",
        "Each fold is scored on features that it chose without its test rows.",
        "The features listed were chosen on all rows.",
    ]


def verdict(record: SelectionRecord) -> list[str]:
    """The chosen set, why it was chosen, and its score."""
    if not (size := record.chosen):
        return ["No size has been measured."]
    names = listed([record.names[at] for at in size.kept], _MOST_NAMES)
    why = rule(record) if size is record.marked else "as you chose"
    return [
        f"Keep {share(record, size)}, {why}: {names}.",
        f"Score: {standing(record, size)}",
    ]


def _so_far(record: SelectionRecord) -> str:
    return "" if record.status == "done" else " so far"


def _bracket(text: Format, low: float, high: float) -> str:
    return "" if math.isnan(low) else f" ({interval(low, high, text)})"
