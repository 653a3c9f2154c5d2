"""What all engines share: work that goes on in slices, and can stop between them."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import sklearn

from permview._base.cancel import Abandoned, stopping_when
from permview._base.types import Status
from permview._base.warnings import Caught, catching
from permview._core.curves import Source
from permview._importance.compute.detail import Detail
from permview._importance.compute.schedule import Progress
from permview._inputs.options import Options
from permview._importance.record import Record


class Steps:
    """One thread may call `steps`. Any thread may call the rest."""

    options: Options
    width: int
    """The number of columns in X."""
    seconds_left: float
    warnings: Caught
    config: dict[str, Any]
    """scikit-learn's settings in the caller's thread."""
    note = ""
    """A slow step under way, such as "compiling"."""

    def steps(
        self,
        should_stop: Callable[[], bool] = lambda: False,
        on_note: Callable[[], object] = lambda: None,
    ) -> Iterator[None]:
        """Yield after each slice, until the run is finished, out of time or told to stop."""

        def announce(note: str) -> None:
            self.note = note
            on_note()

        while not (self.finished or self.seconds_left <= 0 or should_stop()):
            deadline = time.perf_counter() + self.seconds_left
            try:
                with (
                    stopping_when(lambda: should_stop() or time.perf_counter() > deadline),  # noqa: B023
                    sklearn.config_context(**self.config),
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

    def step(self, announce: Callable[[str], None]) -> None:
        """Do one slice of work. `announce` tells the user of a slow step."""
        raise NotImplementedError

    def diagnose(self) -> None:
        """Look for findings, now that the run has stopped."""
        raise NotImplementedError

    @property
    def finished(self) -> bool:
        raise NotImplementedError

    @property
    def progress(self) -> Progress:
        raise NotImplementedError

    def record(self, status: Status) -> Record:
        """What has been found so far."""
        raise NotImplementedError

    def release(self) -> None:
        """Take back what was sent to workers. It is sent again if the run goes on."""
        raise NotImplementedError

    def more(self, n_repeats: int) -> None:
        """Give every feature this many more repeats than it would have had."""
        raise NotImplementedError

    @property
    def exact_seconds(self) -> float:
        """How long exact mode would take at the pace seen so far. Infinite if it cannot run."""
        raise NotImplementedError

    @property
    def advice(self) -> str:
        """What the user could change to make the run faster."""
        raise NotImplementedError

    def variant(self, **options: Any) -> "Steps":
        """A new run on the same copies of the model and data, and with the same metrics."""
        raise NotImplementedError

    def detail(self, feature: str, metric: str) -> Detail:
        raise NotImplementedError

    def curve_source(self) -> Source | None:
        """The fitted models and their rows, if there are any yet."""
        return None
