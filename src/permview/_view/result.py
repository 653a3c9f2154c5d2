"""What the public results share."""

from typing import Any, Generic, TypeVar

from permview._view.document import Document
from permview._view.render import Destination, as_html, as_text, report

Data = TypeVar("Data")


class BaseResult(Generic[Data]):
    """Wraps a record of plain data. A subclass gives its document and its stored form."""

    __slots__ = ("_record",)

    def __init__(self, record: Data) -> None:
        self._record = record

    def to_html(self, path: Destination = None) -> str | None:
        """A report in one file that opens offline: the charts, the tables and the findings.

        Parameters
        ----------
        path : str or path, default None
            Where to write it. With None, its text is returned.
        """
        return report([self._full_document()], path)

    def __repr__(self) -> str:
        return as_text(self._document(full=False))

    def _repr_html_(self) -> str:
        return as_html(self._document(full=False))

    def __getstate__(self) -> dict[str, Any]:
        return self._dump(self._record)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._record = self._load(state)

    def _full_document(self) -> Document:
        return self._document(full=True)

    def _document(self, full: bool) -> Document:
        """The `full` one is for a report, and the short one for a terminal or a notebook."""
        raise NotImplementedError

    @staticmethod
    def _dump(record: Data, /) -> dict[str, Any]:
        raise NotImplementedError

    @staticmethod
    def _load(state: dict[str, Any], /) -> Data:
        raise NotImplementedError
