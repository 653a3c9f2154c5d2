"""X as a scipy sparse matrix, which stays sparse."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from permview._adapters.data.table import Swap, Table
from permview._base.types import Columns, Indices


class SparseTable(Table):
    def __init__(self, X: Any) -> None:
        self._format = X.format
        self._by_row = X.tocsr(copy=True)
        self._by_row.sum_duplicates()
        self._by_column = self._by_row.tocsc()
        self.n_rows, self.width = X.shape
        self.row_bytes = 48 * (X.nnz // max(self.n_rows, 1) + 1)  # `take` holds several copies

    def take(self, rows: Indices, swaps: Sequence[Swap] = ()) -> Any:
        own = self._by_row[rows]
        if not swaps:
            return own.asformat(self._format)
        # Entries are moved, never added up: to XGBoost a stored zero differs from an absent one.
        entries, kept, given = own.tocoo(), np.ones(own.nnz, dtype=bool), []
        for where, columns, donors in swaps:
            places = np.arange(len(rows))[where]
            span = slice(own.indptr[places.min()], own.indptr[places.max() + 1])
            in_columns = np.flatnonzero(np.isin(own.indices[span], columns)) + span.start
            kept[in_columns[np.isin(entries.row[in_columns], places)]] = False
            gift = self._by_column[:, list(columns)].tocsr()[donors].tocoo()
            given.append((gift.data, places[gift.row], np.asarray(columns, int)[gift.col]))
        parts = [(entries.data[kept], entries.row[kept], entries.col[kept]), *given]
        data, row, column = (np.concatenate(part) for part in zip(*parts, strict=True))
        at = (row.astype(own.indices.dtype), column.astype(own.indices.dtype))
        return type(own)((data, at), shape=own.shape).asformat(self._format)

    def keep(self, rows: Indices, columns: Columns) -> Any:
        return self._by_row[rows][:, list(columns)].asformat(self._format)

    def column(self, position: int) -> pd.Series:
        matrix = self._by_column  # its own indexing takes ten times as long
        stored = slice(matrix.indptr[position], matrix.indptr[position + 1])
        cells = np.zeros(self.n_rows, matrix.dtype)
        cells[matrix.indices[stored]] = matrix.data[stored]
        return pd.Series(cells, copy=False)

    def codes(self, columns: Columns) -> Indices:
        block = sparse.csr_array(self._by_column[:, list(columns)])
        if (block.data == 0).any():  # stored zeros look like absent ones in `column`
            return np.arange(self.n_rows)
        return super().codes(columns)
