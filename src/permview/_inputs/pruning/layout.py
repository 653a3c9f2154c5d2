"""The columns that reach one step of a model, and which of them are still there after pruning."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from permview._adapters.data import Table

Schema = tuple[tuple[str | None, str], ...]
"""Each column's name, if that is text, and its pandas dtype, or "" if it has none."""


class CannotPrune(ValueError):
    """A step of the model cannot be made to do with fewer columns."""


class UnknownColumns(CannotPrune):
    """The answer depends on the data, so a fitted model may give it."""

    def __init__(self, why: str = "which columns reach it depends on the data") -> None:
        super().__init__(why)


class Column(NamedTuple):
    name: str | None
    kept: bool | None
    """None if that is not known."""
    dtype: str = ""
    is_block: bool = False
    """An unknown number of columns, such as dummies, whose names start with `name`."""


class Layout(tuple[Column, ...]):
    """In the order that the model had before pruning."""

    @classmethod
    def of(cls, schema: Schema, dropped: Collection[int]) -> "Layout":
        gone = set(dropped)
        return cls(Column(name, at not in gone, dtype) for at, (name, dtype) in enumerate(schema))

    @classmethod
    def block(cls, kept: bool | None) -> "Layout":
        return cls([Column(None, kept, is_block=True)])

    @property
    def is_whole(self) -> bool:
        return all(each.kept for each in self)

    @property
    def is_empty(self) -> bool:
        return all(each.kept is False for each in self)

    @property
    def is_exact(self) -> bool:
        return not any(each.is_block for each in self)

    @property
    def n_kept(self) -> int:
        """The least that it can be, if there are blocks."""
        return sum(bool(each.kept) for each in self)

    def with_all(self, *, kept: bool) -> "Layout":
        return Layout(each._replace(kept=kept) for each in self)

    def with_width(self, width: int) -> "Layout":
        """Without blocks, if the number of columns tells which ones stay."""
        blocks = [at for at, each in enumerate(self) if each.is_block]
        if not blocks:
            return self
        head, middle, tail = (
            self[: blocks[0]],
            self[blocks[0] : blocks[-1] + 1],
            self[blocks[-1] + 1 :],
        )
        flags = {each.kept for each in middle}
        if len(flags) > 1 or None in flags:
            return self
        return Layout([*head, *[Column(None, flags.pop())] * (width - len(head + tail)), *tail])

    def keeps(self, key: Any) -> bool:
        """Whether the column of this name or position stays."""
        if isinstance(key, str):
            found = [each for each in self if each.name == key and not each.is_block] or [
                each for each in self if each.is_block and key.startswith(each.name or "")
            ]
        else:
            block = next((at for at, each in enumerate(self[: key + 1]) if each.is_block), None)
            found = list(self[key : key + 1] if block is None else self[block:])
        if not found:
            raise UnknownColumns(f"it refers to the column {key!r}, which does not reach it")
        return _shared_flag(found)

    def moved(self, key: Any) -> Any:
        """What picks out a kept column after pruning."""
        if isinstance(key, str):
            return key
        return int(key) - sum(not each.kept for each in self[:key])

    def narrowed(self, keys: Iterable[Any]) -> list[Any]:
        """Those of these names or positions that stay, as they are after pruning."""
        return [self.moved(key) for key in keys if self.keeps(key)]

    def kept_positions(self, width: int) -> list[int]:
        """Among the first `width`."""
        if self.is_exact and width <= len(self):
            return [at for at, each in enumerate(self[:width]) if each.kept]
        return [at for at in range(width) if self.keeps(at)]

    def blank_frame(self) -> pd.DataFrame:
        """A frame of these columns without rows, to show to a column selector."""
        if not all(each.name is not None and each.dtype for each in self):
            raise UnknownColumns("its selector needs the dtypes of the columns")
        return pd.DataFrame({each.name: pd.Series(dtype=each.dtype) for each in self})


def schema_of(table: Table) -> Schema:
    if table.names is None:
        return ((None, ""),) * table.width
    row = table.take(np.arange(1))
    dtypes = map(str, row.dtypes) if isinstance(row, pd.DataFrame) else [""] * table.width
    names = (str(name) if isinstance(name, str) else None for name in table.names)
    return tuple(zip(names, dtypes, strict=True))


def _shared_flag(columns: Iterable[Column]) -> bool:
    flags = {each.kept for each in columns}
    if len(flags) > 1 or None in flags:
        raise UnknownColumns
    return bool(flags.pop())
