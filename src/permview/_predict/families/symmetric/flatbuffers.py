"""Reads the FlatBuffers format, in which a table's fields are known by their place in a schema."""

import struct
from typing import Any

import numpy as np

from permview._base.types import Array


class Record:
    """One table. A field that was left out has its default, or is empty."""

    def __init__(self, data: bytes, pointer: int) -> None:
        """`pointer` is where the offset to the table stands."""
        self._data = data
        self._start = self._follow(pointer)
        self._fields = self._start - self._read("<i", self._start)

    def number(self, field: int, code: str, default: int) -> int:
        """`code` is the field's type, as `struct` writes it."""
        return self._read(code, at) if (at := self._find(field)) else default

    def array(self, field: int, dtype: Any) -> Array:
        start, size = self._vector(field)
        return np.frombuffer(self._data, dtype, size, start)

    def record(self, field: int) -> "Record":
        if not (at := self._find(field)):
            raise ValueError("a table is missing")
        return Record(self._data, at)

    def records(self, field: int) -> list["Record"]:
        start, size = self._vector(field)
        return [Record(self._data, start + 4 * number) for number in range(size)]

    def _vector(self, field: int) -> tuple[int, int]:
        if not (at := self._find(field)):
            return 0, 0
        return self._follow(at) + 4, self._read("<I", self._follow(at))

    def _find(self, field: int) -> int:
        """Where the field stands, or 0."""
        entry = 4 + 2 * field
        is_listed = entry < self._read("<H", self._fields)
        offset = self._read("<H", self._fields + entry) if is_listed else 0
        return offset and self._start + offset

    def _follow(self, pointer: int) -> int:
        return pointer + self._read("<I", pointer)

    def _read(self, code: str, at: int) -> int:
        return int(struct.unpack_from(code, self._data, at)[0])
