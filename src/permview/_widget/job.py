"""The base of a widget that shows a run of any job."""

import math
from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

from permview._base.errors import error_text
from permview._base.types import Status
from permview._run.run import Run
from permview._run.waiting import blocking
from permview._view.document import Document
from permview._view.result import BaseResult
from permview._widget import host
from permview._widget.base import BaseWidget
from permview._widget.messages import Controls, Reply


class _HasStatus(Protocol):
    @property
    def status(self) -> Status: ...


Data = TypeVar("Data", bound=_HasStatus)
Public = TypeVar("Public", bound=BaseResult[Any])

_UNSEEN = "Stopped because its output was removed."
_RERUN = "Stopped because the cell that started it ran again."
_SPENT = "Stopped because it used up max_seconds. Resume lifts that limit."
_ACTIONS = {"running": ["pause"], "paused": ["resume"], "partial": ["resume"], "failed": ["resume"]}


class JobWidget(BaseWidget[Data], Generic[Data, Public]):
    """A subclass sets `_public`, and fills in `_amount`, `_content`, `_stage` and `_frame`."""

    _public: type[Public]
    """The class that users get a snapshot as."""

    def __init__(self, source: Run[Data] | Data) -> None:
        """`source` is a run, or a snapshot that is already finished."""
        self._source = source
        self._is_open = isinstance(source, Run)
        """Whether there is a run that can go on."""
        self._unsubscribe: Callable[[], None] = lambda: None
        self._cell, self._superseded = host.cell(), False
        self._waiters = 0
        super().__init__()
        if isinstance(source, Run):
            self._follow(source)
            host.on_rerun(self, JobWidget._cell_ran_again)

    @property
    def snapshot(self) -> Public:
        """The result so far, without waiting."""
        return self._public(self._data())

    def result(self) -> Public:
        """Wait for the run, then give its result or raise its error."""
        self._waiters += 1
        try:
            self._resume_if_unseen()
            if self._run:
                self._run.result()
            return self.snapshot
        finally:
            self._waiters -= 1
            self._publish()

    def pause(self) -> None:
        """Stop for now, keeping what is finished."""
        if self._run:
            self._run.pause()

    def resume(self) -> None:
        """Go on after a pause or a failure, or after the time budget ran out."""
        if self._run:
            self._run.resume()
            self._changed(urgent=True)

    def close(self) -> None:
        """End the run, release the model and the data, and remove the widget."""
        self._release()
        super().close()

    def __repr__(self) -> str:
        return repr(self.snapshot)

    @property
    def _run(self) -> Run[Data] | None:
        source = self._source
        return source if isinstance(source, Run) else None

    def _start(self, background: bool | None) -> None:
        """Run in a thread where someone can watch it, and else to its end."""
        run, audience = self._run, self._host.audience
        assert run
        if background is None:
            background = audience == "live"
        if background and self._host.threads:
            run.start(background=True)
            self._changed(urgent=True)  # from this thread, for hosts that hear no other
        elif audience == "live":
            with self._shown_meanwhile():
                run.start(background=False)
        elif audience == "batch":
            run.start(background=False)
        else:
            blocking(run)
            self._print_in_script()

    def _print_in_script(self) -> None:
        if self._host.audience == "script":
            print(self)

    def _amount(self, data: Data, /) -> str:
        """How much is done, as in ``30 repeats``."""
        raise NotImplementedError

    def _data(self) -> Data:
        source = self._source
        return source.snapshot if isinstance(source, Run) else source

    def _document(self, data: Data) -> Document:
        return self._public(data)._document(full=False)

    def _report(self) -> str | None:
        return self.snapshot.to_html()

    def _fraction(self) -> float:
        run = self._run
        return run.progress.fraction if run and run.status != "done" else 1.0

    def _controls(self, data: Data) -> Controls:
        run, status = self._run, data.status
        reason = run.reason if run and status in ("paused", "partial") else ""
        if run and status == "running":
            progress = run.progress
            parts = progress.note, _time_left(progress.seconds_left)
        else:
            word = "Stopped" if reason else status.capitalize()
            parts = "Stopped early" if status == "partial" else word, self._amount(data)
        return {
            "status": status,
            "text": " · ".join(filter(None, parts)),
            "fraction": self._fraction(),
            "actions": list(_ACTIONS.get(status, [])) if self._is_open else [],
            "error": error_text(run.error) if run and run.error else "",
            "note": reason or (_SPENT if status == "partial" and self._is_open else ""),
        }

    def _obey(self, command: Any) -> Reply:
        if command["type"] == "pause":
            self.pause()
        elif command["type"] == "resume" and self._run:
            # In a thread even with background=False: a busy kernel would not hear Pause.
            self._run.resume(self._host.threads)
        return super()._obey(command)

    def _follow(self, run: Run[Data]) -> None:
        self._unsubscribe()
        self._source = run
        self._unsubscribe = run.subscribe(self._run_changed)

    def _run_changed(self) -> None:
        host.check_reruns()
        if run := self._run:
            starting = self._state["controls"]["status"] != "running"
            self._changed(urgent=starting or run.status != "running")

    @property
    def _is_followed(self) -> bool:
        return any(follower._on_view for follower in self._followers)

    def _cell_ran_again(self) -> None:
        """Stop. The model is kept, for Resume, only while another cell shows the run."""
        assert self._run
        self._superseded = True
        self._run.pause(_RERUN)
        elsewhere = self._on_view and self._cells != {self._cell}
        if self._host.shares_models and (elsewhere or self._is_followed):
            self._changed(urgent=True)
        else:  # other hosts may never tell that a view has gone
            self._release()

    def _presence_changed(self) -> None:
        if (run := self._run) is None or self._waiters:
            return
        if self._on_view or self._is_followed:
            self._resume_if_unseen()
        elif self._superseded:
            self._release()
        elif run.status == "running":
            run.pause(_UNSEEN)

    def _resume_if_unseen(self) -> None:
        if (run := self._run) and self._is_open and run.reason == _UNSEEN:
            run.resume(background=self._host.threads)

    def _release(self) -> None:
        """Stop for good. What was measured stays on view."""
        self._unsubscribe()
        self._is_open = False
        if self._run:
            self._run.close()
        if self.comm is not None:
            self._changed(urgent=True)


def _time_left(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 90:
        return f"about {math.ceil(seconds)} s left"
    minutes = round(seconds / 60)
    return f"about {minutes} min left" if minutes < 120 else f"about {round(minutes / 60)} h left"
