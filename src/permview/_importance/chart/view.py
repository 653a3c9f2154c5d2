"""Which features a picture shows, and in what order."""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from permview._importance.chart.entries import Entry
from permview._importance.chart.series import Series
from permview._importance.record import Record
from permview._view.numbers import check_top, count

Sort = Literal["importance", "weight", "disagreement"]


@dataclass(frozen=True)
class View:
    metric: str = ""
    """Empty for the first."""
    query: str = ""
    sort: Sort = "importance"
    top: int = 20
    fold: bool = True
    """Whether features with no effect give way when there are more than `top`."""

    def __post_init__(self) -> None:
        check_top(self.top)

    def finds(self, name: str, members: Collection[str]) -> bool:
        """Whether the search matches a feature, or one of its columns."""
        query = self.query.casefold()
        return any(query in text.casefold() for text in (name, *members))


def shared_metrics(records: Iterable[Record]) -> list[str]:
    first, *others = (each.metrics for each in records)
    return [metric for metric in first if all(metric in other for other in others)]


def choose(series: list[Series], view: View, pinned: Collection[str]) -> tuple[list[str], str]:
    """The names to draw, in order, and a line on those left out."""
    features = _matching(series, view)
    if not features:
        return [], "No feature matches the search"
    idle = {name for name, entries in features.items() if _idle(entries)}
    fold = view.fold and view.sort == "importance" and not view.query
    fold = fold and len(features) > max(view.top, len(idle))
    best = set([name for name in features if not (fold and name in idle)][: view.top])
    shown, rest = [], {}
    for name, entries in features.items():
        if name in best or name in pinned or any(each.verdict == "harms" for each in entries):
            shown.append(name)
        else:
            rest[name] = entries
    return shown, _describe(list(rest.values()), series[0].record)


def _matching(series: list[Series], view: View) -> dict[str, list[Entry]]:
    """Each matching feature's entries, one for each result that has it, in the view's order."""
    features: dict[str, list[Entry]] = {}
    for name, entry in (item for each in series for item in each.entries.items()):
        if view.finds(name, entry.members):
            features.setdefault(name, []).append(entry)
    scores = {name: _score(entries, series, view.sort) for name, entries in features.items()}
    order = sorted(scores, key=lambda name: math.inf if math.isnan(scores[name]) else -scores[name])
    return {name: features[name] for name in order}


_ALONE: dict[Sort, Callable[[list[Entry]], float]] = {
    "importance": lambda entries: -entries[0].rank,
    "weight": lambda entries: abs(entries[0].weight),
    "disagreement": lambda entries: entries[0].gap,
}


def _score(entries: list[Entry], series: list[Series], sort: Sort) -> float:
    if len(series) == 1:
        return _ALONE[sort](entries)
    values = [each.importance for each in entries if not math.isnan(each.importance)]
    if not values or sort == "importance":
        return max(values, default=math.nan)
    if len(entries) < len(series):  # a result that lacks the feature counts as no effect
        values.append(series[0].neutral)
    return max(values) - min(values)


def _idle(entries: list[Entry]) -> bool:
    return all(each.verdict == "no effect" for each in entries)


def _describe(rest: list[list[Entry]], record: Record) -> str:
    """As in ``10 more features (4 negative, 6 with no effect)``."""
    total = count(len(rest), "more pair" if record.method.pairs else "more feature")
    idle = sum(_idle(entries) for entries in rest)
    if idle == len(rest):
        return f"{total} with no effect" if rest else ""
    negative = sum(all(each.importance < record.neutral for each in entries) for entries in rest)
    kinds = {"negative": negative, "with no effect": idle}
    among = ", ".join(f"{n:,} {kind}" for kind, n in kinds.items() if n)
    return f"{total} ({among})" if among else total
