"""Shares shuffles out among workers, and puts each one's repeats together again."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Generic

from permview._base.cancel import checkpoint
from permview._base.draws import Draws
from permview._base.settings import Settings
from permview._base.types import Columns
from permview._run.workers import Answer, Workers

Work = Callable[[Sequence[Columns], Sequence[Draws]], Iterator[Answer]]
"""Gives an answer for each set of columns, shuffled by its draws."""
_Piece = tuple[Columns, Draws]

_MOST_CELLS = 1 << 23
"""Rows x repeats whose answers come back from the workers at once."""


class SharedOut(Generic[Answer]):
    """A `Work` that runs on workers. `join` makes one answer of those for parts of the repeats."""

    def __init__(
        self, work: Work[Answer], join: Callable[[list[Answer]], Answer], settings: Settings
    ) -> None:
        self._workers, self._n_jobs = Workers(partial(_answers, work), settings), settings.n_jobs
        self._join = join

    def __call__(
        self, column_sets: Sequence[Columns], all_draws: Sequence[Draws]
    ) -> Iterator[Answer]:
        pieces = list(zip(column_sets, all_draws, strict=True))
        size = max(_MOST_CELLS // all_draws[0].donors.size, self._n_jobs)
        for start in range(0, len(pieces), size):
            checkpoint()
            some = pieces[start : start + size]
            shares = self._workers.map(_shares(some, self._n_jobs))
            answers = [answer for share in shares for answer in share]
            for at in range(len(some)):
                yield self._join(answers[at :: len(some)])

    def close(self) -> None:
        self._workers.close()


def _answers(work: Work[Answer], share: list[_Piece]) -> list[Answer]:
    return list(work(*zip(*share, strict=True)))


def _shares(pieces: list[_Piece], n_workers: int) -> list[list[_Piece]]:
    """Equal shares, cut by repeat where that comes out even: features differ in cost."""
    n_repeats = len(pieces[0][1].donors)
    cuts = math.gcd(n_repeats, n_workers) if len(pieces) >= n_workers else min(n_repeats, n_workers)
    parts = {draws: draws.split(cuts) for draws in {draws for _, draws in pieces}}
    pieces = [(columns, parts[draws][cut]) for cut in range(cuts) for columns, draws in pieces]
    edges = sorted({len(pieces) * worker // n_workers for worker in range(n_workers + 1)})
    return [pieces[start:stop] for start, stop in pairwise(edges)]
