"""How a run stands, in words and buttons."""

import math
from weakref import WeakSet

import numpy as np

from permview._core.run import Run
from permview._results.record import Record
from permview._ui.text.numbers import count
from permview._ui.widget.messages import Action

UNSEEN = "Stopped because its output was removed."
RERUN = "Stopped because the cell that started it ran again."
_CHEAP_SECONDS = 20
_LONG_SECONDS = 10

# The pace varies from slice to slice. So a run that once seemed cheap, or long, stays that way.
_cheap: WeakSet[Run] = WeakSet()
_long: WeakSet[Run] = WeakSet()


def status_text(run: Run | None, result: Record) -> str:
    if run is not None and result.status == "running":
        progress = run.progress
        exact = result.method.exact  # it has no repeats to count
        stage = progress.note or (
            f"{progress.fraction:.0%}" if exact else f"repeat {progress.repeat:,}"
        )
        return " · ".join(filter(None, [stage, _time_left(progress.seconds_left)]))
    word = "Stopped early" if result.status == "partial" else result.status.capitalize()
    if run is not None and run.reason and result.status == "paused":
        word = "Stopped"
    repeats = result.first.repeats
    if result.folds:
        word += f" · {count(len(result.folds), 'fold')}"
        repeats = np.array([fold.first.repeats for fold in result.folds])
    if repeats.max() <= 1:
        return word
    fewest = f"{repeats.min():,} to " if repeats.min() < repeats.max() else ""
    return f"{word} · {fewest}{count(repeats.max(), 'repeat')}{' each' * bool(result.folds)}"


def note(run: Run | None, result: Record) -> str:
    """Why the run stopped, or else what would make a long one faster."""
    if run is None:
        return ""
    if run.reason and result.status in ("paused", "partial"):
        return run.reason
    if (engine := run.engine) is None:
        return ""
    if run.seconds + (run.progress.seconds_left or 0) > _LONG_SECONDS:
        _long.add(run)
    spent = "Stopped because it used up max_seconds. Resume lifts that limit."
    return f"{spent * (result.status == 'partial')} {engine.advice * (run in _long)}".strip()


def actions(run: Run | None, result: Record) -> list[Action]:
    if run is None or (engine := run.engine) is None:
        return []
    exact_seconds = engine.exact_seconds
    if exact_seconds < _CHEAP_SECONDS:
        _cheap.add(run)
    offers: dict[Action, bool] = {
        "pause": result.status == "running",
        "resume": result.status in ("paused", "partial", "failed"),
        "more": result.status == "done" and result.method.has_repeats,
        "exact": run in _cheap and math.isfinite(exact_seconds),
        "regroup": engine.width > 1 and result.first.sense != "interaction",
        "examples": not result.method.pairs,
    }
    return [action for action, offered in offers.items() if offered]


def _time_left(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 90:
        return f"about {math.ceil(seconds)} s left"
    minutes = round(seconds / 60)
    return f"about {minutes} min left" if minutes < 120 else f"about {round(minutes / 60)} h left"
