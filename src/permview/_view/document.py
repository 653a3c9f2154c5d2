"""What a result says, as plain text that `render` lays out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from permview._base.provenance import Provenance
from permview._base.types import Status
from permview._view.numbers import count


class Column(NamedTuple):
    name: str
    cells: Sequence[str]
    numeric: bool = False
    """Numbers align on the right."""


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    caption: str = ""
    notes: Sequence[str] = ()
    shares: Sequence[float] = ()
    """From -1 to 1 for each row. A notebook shades the row red or green by it."""

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


@dataclass(frozen=True)
class Document:
    """The renderers skip empty sentences."""

    title: str
    heading: str = ""
    """The first line of a text or a notebook output. A report has the title in its place."""
    notes: Sequence[str] = ()
    """Sentences that come first."""
    tables: Sequence[Table] = ()
    findings: Sequence[str] = ()
    charts: Sequence[Callable[[], Any]] = ()
    """Each makes an Altair chart with its data inline. Text calls none, as Altair is slow."""
    measured: Sequence[str] = ()
    reading: Sequence[str] = ()
    """With `measured`, a report's sentences on what was measured and on how to read it."""
    provenance: Provenance = ()
    label: str = ""
    """What the user calls it in a report of several."""


def heading(title: str, summary: str, status: Status) -> str:
    word = "unfinished" if status == "running" else status  # a saved table outlives its run
    return f"{title}: {summary}" if status == "done" else f"{title}: {summary} ({word})"


def unfinished(status: Status) -> str:
    return "" if status == "done" else f"The run is not complete: its status is {status}."


def and_more(n: int, noun: str) -> str:
    """The line under a table that leaves out `n` rows."""
    return f"… and {count(n, f'more {noun}')}." if n > 0 else ""
