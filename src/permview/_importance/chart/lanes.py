"""What a row of the chart has a bar for: one result, its segments, or several results."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from permview._importance import words
from permview._importance.record import Record


@dataclass(frozen=True)
class Lanes:
    records: Sequence[tuple[str, Record]]
    """A label and a record for each bar of a row, from the top."""
    split: Literal["segment", "result"] | None
    """What the bars of a row stand for. None if there is one bar, whose label is not shown."""
    verdicts: Sequence[str] = ()
    """Sentences that set the lanes against each other."""

    @classmethod
    def of(cls, record: Record) -> Self:
        if record.segments:
            return cls(words.segments(record), "segment")
        return cls([(record.method.title, record)], None)
