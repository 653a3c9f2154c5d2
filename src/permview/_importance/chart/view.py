"""Which features a picture shows, and in what order."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from permview._importance.chart.entries import Entry
from permview._importance.chart.lanes import Lanes
from permview._importance.chart.series import Series
from permview._importance.record import Record
from permview._view.numbers import check_top, count

Sort = Literal["importance", "weight", "disagreement"]
_Entries = dict[str, list[Entry]]
"""Each row's entries, one for each lane that has it."""

_MOST_ROWS, _FEWEST_ROWS, _MOST_BARS = 20, 4, 40
"""Of the first view."""


@dataclass(frozen=True)
class View:
    metric: str = ""
    """Empty for the first."""
    query: str = ""
    sort: Sort | None = None
    top: int | None = None
    """As with `sort`, None leaves the choice to the lanes."""
    fold: bool = True
    """Whether features with no effect give way when there are more than `top`."""
    opened: Sequence[str] = ()
    """A member of each set that shows its members. A set's name can change during a run."""
    whole: bool = True
    """False after a click on a single feature: it is the subject, even if it completes a set."""

    def __post_init__(self) -> None:
        check_top(self.top)

    @property
    def search(self) -> str:
        return self.query.strip()

    def finds(self, name: str, members: Collection[str]) -> bool:
        """Whether the search matches a feature, or one of its columns."""
        search = self.search.casefold()
        return any(search in text.casefold() for text in (name, *members))

    def sort_of(self, lanes: Lanes) -> Sort:
        return self.sort or ("disagreement" if lanes.steps else "importance")

    def top_of(self, lanes: Lanes) -> int:
        return self.top or min(max(_MOST_BARS // len(lanes.records), _FEWEST_ROWS), _MOST_ROWS)


class Place(NamedTuple):
    """A row to draw."""

    name: str
    members: tuple[str, ...] = ()
    """If it is a set."""
    parent: str | None = None
    """The set that it is drawn under."""


def shared_metrics(records: Iterable[Record]) -> list[str]:
    first, *others = (each.metrics for each in records)
    return [metric for metric in first if all(metric in other for other in others)]


def choose(
    lanes: Lanes, series: list[Series], view: View, pinned: Collection[str]
) -> tuple[list[Place], str]:
    """The rows to draw, in order, and a line on the features left out."""
    sort, top = view.sort_of(lanes), view.top_of(lanes)
    ordered = _ordered(series, sort)
    features = {
        name: entries
        for name, entries in ordered.items()
        if name not in lanes.sets and any(view.finds(name, each.members) for each in entries)
    }
    # Weights belong to single features, so the sorts that use them have no sets.
    sets = lanes.sets if lanes.split or sort == "importance" else {}
    if view.search and not features:
        features = {m: ordered[m] for name in sets if view.finds(name, ()) for m in sets[name]}
    if not features:
        return [], "No feature matches the search"
    heads = _heads(ordered, features, sets)
    idle = {name for name in heads if _all(ordered[name], "no effect")}
    fold = view.fold and sort == "importance" and not view.search
    fold = fold and len(heads) > max(top, len(idle))
    best = set([name for name in heads if not (fold and name in idle)][:top])
    harmful = {name for name in features if any(e.verdict == "harms" for e in ordered[name])}
    kept, places, rest = {*pinned, *harmful}, list[Place](), list[str]()
    for name, inside in heads.items():
        if name not in best and kept.isdisjoint(inside):
            rest += inside
        elif name not in sets:
            places.append(Place(name))
        else:
            is_open = bool(view.search) or not set(view.opened).isdisjoint(sets[name])
            shown = {*inside[: top if is_open else 0], *harmful}
            if not kept.issuperset(sets[name]):  # else the set itself is selected
                shown |= kept
            places.append(Place(name, sets[name]))
            places += [Place(each, parent=name) for each in inside if each in shown]
            rest += [each for each in inside if is_open and each not in shown]
    return places, _describe([ordered[name] for name in rest], series[0].record)


def _heads(
    ordered: _Entries, features: _Entries, sets: Mapping[str, Sequence[str]]
) -> dict[str, list[str]]:
    """Each set, and each feature outside of one, with those of `features` that it stands for."""
    parents = {member: name for name, members in sets.items() for member in members}
    heads: dict[str, list[str]] = {name: [] for name in ordered}
    for name in filter(features.__contains__, ordered):
        heads[parents.get(name, name)].append(name)
    return {name: inside for name, inside in heads.items() if inside}


def _ordered(series: list[Series], sort: Sort) -> _Entries:
    rows: _Entries = {}
    for name, entry in (item for each in series for item in each.entries.items()):
        rows.setdefault(name, []).append(entry)
    scores = {name: _score(entries, series, sort) for name, entries in rows.items()}
    order = sorted(scores, key=lambda name: math.inf if math.isnan(scores[name]) else -scores[name])
    return {name: rows[name] for name in order}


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


def _all(entries: list[Entry], verdict: str) -> bool:
    return all(each.verdict == verdict for each in entries)


def _describe(rest: list[list[Entry]], record: Record) -> str:
    """As in ``10 more features (4 negative, 6 with no effect)``."""
    total = count(len(rest), "more pair" if record.method.pairs else "more feature")
    idle = sum(_all(entries, "no effect") for entries in rest)
    if idle == len(rest):
        return f"{total} with no effect" if rest else ""
    others = [entries for entries in rest if not _all(entries, "negligible")]
    if not others:
        return f"{total}, all negligible"
    negative = sum(all(each.importance < record.neutral for each in entries) for entries in others)
    kinds = {"negative": negative, "negligible": len(rest) - len(others), "with no effect": idle}
    among = ", ".join(f"{n:,} {kind}" for kind, n in kinds.items() if n)
    return f"{total} ({among})" if among else total
