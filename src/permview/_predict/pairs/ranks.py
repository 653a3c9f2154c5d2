"""Finds the shuffled rows whose order by score could depend on rounding."""

from collections.abc import Callable

import numpy as np

from permview._base.types import Array, Indices


def close_in_rank(
    scores: Array, exact: Array, places: Indices, error: Callable[[Array], Array]
) -> Array:
    """Repeats x rows: which could change places with another row of the repeat, or tie with it.

    `scores` are by place, and `exact` marks those that the model gave. `error` bounds how far
    any other is from the model's. Rows that share a place are equal, and tie in the model too.
    """
    flagged = np.zeros(places.shape, dtype=bool)
    # One sort of all repeats together usually shows that no two scores are close.
    ranked = np.sort(np.concatenate([np.unique(scores[exact]), scores[~exact]]))
    close = np.flatnonzero(_close(ranked, error(ranked)))
    if not len(close):
        return flagged
    suspects = np.flatnonzero(np.isin(scores, np.union1d(ranked[close], ranked[close + 1])))
    suspects = suspects[np.argsort(scores[suspects])]
    ranks = np.full(len(scores), -1)
    ranks[suspects] = np.arange(len(suspects))
    where = np.flatnonzero((ranks >= 0)[places])
    # The distinct suspects of each repeat, by repeat and then by score.
    keys = where // places.shape[1] * len(suspects) + ranks[places.take(where)]
    keys, copies = np.unique(keys, return_inverse=True)
    repeats, ordered = keys // len(suspects), suspects[keys % len(suspects)]
    errors = error(scores[ordered]) * ~exact[ordered]
    close = np.flatnonzero(_close(scores[ordered], errors) & (np.diff(repeats) == 0))
    doubtful = np.zeros(len(keys), dtype=bool)
    doubtful[close] = doubtful[close + 1] = True
    flagged.put(where, (doubtful & ~exact[ordered])[copies])
    return flagged


def _close(ranked: Array, errors: Array) -> Array:
    """Whether each score is close to the next. Two scores with no error never are."""
    return np.asarray(np.diff(ranked) < errors[1:] + errors[:-1])
