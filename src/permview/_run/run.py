"""A job at work: in the caller's thread, or in the one background thread."""

import contextvars
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Generic

from permview._base.lock import Lock
from permview._base.types import Status
from permview._run.job import Data, Job, Progress


class Run(Generic[Data]):
    """The thread lives only while there is work, so a paused or finished run costs nothing."""

    def __init__(self, job: Job[Data]) -> None:
        self.job: Job[Data] | None = job
        self.status: Status = "paused"
        self.error: Exception | None = None
        self.reason = ""
        """Why the run was paused, if the user did not ask for that."""
        self._seconds, self._since = 0.0, 0.0
        self._background = False
        self._stop = False
        # Not a Condition: an interrupt inside its Python code can leave it locked for good.
        self._lock = Lock()
        self._subscribers: list[Callable[[], object]] = []
        self._last: tuple[Data, Progress] | None = None

    def start(self, background: bool) -> None:
        self._background = background
        self._go()

    def pause(self, reason: str = "") -> None:
        """Ask for a pause. `status` says "paused" once the work has really stopped."""
        self.reason, self._stop = reason, True

    def resume(self, background: bool | None = None) -> None:
        """Go on after a pause or a failure, or past a time budget that was used up.

        With `background` None, it runs where `start` ran it.
        """
        if self.status == "partial":
            self.open_job().seconds_left = math.inf
        if self.status != "done":
            self._go(background)

    def extend(self, add_work: Callable[[], object], background: bool | None = None) -> None:
        """Go on, with no time budget, after `add_work` has given the job more to do."""
        job = self.open_job()
        with self._lock:
            add_work()
            job.seconds_left = math.inf
        self._go(background)

    def close(self) -> None:
        """Stop, and let go of the model and data. `snapshot` and `result` still work."""
        with self._lock:
            if (job := self.job) is None:
                return
            working, self._stop = self.status == "running", True
            if self.status in ("running", "paused"):
                self.status = "partial"
            self._last = job.snapshot(self.status), job.progress
            self.job, self._subscribers = None, []
        if not working:
            job.release()
        error: BaseException | None = self.error
        while error is not None and error.__traceback__:  # its frames hold the model
            error.__traceback__, error = None, error.__cause__ or error.__context__

    def result(self) -> Data:
        """Wait until the work stops. An interrupt pauses the run."""
        try:
            while self._is_running():
                time.sleep(0.01)
        except KeyboardInterrupt:
            self.pause()
            raise
        if self.error is not None:
            raise self.error
        return self.snapshot

    @property
    def snapshot(self) -> Data:
        status, job = self.status, self.job  # in this order, a "done" is never half done
        return job.snapshot(status) if job else self._kept()[0]

    @property
    def progress(self) -> Progress:
        job = self.job
        return job.progress if job else self._kept()[1]

    @property
    def seconds(self) -> float:
        """The time spent running so far."""
        return self._seconds + (time.monotonic() - self._since) * (self.status == "running")

    def subscribe(self, callback: Callable[[], object]) -> Callable[[], None]:
        """Call back after every slice and change of status. Returns the way to unsubscribe."""
        self._subscribers.append(callback)

        def unsubscribe() -> None:
            with suppress(ValueError):
                self._subscribers.remove(callback)

        return unsubscribe

    def _is_running(self) -> bool:
        with self._lock:
            return self.status == "running"

    def _kept(self) -> tuple[Data, Progress]:
        assert self._last
        return self._last

    def open_job(self) -> Job[Data]:
        if self.job is None:
            raise RuntimeError("This run was closed, and has let go of its model. Start a new one.")
        return self.job

    def _go(self, background: bool | None = None) -> None:
        with self._lock:
            job, self._stop, self.reason = self.open_job(), False, ""
            if self.status == "running":
                return
            self._since, self.status, self.error = time.monotonic(), "running", None
        if not (self._background if background is None else background):
            self._work(job)
            return
        context = contextvars.copy_context()
        threading.Thread(
            target=context.run, args=(self._work, job), name="permview", daemon=True
        ).start()

    def _work(self, job: Job[Data]) -> None:
        try:
            self._notify()
            # Even with no work left: the last attempt may have ended before the closing checks.
            while True:
                for _ in job.steps(lambda: self._stop, self._notify):
                    self._notify()
                if self._end_if_idle(job):
                    break
        except Exception as error:
            self._end("failed", error)
        except BaseException:  # an interrupt
            self._end("paused")
            raise
        finally:
            if self.job is None or self.status in ("done", "failed"):
                job.release()
            self._notify()

    def _end_if_idle(self, job: Job[Data]) -> bool:
        """Under the lock, so that a `resume` or `extend` either is seen here or starts anew."""
        with self._lock:
            if job.finished or job.seconds_left <= 0 or self._stop:
                spent = job.seconds_left <= 0
                self._end("done" if job.finished else "partial" if spent else "paused")
                return True
            return False

    def _end(self, status: Status, error: Exception | None = None) -> None:
        with self._lock:
            if self.job is not None:
                self._seconds, self.error, self.status = self.seconds, error, status

    def _notify(self) -> None:
        for callback in list(self._subscribers):
            callback()
