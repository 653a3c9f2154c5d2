"""Spreads the predicting and scoring over joblib workers, for ``n_jobs``."""

import copy
import math
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Protocol

import cloudpickle
import numpy as np
import sklearn
from joblib import Parallel, delayed, parallel_config
from joblib.parallel import LokyBackend, ThreadingBackend

from permview._base.cancel import checkpoint
from permview._base.draws import Draws
from permview._base.types import Array, Columns
from permview._base.warnings import Caught, catching, pass_on
from permview._importance.algorithm import LossesByMetric, ShuffleScorer
from permview._importance.methods import Plan
from permview._predict.base import Evaluator

_Piece = tuple[Columns, Draws]
_Done = tuple[list[LossesByMetric], Caught]

_MOST_CELLS = 1 << 23
"""Losses that come back from the workers at once, for each metric."""


class Scorer(Protocol):
    def losses(
        self, column_sets: Sequence[Columns], all_draws: Sequence[Draws]
    ) -> Iterator[LossesByMetric]: ...


class ParallelScorer(ShuffleScorer):
    def __init__(self, plan: Plan, evaluator: Evaluator) -> None:
        super().__init__(plan, evaluator)
        inputs, scorer = plan.inputs, ShuffleScorer(plan, evaluator)
        self._workers = Workers(scorer, inputs.backend, inputs.n_jobs, inputs.config)

    def losses(
        self, column_sets: Sequence[Columns], all_draws: Sequence[Draws]
    ) -> Iterator[LossesByMetric]:
        return self._workers.losses(column_sets, all_draws)

    def close(self) -> None:
        self._workers.close()


class Workers:
    """Each worker gets the model and data once. After that only donors and losses travel."""

    def __init__(self, scorer: Scorer, backend: Any, n_jobs: int, config: dict[str, Any]) -> None:
        self._scorer, self._backend, self._n_jobs, self._config = scorer, backend, n_jobs, config
        self._cluster: Any = getattr(backend, "client", None)  # Dask's backend has one
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._sent: Any = None

    def losses(
        self, column_sets: Sequence[Columns], all_draws: Sequence[Draws]
    ) -> Iterator[LossesByMetric]:
        pieces = list(zip(column_sets, all_draws, strict=True))
        size = max(_MOST_CELLS // all_draws[0].donors.size, self._n_jobs)
        for start in range(0, len(pieces), size):
            checkpoint()
            some = pieces[start : start + size]
            done: list[LossesByMetric] = []
            for losses, caught in self._run(_shares(some, self._n_jobs)):
                done += losses
                pass_on(caught)
            for at in range(len(some)):
                by_metric = zip(*done[at :: len(some)], strict=True)
                yield [first.map(_joined, *rest) for first, *rest in by_metric]

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()
        self._folder = self._sent = None

    def _run(self, shares: list[list[_Piece]]) -> list[_Done]:
        if self._sent is None:
            self._sent = self._send()
        if self._cluster:  # joblib would work here instead whenever a single worker is alive
            try:
                return self._on_cluster(shares)
            except CancelledError:  # Dask drops spare copies, so the last can die with one worker
                self._sent = self._send()
                return self._on_cluster(shares)
        # A backend serves one call at a time, and all code in a `parallel_config` block shares it.
        is_threads = isinstance(self._backend, ThreadingBackend)
        backend = "threading" if is_threads else copy.copy(self._backend)
        # With other memory settings than the default, loky would restart everyone's processes.
        pool = Parallel(self._n_jobs, backend=backend, batch_size=1)
        return list(pool(delayed(_work)(self._sent, share, self._config) for share in shares))

    def _on_cluster(self, shares: list[list[_Piece]]) -> list[_Done]:
        options = getattr(self._backend, "submit_kwargs", {}) | {"pure": False}
        futures = [
            self._cluster.submit(_work, self._sent, share, self._config, **options)
            for share in shares
        ]
        while not all(future.done() for future in futures):
            checkpoint()
            if self._sent.status != "finished":  # tasks would wait for the lost copy for ever
                raise CancelledError
            time.sleep(0.002)
        return list(self._cluster.gather(futures))

    def _send(self) -> Any:
        """What a task carries in place of the scorer."""
        if self._cluster:
            return self._cluster.scatter(self._scorer, broadcast=True, hash=False)
        if not isinstance(self._backend, LokyBackend):
            return self._scorer
        try:
            payload = cloudpickle.dumps(self._scorer)
        except Exception as error:
            raise ValueError(
                f"n_jobs: the model or metric cannot be sent to another process ({error}). Leave "
                "out n_jobs, or run inside joblib.parallel_config(backend='threading')."
            ) from error
        self._folder = tempfile.TemporaryDirectory(prefix="permview-")
        path = Path(self._folder.name, "scorer")
        path.write_bytes(payload)
        return path


def _shares(pieces: list[_Piece], n_workers: int) -> list[list[_Piece]]:
    """Equal shares, cut by repeat where that comes out even: features differ in cost."""
    n_repeats = len(pieces[0][1].donors)
    cuts = math.gcd(n_repeats, n_workers) if len(pieces) >= n_workers else min(n_repeats, n_workers)
    parts = {draws: draws.split(cuts) for draws in {draws for _, draws in pieces}}
    pieces = [(columns, parts[draws][cut]) for cut in range(cuts) for columns, draws in pieces]
    edges = sorted({len(pieces) * worker // n_workers for worker in range(n_workers + 1)})
    return [pieces[start:stop] for start, stop in pairwise(edges)]


def _joined(*parts: Array) -> Array:
    return np.concatenate(parts)


@lru_cache(maxsize=1)
def _load(path: Path) -> Any:
    return cloudpickle.loads(path.read_bytes())


def _work(sent: Scorer | Path, share: list[_Piece], config: dict[str, Any]) -> _Done:
    caught: Caught = {}
    # The workers already fill the cores, so the model's own n_jobs must not multiply them.
    with catching(caught), sklearn.config_context(**config), parallel_config(backend="sequential"):
        scorer = _load(sent) if isinstance(sent, Path) else sent
        return list(scorer.losses(*zip(*share, strict=True))), caught
