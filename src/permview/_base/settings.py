"""What a run takes from the thread that started it."""

import sys
from typing import Any, NamedTuple, Self

import joblib
import sklearn


class Settings(NamedTuple):
    """scikit-learn and joblib keep their settings per thread, so they are read once and carried."""

    config: dict[str, Any]
    backend: Any
    n_jobs: int
    live: bool
    """Whether other code may run between slices, so that the model must be copied."""

    @classmethod
    def here(cls, n_jobs: int | None, live: bool) -> Self:
        backend = _active_backend()
        # A Dask task that waits for a background thread keeps its slot, which may be the only one.
        if backend is None or (live and in_dask_task()):
            return cls(sklearn.get_config(), None, 1, live)
        # A cluster that was told not to wait for its workers may count none.
        return cls(sklearn.get_config(), backend, max(joblib.effective_n_jobs(n_jobs), 1), live)


def in_dask_task() -> bool:
    try:
        sys.modules["distributed"].get_worker()
    except (KeyError, ValueError):
        return False
    return True


def _active_backend() -> Any:
    """joblib has no public way to ask. Without an answer, the run uses no workers."""
    try:
        backend, _ = joblib.parallel.get_active_backend()
    except (AttributeError, TypeError, ValueError):
        return None
    return backend if hasattr(backend, "effective_n_jobs") else None
