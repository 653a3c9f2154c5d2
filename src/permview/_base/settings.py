"""What a run takes from the thread that started it."""

from typing import Any, NamedTuple, Self

import sklearn
from joblib import effective_n_jobs
from joblib.parallel import get_active_backend


class Settings(NamedTuple):
    """scikit-learn and joblib keep their settings per thread, so they are read once and carried."""

    config: dict[str, Any]
    backend: Any
    n_jobs: int
    live: bool
    """Whether other code may run between slices, so that the model must be copied."""

    @classmethod
    def here(cls, n_jobs: int | None, live: bool) -> Self:
        return cls(sklearn.get_config(), get_active_backend()[0], effective_n_jobs(n_jobs), live)
