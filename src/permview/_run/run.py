"""An engine at work: in the caller's thread, or in the one background thread."""

import contextvars
import math
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from permview._base.types import Status
from permview._importance.compute.schedule import Progress
from permview._run.job import Steps
from permview._importance.record import Record

QUIET_SECONDS = 2.0
"""A blocking run that ends sooner shows no progress bar."""


class Run:
    """The thread lives only while there is work, so a paused or finished run costs nothing."""

    def __init__(self, engine: Steps) -> None:
        self.engine: Steps | None = engine
        self.status: Status = "paused"
        self.error: Exception | None = None
        self.reason = ""
        """Why the run was paused, if the user did not ask for that."""
        self.waiters = 0
        """How many callers are waiting in `result`."""
        self.extra = 0
        """The repeats that `more` added."""
        self._seconds, self._since = 0.0, 0.0
        self._background = False
        self._stop = False
        # Not a Condition: an interrupt inside its Python code can leave it locked for good.
        self._lock = threading.RLock()
        self._subscribers: list[Callable[[], object]] = []
        self._last: tuple[Record, Progress] | None = None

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
            self._open_engine().seconds_left = math.inf
        if self.status != "done":
            self._go(background)

    def more(self, n_repeats: int, background: bool | None = None) -> None:
        engine = self._open_engine()
        with self._lock:
            engine.more(n_repeats)
            engine.seconds_left = math.inf
            self.extra += n_repeats
        self._go(background)

    def close(self) -> None:
        """Stop, and let go of the model and data. `snapshot` and `result` still work."""
        with self._lock:
            if (engine := self.engine) is None:
                return
            working, self._stop = self.status == "running", True
            if self.status in ("running", "paused"):
                self.status = "partial"
            self._last = engine.record(self.status), engine.progress
            self.engine, self._subscribers = None, []
        if not working:
            engine.release()
        error: BaseException | None = self.error
        while error is not None and error.__traceback__:  # its frames hold the model
            error.__traceback__, error = None, error.__cause__ or error.__context__

    def result(self) -> Record:
        """Wait until the work stops. An interrupt pauses the run."""
        self.waiters += 1
        try:
            while self._is_running():
                time.sleep(0.01)
        except KeyboardInterrupt:
            self.pause()
            raise
        finally:
            self.waiters -= 1
        if self.error is not None:
            raise self.error
        return self.snapshot

    @property
    def snapshot(self) -> Record:
        status, engine = self.status, self.engine  # in this order, a "done" is never half done
        return engine.record(status) if engine else self._kept()[0]

    @property
    def progress(self) -> Progress:
        engine = self.engine
        return engine.progress if engine else self._kept()[1]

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

    def _kept(self) -> tuple[Record, Progress]:
        assert self._last
        return self._last

    def _open_engine(self) -> Steps:
        if self.engine is None:
            raise RuntimeError("This run was closed, and has let go of its model. Start a new one.")
        return self.engine

    def _go(self, background: bool | None = None) -> None:
        with self._lock:
            engine, self._stop, self.reason = self._open_engine(), False, ""
            if self.status == "running":
                return
            self._since, self.status, self.error = time.monotonic(), "running", None
        if not (self._background if background is None else background):
            self._work(engine)
            return
        context = contextvars.copy_context()
        threading.Thread(
            target=context.run, args=(self._work, engine), name="permview", daemon=True
        ).start()

    def _work(self, engine: Steps) -> None:
        try:
            self._notify()
            # Even with no work left: the last attempt may have ended before the closing checks.
            while True:
                for _ in engine.steps(lambda: self._stop, self._notify):
                    self._notify()
                if self._end_if_idle(engine):
                    break
        except Exception as error:
            self._end("failed", error)
        except BaseException:  # an interrupt
            self._end("paused")
            raise
        finally:
            if self.engine is None or self.status in ("done", "failed"):
                engine.release()
            self._notify()

    def _end_if_idle(self, engine: Steps) -> bool:
        """Under the lock, so that a `resume` or `more` either is seen here or starts anew."""
        with self._lock:
            if engine.finished or engine.seconds_left <= 0 or self._stop:
                spent = engine.seconds_left <= 0
                self._end("done" if engine.finished else "partial" if spent else "paused")
                return True
            return False

    def _end(self, status: Status, error: Exception | None = None) -> None:
        with self._lock:
            if self.engine is not None:
                self._seconds, self.error, self.status = self.seconds, error, status

    def _notify(self) -> None:
        for callback in list(self._subscribers):
            callback()


def blocking(run: Run) -> Record:
    """Run to the end in this thread, with a progress bar if that takes long."""
    started, bar = time.perf_counter(), None

    def show() -> None:
        nonlocal bar
        if (
            bar is None
            and run.status == "running"
            and time.perf_counter() - started > QUIET_SECONDS
        ):
            from tqdm.auto import tqdm

            layout = "{percentage:3.0f}%|{bar}| {desc}"
            bar = stack.enter_context(tqdm(total=1, leave=False, bar_format=layout))
        if bar is not None:
            fraction, number, seconds, note = run.progress
            bar.n = fraction
            left = "" if seconds is None else f", about {math.ceil(seconds):,} s left"
            bar.set_description_str(note or f"repeat {number}{left}")

    with ExitStack() as stack:
        stack.callback(run.subscribe(show))
        run.start(background=False)
    return run.result()
