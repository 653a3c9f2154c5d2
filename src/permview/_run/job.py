"""A job: work that goes on in slices, can stop between them, and has a result at any time."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

import sklearn

from permview._base.cancel import Abandoned, stopping_when
from permview._base.settings import Settings
from permview._base.types import Status
from permview._base.warnings import Caught, catching

Data = TypeVar("Data")


class Progress(NamedTuple):
    fraction: float
    seconds_left: float | None
    note: str
    """What is under way, such as "repeat 3" or "compiling"."""


class Job(Generic[Data]):
    """A question gives `step`, `finished`, `progress` and `snapshot`.

    One thread may call `steps`. Any thread may call the rest.
    """

    def __init__(self, settings: Settings, max_seconds: float | None) -> None:
        self.settings, self.seconds_left = settings, max_seconds or math.inf
        self.warnings: Caught = {}
        self.note = ""
        """A slow step under way, such as "compiling"."""

    def step(self, announce: Callable[[str], None]) -> None:
        """Do one slice of work. `announce` sets the `note`.

        A pause raises `Abandoned` at the next `checkpoint`, so keep nothing until the slice ends.
        """
        raise NotImplementedError

    @property
    def finished(self) -> bool:
        raise NotImplementedError

    @property
    def progress(self) -> Progress:
        raise NotImplementedError

    def snapshot(self, status: Status) -> Data:
        """What has been found so far, as plain data."""
        raise NotImplementedError

    def diagnose(self) -> None:
        """Look for findings, now that the job is finished or out of time."""

    def release(self) -> None:
        """Take back what was sent to workers. It is sent again if the job goes on."""

    def steps(
        self,
        should_stop: Callable[[], bool] = lambda: False,
        on_note: Callable[[], object] = lambda: None,
    ) -> Iterator[None]:
        """Yield after each slice, until the job is finished, out of time or told to stop."""

        def announce(note: str) -> None:
            self.note = note
            on_note()

        while not (self.finished or self.seconds_left <= 0 or should_stop()):
            deadline = time.perf_counter() + self.seconds_left
            try:
                with (
                    stopping_when(lambda: should_stop() or time.perf_counter() > deadline),  # noqa: B023
                    sklearn.config_context(**self.settings.config),
                    catching(self.warnings),
                ):
                    self.step(announce)
            except Abandoned:
                continue
            finally:
                self.seconds_left, self.note = deadline - time.perf_counter(), ""
            if not self.finished:
                yield
        if self.finished or self.seconds_left <= 0:
            with catching({}):
                self.diagnose()
