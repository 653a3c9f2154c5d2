"""The sentences that every view of a selection shares."""

import math

from permview._selection.record import Pruning, Size
from permview._view.labels import listed, spelled
from permview._view.numbers import Format, column_format, count, interval

TITLE = "Feature selection"
_MOST_NAMES = 60


def metric_name(pruning: Pruning) -> str:
    return spelled(pruning.metric, pruning.is_loss)


def as_shown(pruning: Pruning, value: float, low: float, high: float) -> tuple[float, float, float]:
    """A loss is shown without the minus sign that makes it a score."""
    return (0 - value, 0 - high, 0 - low) if pruning.is_loss else (value, low, high)


def formatter(pruning: Pruning) -> Format:
    return column_format((size.score for size in pruning.sizes), decimals=3)


def summary(pruning: Pruning) -> str:
    """As in ``accuracy on 569 rows in 5 folds``."""
    clusters = f" of {count(pruning.n_clusters, 'cluster')}" if pruning.n_clusters else ""
    data = f"{count(pruning.n_rows, 'row')}{clusters} in {count(pruning.n_folds, 'fold')}"
    return f"{metric_name(pruning)} on {data}"


def share(pruning: Pruning, size: Size) -> str:
    return f"{len(size.kept):,} of {count(len(pruning.names), 'feature')}"


def standing(pruning: Pruning, size: Size) -> str:
    """A size's score, and how it compares with the best."""
    text, best = formatter(pruning), pruning.best
    assert best
    score, *band = as_shown(pruning, size.score, size.low, size.high)
    own = f"{metric_name(pruning)} {text(score)}{_bracket(text, *band)}"
    so_far = _so_far(pruning)
    if size is best:
        return f"{own}, the best{so_far}."
    gap = text(0 - size.difference) + _bracket(
        text, 0 - size.difference_high, 0 - size.difference_low
    )
    side = "above" if pruning.is_loss else "below"
    return f"{own}. That is {gap} {side} the best{so_far}, with {count(len(best.kept), 'feature')}."


def rule(pruning: Pruning) -> str:
    within = "noise" if pruning.tolerance is None else f"{pruning.tolerance:g}"
    return f"the smallest set within {within} of the best{_so_far(pruning)}"


def notes(pruning: Pruning) -> list[str]:
    """What the curve and its band mean."""
    covers = {
        "rows": "the choice of test rows, treated as independent",
        "clusters": "the choice of clusters",
    }.get(pruning.interval, "only the spread between folds")
    band = f"{pruning.confidence * 100:g}% intervals, covering {covers}."
    return [
        band if not any(math.isnan(size.low) for size in pruning.sizes) else "",
        "Each fold is scored on features that it chose without its test rows.",
        "The features listed were chosen on all rows.",
    ]


def verdict(pruning: Pruning) -> list[str]:
    """The chosen set, why it was chosen, and its score."""
    if not (size := pruning.chosen):
        return ["No size has been measured."]
    names = listed([pruning.names[at] for at in size.kept], _MOST_NAMES)
    why = rule(pruning) if size is pruning.marked else "chosen in the chart"
    return [
        f"Keep {share(pruning, size)}, {why}: {names}.",
        f"Score: {standing(pruning, size)}",
    ]


def _so_far(pruning: Pruning) -> str:
    return "" if pruning.status == "done" else " so far"


def _bracket(text: Format, low: float, high: float) -> str:
    return "" if math.isnan(low) else f" ({interval(low, high, text)})"
