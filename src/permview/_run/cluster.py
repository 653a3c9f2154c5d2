"""Calls a function on a Dask cluster, with the client of joblib's Dask backend."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import nullcontext
from typing import Any

from permview._base.cancel import checkpoint
from permview._base.settings import in_dask_task


class Cluster:
    """joblib would send `shared` anew with each call, and work here if one worker is alive."""

    def __init__(self, backend: Any, shared: Any) -> None:
        self._backend, self._shared = backend, shared
        self._sent: Any = None

    @staticmethod
    def is_behind(backend: Any) -> bool:
        """The attributes are not public. Without them, joblib makes the calls."""
        return hasattr(backend, "client") and hasattr(backend, "submit_kwargs")

    def map(self, call: Callable[[Any, Any], Any], tasks: Sequence[Any]) -> list[Any]:
        """``call(shared, task)`` for each task."""
        from distributed import worker_client

        # A task that waits for other tasks has to give up its slot, or they might never get one.
        with worker_client() if in_dask_task() else nullcontext():
            if self._sent is None:
                self._send()
            try:
                return self._gather(call, tasks)
            except CancelledError:  # Dask drops spare copies, so the last can die with one worker
                self._send()
                return self._gather(call, tasks)

    def close(self) -> None:
        self._sent = None

    def _send(self) -> None:
        client = self._backend.client
        # An adaptive cluster starts a worker for a task, and keeps it while it holds the answer.
        placeholder = client.submit(int, pure=False)
        self._backend.effective_n_jobs(-1)  # waits for a worker as long as the user allows
        self._sent = client.scatter(self._shared, broadcast=True, hash=False)
        placeholder.release()

    def _gather(self, call: Callable[[Any, Any], Any], tasks: Sequence[Any]) -> list[Any]:
        client, options = self._backend.client, self._backend.submit_kwargs | {"pure": False}
        futures = [client.submit(call, self._sent, task, **options) for task in tasks]
        while not all(future.done() for future in futures):
            checkpoint()
            if self._sent.status != "finished":  # tasks would wait for the lost copy for ever
                raise CancelledError
            time.sleep(0.002)
        return list(client.gather(futures))
