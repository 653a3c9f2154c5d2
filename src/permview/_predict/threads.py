"""How many threads a compiled path uses. The numbers never depend on it."""

from typing import Any

from joblib import cpu_count

from permview._predict.base import Workload

_SETTINGS = ("num_threads", "num_thread", "nthread", "nthreads", "thread_count", "n_jobs")
"""What the libraries call their own number of threads. An alias wins over ``n_jobs``."""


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
        return 1
    return int(_openmp_effective_n_threads())


def _uses_openmp(model: Any) -> bool:
    is_brute_search = getattr(model, "_fit_method", None) == "brute"
    return is_brute_search or type(model).__name__.startswith("HistGradientBoosting")
