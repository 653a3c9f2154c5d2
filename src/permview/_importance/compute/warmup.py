"""Lets a run start on a slower evaluator while the kernels of a faster one get ready.

The run then starts again, so that its numbers do not depend on when that was. The early repeats
stay on show until the new ones have caught up.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from permview._importance.compute.state import RunState
from permview._importance.methods import Plan
from permview._predict.jit.loading import Watcher, watched_by

BLOCKING_CALLS_WAIT = False
"""Whether a run that nobody watches waits for the compiler. Tests do, to know which path ran."""


class WarmUp:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._watched = plan.inputs.settings.live or plan.inputs.options.max_seconds is not None
        self._chosen: Watcher | None = None
        self._early: RunState | None = None

    def waiting(self, announce: Callable[[str], None]) -> AbstractContextManager[None]:
        """Inside, the wait for a compiler has checkpoints."""
        return watched_by(Watcher(announce) if self._watched else None)

    @contextmanager
    def choosing(self, announce: Callable[[str], None]) -> Iterator[None]:
        """Inside, fast paths that are not ready refuse."""
        hurried = not self._plan.description.exact  # which would take a slow path too long
        watcher = Watcher(announce, self._watched and hurried and self._chosen is None, hurried)
        self._chosen = watcher
        with watched_by(
            watcher if self._watched or (hurried and not BLOCKING_CALLS_WAIT) else None
        ):
            yield

    @property
    def is_on(self) -> bool:
        """Whether the last choice was only a stand-in."""
        return bool(self._chosen and self._chosen.put_off)

    @property
    def is_over(self) -> bool:
        """Whether all that the last choice lacked is ready now."""
        put_off = self._chosen.put_off if self._chosen else []
        return self.is_on and not any(each and each.is_alive() for each in put_off)

    def restart(self, state: RunState) -> RunState:
        self._early = self.shown(state)
        return RunState.start(self._plan)

    def shown(self, state: RunState) -> RunState:
        """`state`, unless the early repeats had come further."""
        early = self._early
        if early and state.left.any() and _progress(state) < _progress(early):
            return early
        return state


def _progress(state: RunState) -> tuple[int, int]:
    return len(state.taken), int(state.counts.sum())
