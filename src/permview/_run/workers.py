"""Spreads a function's calls over joblib workers, for ``n_jobs``."""

import copy
import tempfile
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import cloudpickle
import sklearn
from joblib import Parallel, delayed, parallel_config

from permview._base.settings import Settings
from permview._base.warnings import Caught, catching, pass_on
from permview._run.cluster import Cluster

Task = TypeVar("Task")
Answer = TypeVar("Answer")


class Workers(Generic[Task, Answer]):
    """Each worker gets `function` once, with the model and data in it. Then only tasks travel."""

    def __init__(self, function: Callable[[Task], Answer], settings: Settings) -> None:
        self._function, self._settings = function, settings
        backend = settings.backend
        self._cluster = Cluster(backend, function) if Cluster.is_behind(backend) else None
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._sent: Any = None

    def map(self, tasks: Sequence[Task]) -> list[Answer]:
        if self._settings.n_jobs == 1:
            return list(map(self._function, tasks))
        done = self._run(tasks)
        for _, caught in done:
            pass_on(caught)
        return [answer for answer, _ in done]

    def close(self) -> None:
        if self._cluster:
            self._cluster.close()
        if self._folder:
            self._folder.cleanup()
        self._folder = self._sent = None

    def _run(self, tasks: Sequence[Task]) -> list[tuple[Answer, Caught]]:
        config, backend, n_jobs, _ = self._settings
        if self._cluster:
            return self._cluster.map(partial(_work, config=config), tasks)
        if self._sent is None:
            self._sent = self._send()
        # A backend serves one call at a time, and all code in a `parallel_config` block shares it.
        backend = "threading" if self._shares_memory else copy.copy(backend)
        # With other memory settings than the default, loky would restart everyone's processes.
        pool = Parallel(n_jobs, backend=backend, batch_size=1)
        return list(pool(delayed(_work)(self._sent, task, config) for task in tasks))

    @property
    def _shares_memory(self) -> bool:
        return bool(getattr(self._settings.backend, "supports_sharedmem", False))

    def _send(self) -> Any:
        """What a task carries in place of the function."""
        if type(self._settings.backend).__name__ != "LokyBackend":  # it may not see our files
            return self._function
        try:
            payload = cloudpickle.dumps(self._function)
        except Exception as error:
            raise ValueError(
                f"n_jobs: the model or metric cannot be sent to another process ({error}). Leave "
                "out n_jobs, or run inside joblib.parallel_config(backend='threading')."
            ) from error
        self._folder = tempfile.TemporaryDirectory(prefix="permview-")
        path = Path(self._folder.name, "function")
        path.write_bytes(payload)
        return path


@lru_cache(maxsize=1)
def _load(path: Path) -> Any:
    return cloudpickle.loads(path.read_bytes())


def _work(sent: Any, task: Any, config: dict[str, Any]) -> tuple[Any, Caught]:
    caught: Caught = {}
    # The workers already fill the cores, so the model's own n_jobs must not multiply them.
    with catching(caught), sklearn.config_context(**config), parallel_config(backend="sequential"):
        return (_load(sent) if isinstance(sent, Path) else sent)(task), caught
