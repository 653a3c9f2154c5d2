"""What a row of the chart has a bar for: one result, its segments, or several results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

from permview._importance import words
from permview._importance.chart.data import Step
from permview._importance.record import Record
from permview._view.numbers import count


@dataclass(frozen=True)
class Lanes:
    records: Sequence[tuple[str, Record]]
    """A label and a record for each bar of a row, from the top."""
    split: Literal["segment", "result"] | None
    """What the bars of a row stand for. None if there is one bar, whose label is not shown."""
    summary: str
    """What was measured, for the header."""
    sets: Mapping[str, tuple[str, ...]]
    """The members of each set that is drawn as one row."""
    legend_title: str = ""
    """Without one, the legend shows only where the labels beside the bars are cut."""
    details: Mapping[str, str] = field(default_factory=dict)
    """What the legend says after each label."""
    steps: Sequence[Step] = ()
    """Of three or more compared results: the score of each."""
    verdicts: Sequence[str] = ()
    """Sentences that set the lanes against each other."""
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, record: Record) -> Self:
        summary = words.summary(record)
        if not record.segments:
            return cls([(record.method.title, record)], None, summary, shared_sets([record]))
        segments = words.segments(record)
        if not any(isinstance(label, str) for label, _ in record.segments):
            # A bare number would be read as part of the value beside it.
            segments = [(f"{record.by or 'segment'} = {label}", own) for label, own in segments]
        by = f"{words.metric_name(record.first)} by" if words.is_scored(record) else "By"
        return cls(
            segments,
            "segment",
            f"{summary}, in {count(len(segments), 'segment')}",
            shared_sets([record, *(own for _, own in segments)]),
            legend_title=f"{by} {record.by or 'segment'}",
            details={label: words.brief_summary(own) for label, own in segments},
        )


def shared_sets(records: Sequence[Record]) -> dict[str, tuple[str, ...]]:
    """The sets that any record would draw. Where two overlap, the earlier record's is kept.

    A set is left out if it would hide the bars of a record that did not measure it.
    """
    known = [
        (set(each.names), set(map(frozenset, each.sets.members if each.sets else ())))
        for each in records
    ]
    found, taken = dict[str, tuple[str, ...]](), set[str]()
    for record in records:
        for at in record.shown_sets():
            assert record.sets
            name, members = record.sets.names[at], record.sets.members[at]
            own = frozenset(members)
            if own & taken or any(own & names and own not in sets for names, sets in known):
                continue
            while name in found or any(name in names for names, _ in known):
                name += " (set)"
            found[name] = members
            taken |= own
    return found
