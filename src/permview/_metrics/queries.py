"""A ranker's metric: NDCG, mean average precision or precision within each query."""

import numpy as np

from permview._adapters.models.rankers import Ranking
from permview._base.draws import Draws
from permview._base.types import Floats, Indices, Predictions
from permview._metrics.base import RowMetric, Targets


class PerQuery(RowMetric):
    """The mean over queries. A query's loss is shared equally among its rows."""

    perfect = 1.0
    ranks = True
    is_row_mean = False
    scores_constants = False
    methods = ("predict",)

    def __init__(self, targets: Targets, ranking: Ranking, queries: Indices) -> None:
        super().__init__(targets)
        if self.y.ndim > 1 or self.y.dtype.kind not in "fiub" or self.y.min() < 0:
            raise ValueError("it needs one relevance for each row in y: a number from 0 up")
        self.name = f"{ranking.name}@{ranking.top}" if ranking.top else ranking.name
        self.ranking, self._queries, self._sizes = ranking, queries, np.bincount(queries)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._places = np.arange(len(queries)) - np.repeat(self._starts, self._sizes) + 1
        self._on_top = self._places <= (ranking.top or len(queries))
        relevance = self.y.astype(float)
        self._gains = relevance if ranking.linear_gain else 2**relevance - 1
        if ranking.gains:
            if relevance.max() >= len(ranking.gains):
                raise ValueError(f"y has a label of {relevance.max():g}, which label_gain lacks.")
            self._gains = np.array(ranking.gains)[relevance.astype(int)]
        self._best = self._by_query(relevance)
        if ranking.name == "pre":  # out of the places on top, however few rows are relevant
            self._best = np.add.reduceat(self._on_top * 1.0, self._starts)

    def row_losses(self, predictions: Predictions, draws: Draws) -> Floats:
        if not np.isfinite(predictions["predict"]).all():
            return np.full(predictions["predict"].shape, np.nan)
        found = np.array([self._by_query(scores) for scores in predictions["predict"]])
        empty = np.full(found.shape, self.ranking.empty_score)
        shares = np.divide(found, self._best, out=empty, where=self._best > 0)
        return np.asarray(((1 - shares) / self._sizes)[:, self._queries])

    def row_scale(self, draws: Draws) -> Floats:
        return np.asarray(1 / self._sizes[self._queries][None])

    def _by_query(self, scores: Floats) -> Floats:
        ties = (self._gains,) if self.ranking.ties_worst_first else ()
        gains = self._gains[np.lexsort((*ties, -scores, self._queries))]
        if self.ranking.name == "ndcg":
            parts = gains / np.log2(self._places + 1)
        elif self.ranking.name == "pre":
            parts = (gains > 0) * 1.0
        else:
            hits = np.cumsum(gains > 0)
            before = np.repeat((hits - (gains > 0))[self._starts], self._sizes)
            parts = (gains > 0) * (hits - before) / self._places
        return np.add.reduceat(parts * self._on_top, self._starts)
