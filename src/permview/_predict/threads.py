"""The threads of a compiled path. The numbers never depend on it."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from permview._base.cancel import checkpoint
from permview._predict.base import Workload

_Result = TypeVar("_Result")

_SETTINGS = ("num_threads", "num_thread", "nthread", "nthreads", "thread_count", "n_jobs")
"""What the libraries call their own number of threads. An alias wins over ``n_jobs``."""


def on_threads(
    run: Callable[[int, int], _Result], ranges: Sequence[tuple[int, int]], n_threads: int
) -> Iterator[_Result]:
    """Yield ``run(start, stop)`` for each range, in order. `checkpoint` works inside `run`."""
    if n_threads == 1 or len(ranges) < 2:
        for each in ranges:
            checkpoint()
            yield run(*each)
        return
    pool = ThreadPoolExecutor(n_threads)
    pending: deque[Future[_Result]] = deque()  # enough to keep the threads busy, and no more
    try:
        for each in ranges:
            checkpoint()
            pending.append(pool.submit(copy_context().run, partial(run, *each)))
            if len(pending) > 2 * n_threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def blocks(n_rows: int, size: int) -> list[tuple[int, int]]:
    return [(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def threads_for(model: Any, workload: Workload) -> int:
    """The user's ``n_jobs``, or else as many threads as `model` itself predicts with."""
    if workload.default_threads is None:
        return workload.n_threads
    is_booster = type(model).__module__.partition(".")[0] in ("lightgbm", "xgboost", "catboost")
    settings = model.get_params() if is_booster else getattr(model, "__dict__", {})
    own = next((int(settings[name]) for name in _SETTINGS if settings.get(name)), 0)
    if own > 0:
        return min(own, int(cpu_count()))
    if is_booster or _uses_openmp(model):
        return max(workload.default_threads + min(own + 1, 0), 1)
    return max(int(cpu_count()) + own + 1, 1) if own else 1


def openmp_threads() -> int:
    """The cores that ``OMP_NUM_THREADS`` and threadpoolctl allow. Each thread has its own limit."""
    try:  # threadpoolctl's public way takes over 10 ms
        from sklearn.utils._openmp_helpers import _openmp_effective_n_threads
    except ImportError:
        pools = ThreadpoolController().select(user_api="openmp").info()
        return max((int(pool["num_threads"]) for pool in pools), default=1)
    return int(_openmp_effective_n_threads())


def _uses_openmp(model: Any) -> bool:
    is_brute_search = getattr(model, "_fit_method", None) == "brute"
    return is_brute_search or type(model).__name__.startswith("HistGradientBoosting")
